"""Single-cell formats: AnnData's h5ad, and 10x Genomics' HDF5."""

from collections.abc import Collection
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bfviz.errors import InputError
from bfviz.io.annotations import with_annotations
from bfviz.io.cleaning import clean
from bfviz.io.dataset import Dataset, listed
from bfviz.io.declared import declared_by_types
from bfviz.io.files import reading
from bfviz.io.formats import refuse_by_name
from bfviz.io.hdf5 import Item, items_in
from bfviz.io.isolation import isolated
from bfviz.io.matrices import as_floats, compressed, from_matrix
from bfviz.io.options import ReadOptions
from bfviz.notes import Level, Note

_OTHER_HDF5 = {"observation": ".biom", "row_attrs": ".loom", "assays": ".h5seurat", "mod": ".h5mu"}  # by a group


def read_hdf5(path: Path, options: ReadOptions, notes: list[Note]) -> Dataset:
    """An h5ad file's X with obs as annotations, or the matrix in a 10x file."""
    if not find_spec("h5py"):
        raise InputError("Reading h5ad and 10x files needs h5py. Install it with pip, or use Python 3.14 or older.")
    with reading(path, "HDF5", LookupError, TypeError, AttributeError):
        items = dict(isolated(items_in, str(path)))
        for group in items.keys() & _OTHER_HDF5.keys():
            refuse_by_name(path, _OTHER_HDF5[group])
        if "obs" in items:
            return _from_anndata(path, items, options.missing, notes)
        if group := next((name.removesuffix("/barcodes") for name in items if name.endswith("/barcodes")), ""):
            return _from_10x(items, group, options.missing, notes)
    raise InputError(f"{path.name} is HDF5, but neither h5ad nor a 10x matrix. Save its table as one, or as CSV.")


def _from_10x(items: dict[str, Item], group: str, missing: Collection[str], notes: list[Note]) -> Dataset:
    genes = items.get(f"{group}/features/name") or items[f"{group}/gene_names"]  # before Cell Ranger 3
    cells, shape = _decoded(items[f"{group}/barcodes"].values), items[f"{group}/shape"].values[::-1]
    if others := [name for name in items if "/" not in name and name != group and f"{group}/gene_names" in items]:
        notes.append(Note("genomes", f"Read the genes of {group}, and not of {listed(others)}.", (), Level.FINDING))
    data = from_matrix(_sparse(items, group, "csr", shape), cells, _decoded(genes.values), missing, notes)
    data.samples = "columns"
    return data


def _from_anndata(path: Path, items: dict[str, Item], missing: Collection[str], notes: list[Note]) -> Dataset:
    if "X" not in items or items["X"].attributes.get("encoding-type") == "null":
        raise InputError(f"{path.name} has no matrix X. Save the AnnData with the layer you want as X.")
    matrix, about = items["X"]
    if matrix is None:
        layout = about.get("h5sparse_format") or about["encoding-type"]
        matrix = _sparse(items, "X", str(_decoded(layout)), about.get("shape", about.get("h5sparse_shape")))
    else:
        matrix = as_floats(matrix)
    cells = _table(items, "obs")
    notes.append(Note("layer", "Read the matrix X, and no other layer."))
    data = from_matrix(matrix, cells.index, _table(items, "var").index, missing, notes)
    data.declared = declared_by_types(cells)
    return with_annotations(data, clean(cells, missing, notes))


def _sparse(items: dict[str, Item], group: str, layout: str, shape: Any) -> Any:
    """The parts are taken out of `items`, so that each is freed once it is converted."""
    values, indices, starts = (items.pop(f"{group}/{part}").values for part in ("data", "indices", "indptr"))
    return compressed(layout, values, indices, starts, shape)


def _table(items: dict[str, Item], group: str) -> pd.DataFrame:
    """obs or var. Up to anndata 0.6 it is an array of records, whose first field holds the names."""
    records, about = items[group]
    if records is not None:
        index, *names = records.dtype.names
        columns = {name: _levels(records[name], items.get(f"uns/{name}_categories")) for name in records.dtype.names}
    else:
        index, names = str(_decoded(about["_index"])), list(_decoded(about["column-order"]))
        columns = {name: _column(items, group, name) for name in (index, *names)}
    rows = pd.Index(np.asarray(columns[index]), name=None if index == "_index" else index)
    return pd.DataFrame({name: columns[name] for name in names}, rows)


def _column(items: dict[str, Item], group: str, name: str) -> Any:
    place = f"{group}/{name}"
    values, about = items[place]
    if values is not None:
        return _levels(values, items.get(f"{group}/__categories/{name}"))  # where anndata 0.7 keeps them
    if f"{place}/codes" in items:
        return _levels(items[f"{place}/codes"].values, Item(_column(items, place, "categories"), about))
    return pd.array(np.where(items[f"{place}/mask"].values, np.array(None), _decoded(items[f"{place}/values"].values)))


def _levels(values: np.ndarray, categories: Item | None) -> Any:
    """`values` as they are, or the categories of which they are the codes."""
    if categories is None or values.dtype.kind not in "iu":
        return _decoded(values)
    ordered = bool(categories.attributes.get("ordered"))
    return pd.Categorical.from_codes(_decoded(values), _decoded(categories.values), ordered)


def _decoded(values: Any) -> np.ndarray:
    """Bytes as text, and numbers in the machine's byte order."""
    values = np.asarray(values)
    if values.dtype.kind not in "OS":
        return values.astype(values.dtype.newbyteorder("="), copy=False)
    texts = [cell.decode() if isinstance(cell, bytes) else cell for cell in values.ravel().tolist()]
    return np.array(texts, object).reshape(values.shape)
