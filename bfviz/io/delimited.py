"""Delimited text, as a table of numbers and words."""

import io
import re
import warnings
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import zip_longest

import numpy as np
import pandas as pd

from bfviz.io.cleaning import clean, text_of, titled
from bfviz.io.dataset import Dataset
from bfviz.io.decimals import Decimal, are_lists, decimal_of
from bfviz.io.declared import Declared
from bfviz.io.layout import Layout, find_table
from bfviz.io.options import ReadOptions
from bfviz.io.orientation import names_samples
from bfviz.notes import Note
from bfviz.settings import cores

_PIECE_CELLS = 250_000  # a large table's whole text would take more time to allocate than to parse
_THREADS = 4  # pandas lets go of the interpreter for only part of its work
_NAMES_TITLE = re.compile(r"(?i:(.*[#_. -]|sample|subject|patient)?(id|name|barcode))|.*[a-z]I[Dd]")
_LOOKS_LIKE_A_NUMBER = re.compile(
    r"0\d+|\d{16,}|\d+(\.\d+|[eE]\d+)"
)  # and would be spelt otherwise if it were read as one
_PADDED_OR_LONG = re.compile(r"0\d.*|\d{16,}")


def read_table(
    lines: list[str],
    options: ReadOptions,
    notes: list[Note],
    separator: str = "",
    headed: bool = True,
    typed: bool = False,
) -> Dataset:
    """The cleaned table in `lines`, not yet oriented. The list is emptied, so that a large file's text is freed early.

    The lines are `typed` if they were written from a spreadsheet's numbers, whose decimal mark is then no guess.
    """
    layout = find_table(lines, notes, separator, headed)
    lines.clear()
    header = layout.header
    columns = list(zip_longest(*layout.head, fillvalue=""))[: len(header)]
    names = {i for i, cells in enumerate(columns) if _are_names(i, header[i], cells, options.known_samples)}
    decimal = options.stated_decimal
    if not (decimal.stated or typed):
        voters = [() if i in names else cells for i, cells in enumerate(columns)]
        decimal = decimal_of(header[: len(columns)], voters, layout.separator, notes)
    as_text = names | {i for i, cells in enumerate(columns) if _pandas_would_misread(cells, decimal)}
    frame = titled(_parse(layout, options.missing, decimal.mark, as_text), header)
    cleaned = clean(frame, options.missing, notes, decimal)
    for i in names:
        if header[i] and names_samples(header[i]) or options.known_samples or frame.iloc[:, i].is_unique:
            cleaned.isetitem(i, frame.iloc[:, i].map(text_of, na_action="ignore"))
    if unused := [i for i, name in enumerate(header) if not name and cleaned.iloc[:, i].isna().all()]:
        cleaned = cleaned.iloc[:, np.setdiff1d(range(len(header)), unused)]
    labels = {name: Declared(label=label) for name, label in zip(header, layout.labels, strict=False) if label}
    return Dataset(cleaned, notes, declared=labels, row_numbers=layout.row_numbers)


def _are_names(place: int, title: str, cells: tuple[str, ...], known: Collection[str]) -> bool:
    """Whether a column holds names that look like numbers: sample 007 is not sample 7, nor is 12.10 sample 12.1."""
    if _NAMES_TITLE.fullmatch(title) or place == 0 and not title:
        return any(_LOOKS_LIKE_A_NUMBER.fullmatch(cell) and not cell.endswith(".0") for cell in cells)
    if known and any(cell in known and _LOOKS_LIKE_A_NUMBER.fullmatch(cell) for cell in cells):
        return True
    return (place == 0 or names_samples(title)) and any(map(_PADDED_OR_LONG.fullmatch, cells))


def _pandas_would_misread(cells: tuple[str, ...], decimal: Decimal) -> bool:
    truth = any(cell.lower() in ("true", "false") for cell in cells[:20])
    return truth or decimal.mark == "," and are_lists(cells, decimal)


def _parse(layout: Layout, missing: Collection[str], decimal: str, as_text: set[int]) -> pd.DataFrame:
    separator, width, body = layout.separator, len(layout.header), layout.body
    parse = partial(
        pd.read_csv,
        sep=r"\s+" if separator == " " else separator,
        names=range(width),
        index_col=False,
        decimal="." if decimal == separator else decimal,
        na_values=["", *missing],
        keep_default_na=False,
        skipinitialspace=True,
        low_memory=False,
        dtype=object if decimal == separator else dict.fromkeys(as_text, object) or None,
    )
    # Each piece costs pandas some time for every column, so a wide table comes in few.
    rows = max(2000, _PIECE_CELLS // width)
    with ThreadPoolExecutor(min(cores(), _THREADS)) as threads:
        parts = (body[start : start + rows] for start in range(0, len(body), rows))
        pieces = list(threads.map(lambda part: parse(io.BytesIO("\n".join(part).encode())), parts))
    body.clear()
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # of the type of a piece's empty column
        return pd.concat(pieces, ignore_index=True)
