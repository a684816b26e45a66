"""Matrix Market files, with the files of genes' names and cells' barcodes that 10x Genomics writes beside them."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

import numpy as np
import pandas as pd

from bfviz.errors import InputError
from bfviz.io import limits
from bfviz.io.dataset import Dataset, counted, listed
from bfviz.io.files import read_lines, reading, stem_and_suffix, unpacked
from bfviz.io.isolation import isolated
from bfviz.io.matrices import from_matrix
from bfviz.io.options import ReadOptions
from bfviz.notes import Level, Note

_GENES, _CELLS = "features|genes", "barcodes"


def read_mtx(path: Path, options: ReadOptions, notes: list[Note]) -> Dataset:
    """Genes are the rows, as 10x has them, unless the files of names or the user say otherwise."""
    with reading(path, "Matrix Market"):
        (matrix,) = isolated(_matrix, path)
    rows, columns = matrix.shape
    genes, cells = _names(path, _GENES), _names(path, _CELLS)
    fits_turned = rows != columns and (len(genes) == columns or len(cells) == rows)
    samples = options.samples or ("rows" if fits_turned else "columns")
    matrix = matrix.T if samples == "columns" else matrix
    for names, count, what in zip((cells, genes), matrix.shape, ("cell", "gene"), strict=True):
        if names and len(names) != count:
            raise InputError(
                f"{path.name} holds {counted(count, what)}, and the file beside it names {len(names):,}. "
                "Give the files of one run together."
            )
    if not genes:
        fact = "No features.tsv or genes.tsv lies beside the matrix, so the genes are called V1, V2 and so on."
        notes.append(Note("no_header", fact, (), Level.FINDING))
    if not (genes or cells or options.samples):
        fact = "The matrix's columns are taken to be the cells, as in 10x files."
        notes.append(Note("orientation", fact, (), Level.FINDING, "To swap them", {"samples": "rows"}))
    genes = genes or [f"V{i + 1}" for i in range(matrix.shape[1])]
    data = from_matrix(matrix, cells or pd.RangeIndex(matrix.shape[0]), genes, options.missing, notes)
    data.samples = samples
    return data


def matrix_in(folder: Path) -> Path:
    """The one Matrix Market file in a folder."""
    with reading(folder):
        found = sorted(path for path in folder.iterdir() if stem_and_suffix(path)[1] == ".mtx" and path.name[0] != ".")
    if len(found) != 1:
        holds = f"several matrices ({listed(path.name for path in found)})" if found else "no matrix.mtx"
        raise InputError(f"{folder} is a folder with {holds}. Give a file, or a folder of one 10x matrix.")
    return found[0]


def names_part_of(matrix: Path, path: Path, what: str = f"{_GENES}|{_CELLS}") -> bool:
    """Whether `path` is named as a file of this matrix's names is: GSM1_barcodes.tsv.gz for GSM1_matrix.mtx.gz."""
    prefix = re.escape(stem_and_suffix(matrix)[0].removesuffix("matrix"))
    stem, suffix = stem_and_suffix(path)
    return suffix in (".tsv", ".txt") and bool(re.fullmatch(rf"{prefix}[._-]?({what})", stem))


def _matrix(path: Path) -> Iterator[Any]:
    from scipy.io import mminfo, mmread

    with unpacked(path) as file:
        rows, columns, stored, layout, *_ = mminfo(_stream(file))
    if layout == "array":
        limits.check_shape(max(rows, columns), min(rows, columns))
    limits.check_sparse(max(rows, columns), min(rows, columns), stored)
    with unpacked(path) as file:
        matrix = mmread(_stream(file))
    if np.iscomplexobj(matrix):
        raise InputError(f"{path.name} holds complex numbers. Give a matrix of real ones.")
    if layout != "array":
        if np.array_equal(short := matrix.data.astype(np.float32), matrix.data):
            matrix.data = short
        matrix = matrix.tocsr()
    yield matrix


def _stream(file: IO[bytes]) -> Any:
    """The file as SciPy can take it.

    SciPy would cut the fractions off a matrix that claims to hold integers. It crashes on a last line that ends in a
    space or a carriage return, and when it rewinds a file that has been closed.
    """
    banner = file.readline(200).removeprefix(b"\xef\xbb\xbf").replace(b" integer ", b" real ")
    chunks = chain([banner], iter(lambda: file.read(1 << 20), b""), [b"\n"])
    return SimpleNamespace(read=lambda size: next(chunks, b""))


def _names(matrix: Path, what: str) -> list[str]:
    """The barcodes, or the genes' symbols, which follow their identifiers. There are none if the file is absent."""
    path = next((path for path in sorted(matrix.parent.iterdir()) if names_part_of(matrix, path, what)), None)
    rows = [line.strip().split("\t") for line in read_lines(path) if line.strip()] if path else []
    return [row[1] if what == _GENES and len(row) > 1 else row[0] for row in rows]
