"""AnnData's h5ad files: the matrix X, with obs as annotations."""

import os
import pickle
import subprocess
import sys
from collections.abc import Collection
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bfviz.errors import InputError
from bfviz.io import limits
from bfviz.io.annotations import with_annotations
from bfviz.io.cleaning import clean
from bfviz.io.dataset import Dataset
from bfviz.io.files import reading


def read_h5ad(path: Path, missing: Collection[str], notes: list[str]) -> Dataset:
    """In another process, since HDF5 can crash on a damaged file, and would take every live run with it."""
    if not find_spec("anndata"):
        raise InputError("Reading h5ad needs anndata. Install it with pip, or use Python 3.14 or older.")
    command = [sys.executable, "-P", "-c", f"from {__name__} import _answer; _answer()", str(path)]
    search = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    child = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, env=search, check=False)
    with reading(path, "h5ad"):
        if child.returncode:
            raise RuntimeError("the HDF5 library crashed, or ran out of memory")
    if isinstance(answer := pickle.loads(child.stdout), InputError):
        raise answer
    matrix, cells, genes = answer
    values = matrix.toarray() if hasattr(matrix, "toarray") else matrix
    notes.append("Read the matrix X, and no other layer.")
    frame = clean(pd.DataFrame(values, cells.index, genes, copy=False), missing, notes)
    return with_annotations(Dataset(frame, notes, expression=True), clean(cells, missing, notes))


def _answer() -> None:
    path = Path(sys.argv[1])
    try:
        with reading(path, "h5ad", Exception):
            answer: object = _parts(path)
    except InputError as error:
        answer = error
    pickle.dump(answer, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)


def _parts(path: Path) -> tuple[Any, pd.DataFrame, pd.Index]:
    import anndata
    import h5py

    with h5py.File(path) as file:
        if "X" not in file or file["X"].attrs.get("encoding-type") == "null":
            raise InputError(f"{path.name} has no matrix X. Save the AnnData with the layer you want as X.")
        about = file["X"].attrs
        limits.check_shape(*about.get("shape", about.get("h5sparse_shape", getattr(file["X"], "shape", None))))
        old = "encoding-type" not in file.attrs  # old files keep their categories elsewhere
        parts, sizes = tuple(file) if old else ("X", "obs", "var"), []
        file.visititems(lambda name, item: sizes.append(getattr(item, "nbytes", 0) * (name.split("/")[0] in parts)))
        limits.check_bytes(sum(sizes))
        read = anndata.io.read_elem
        cells = anndata.read_h5ad(path) if old else anndata.AnnData(**{part: read(file[part]) for part in parts})
    if hasattr(cells.X, "check_format"):
        cells.X.check_format()  # SciPy would write wherever the indices point
        if (np.diff(cells.X.indptr) < 0).any():
            raise ValueError("the rows of X overlap")
    return cells.X.astype(cells.X.dtype.newbyteorder("="), copy=False), cells.obs, cells.var_names
