"""Arrays from an HDF5 file, through pyfive, which is pure Python and so cannot crash on a damaged file.

pyfive finds the groups, attributes and chunks. Chunks are unpacked here, since pyfive cannot unpack text or lzf, and
sets no bound on what gzip gives.
"""

import functools
import math
import zlib
from typing import IO, Any

import numpy as np
import pyfive
from pyfive.dataobjects import DATATYPE_MSG_TYPE, DataObjects
from pyfive.datatype_msg import DatatypeMessage
from pyfive.misc_low_level import GlobalHeap

from bfviz.data import limits
from bfviz.errors import InputError

_GZIP, _SHUFFLE, _CHECKSUM, _LZF = 1, 2, 3, 32000
_TEXT = np.dtype([("length", "<u4"), ("heap", "<u8"), ("place", "<u4")])  # where a string is kept


class _Type(DatatypeMessage):
    def _determine_dtype_enum(self, message: dict) -> Any:
        enum = super()._determine_dtype_enum(message)
        self.offset += len(enum.mapping) * enum.dtype.itemsize  # pyfive stops short, and misreads a record's next field
        return enum


class _Header(DataObjects):
    @property
    def ptype(self) -> Any:
        return _Type(self.msg_data, self.find_msg_type(DATATYPE_MSG_TYPE)[0]["offset_to_message"]).ptype

    def _get_data_message_properties(self, offset: int) -> tuple:
        version, layout = self.msg_data[offset : offset + 2]
        if version in (4, 5) and layout == 2:
            raise _unsupported("the chunks of HDF5's libver='latest'")
        return super()._get_data_message_properties(offset)

    def _attr_value(self, ptype: Any, buf: bytes, count: int, offset: int) -> np.ndarray:
        if count > len(buf):  # pyfive would allocate them all first
            raise ValueError("an attribute is longer than its space")
        return super()._attr_value(ptype, buf, count, offset)


class File(pyfive.File):
    """An open file, from which at most the limit on bytes is unpacked."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._spent = stream, 0
        self._heap = functools.cache(lambda address: GlobalHeap(stream, address).objects)
        super().__init__(stream)
        if stream.seek(0, 2) < self._superblock._contents["end_of_file_address"]:
            raise EOFError("its end is missing")

    def _get_dataobjects(self, address: int) -> DataObjects:
        return _Header(self._fh, address, decode_strings=True, global_heaps=self._global_heaps)

    def array(self, dataset: pyfive.Dataset) -> np.ndarray:
        """All of a dataset. Text comes as bytes."""
        stored = _TEXT if dataset.dtype.hasobject else dataset.dtype
        self._spend(math.prod(dataset.shape) * stored.itemsize)
        values = np.empty(dataset.shape, stored)
        if not values.size:
            return values.astype(object if stored == _TEXT else stored)
        if dataset.chunks:
            size = math.prod(dataset.chunks) * stored.itemsize
            limits.check_bytes(size)
            if math.prod(np.ceil(np.divide(dataset.shape, dataset.chunks))) > dataset.id.get_num_chunks():
                raise ValueError(f"{dataset.name} lacks some of its chunks")
            for part in dataset.iter_chunks():
                skipped, packed = dataset.id.read_direct_chunk(tuple(axis.start for axis in part))
                chunk = _unpacked(packed, dataset.id.filter_pipeline or [], skipped, size, stored.itemsize)
                chunk = np.frombuffer(chunk, stored).reshape(dataset.chunks)
                values[part] = chunk[tuple(map(slice, values[part].shape))]
        elif dataset.id.layout_class == 0:  # small enough to sit in its header
            values.flat[:] = np.frombuffer(dataset.id._data, stored, values.size)
        else:
            self._stream.seek(dataset.id.data_offset)
            if self._stream.readinto(values.reshape(-1).view(np.uint8)) < values.nbytes:  # type: ignore[attr-defined]
                raise EOFError(f"{dataset.name} runs past its end")
        return self._texts(values) if stored == _TEXT else values

    def _texts(self, records: np.ndarray) -> np.ndarray:
        texts = [self._heap(heap)[place] if length else b"" for length, heap, place in records.ravel().tolist()]
        self._spend(sum(map(len, texts)))
        return np.array(texts, object).reshape(records.shape)

    def _spend(self, size: int) -> None:
        self._spent += size
        limits.check_bytes(self._spent)


def _unsupported(feature: str) -> InputError:
    return InputError(f"The file uses {feature}, which bfviz cannot read. Save it with anndata's default options.")


def _unpacked(chunk: Any, filters: list[dict], skipped: int, size: int, itemsize: int) -> Any:
    for place, step in reversed(list(enumerate(filters))):
        if skipped >> place & 1:
            continue
        if step["filter_id"] == _GZIP:
            inflater = zlib.decompressobj()
            chunk = inflater.decompress(chunk, size + 8)
            if not inflater.eof:
                raise ValueError("a chunk has the wrong size")
        elif step["filter_id"] == _SHUFFLE:
            chunk = np.frombuffer(chunk, np.uint8).reshape(itemsize, -1).T.tobytes()
        elif step["filter_id"] == _CHECKSUM:
            pyfive.btree.BTreeV1RawDataChunks._verify_fletcher32(chunk)
            chunk = chunk[:-4]
        elif step["filter_id"] == _LZF:
            from bfviz.data.kernels import unpack_lzf

            out = np.empty(size, np.uint8)
            chunk = out[: unpack_lzf(np.frombuffer(chunk, np.uint8), out)].tobytes()
        else:
            raise _unsupported("a compression other than gzip or lzf")
    return chunk
