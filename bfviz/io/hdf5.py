"""The arrays in an HDF5 file. This module is imported by the process that reads them, so it imports little."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from bfviz.errors import InputError
from bfviz.io import limits

_SPARSE_PARTS = ("data", "indices")


class Item(NamedTuple):
    """A dataset or a group."""

    values: Any  # an array, or None for a group and for a dataset that is not needed
    attributes: dict[str, Any]


def items_in(path: str) -> Iterator[tuple[str, Item]]:
    """The parts of an h5ad or 10x file that hold its matrix and names, by their paths, and all top-level names."""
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
