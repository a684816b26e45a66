"""The arrays in an HDF5 file, read by another process.

The HDF5 library can crash on a damaged file, and would take every live run with it. The process imports this module
and h5py alone, so that it starts quickly.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from bfviz.errors import InputError
from bfviz.io import limits

_SPARSE_PARTS = ("data", "indices")


class Item(NamedTuple):
    """A dataset or a group."""

    values: Any  # an array, or None for a group and for a dataset that is not needed
    attributes: dict[str, Any]


def read_items(path: os.PathLike) -> dict[str, Item]:
    """The parts of an h5ad or 10x file that hold its matrix and names, by their paths, and all top-level names."""
    command = [sys.executable, "-P", "-c", f"from {__name__} import _answer; _answer()", str(path)]
    settings = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    items = {}
    nothing = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=nothing, stdout=subprocess.PIPE, stderr=nothing, env=settings) as child:
        assert child.stdout
        try:
            while answer := pickle.load(child.stdout):
                if isinstance(answer, Exception):
                    raise answer
                items[answer[0]] = answer[1]
        except (EOFError, pickle.UnpicklingError):
            raise RuntimeError("the HDF5 library crashed, or ran out of memory") from None
    return items


def _answer() -> None:
    """Write one item at a time, so that this process never holds the whole matrix, and then None."""
    last: Exception | None = None
    try:
        for item in _items(sys.argv[1]):
            pickle.dump(item, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
            del item
    except Exception as error:
        last = error if isinstance(error, InputError) else RuntimeError(str(error))
    pickle.dump(last, sys.stdout.buffer)


def _items(path: str) -> Iterator[tuple[str, Item]]:
    import h5py

    with h5py.File(path) as file:
        yield from ((name, Item(None, {})) for name in file)
        roots = [name for name in file if f"{name}/barcodes" in file][:1] or ["X", "obs", "var"]
        found = {}
        file.visititems(lambda name, item: found.update({name: item}))  # which follows no link to another file
        old_levels = [name for name in found if name.startswith("uns/") and name.endswith("_categories")]
        needed = {name: item for name, item in found.items() if name.split("/")[0] in roots or name in old_levels}
        _check_sizes({name: item for name, item in needed.items() if isinstance(item, h5py.Dataset)})
        for name, item in needed.items():
            attributes = {key: value for key, value in item.attrs.items() if not isinstance(value, h5py.Reference)}
            yield name, Item(item[()] if isinstance(item, h5py.Dataset) else None, attributes)


def _check_sizes(datasets: dict[str, Any]) -> None:
    other_bytes = 0
    for name, dataset in datasets.items():
        if dataset.external or dataset.is_virtual:
            raise InputError("The HDF5 file keeps its values in other files. Save it again as one file.")
        if name == "X" and dataset.ndim == 2:
            limits.check_shape(*dataset.shape)
        elif name.partition("/")[2] in _SPARSE_PARTS and dataset.dtype.kind in "fiub":
            limits.check_sparse(0, 0, dataset.size)
        else:
            other_bytes += dataset.nbytes
    limits.check_bytes(other_bytes)
