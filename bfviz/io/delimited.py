"""Delimited text, as a table of numbers and words."""

import io
import re
import warnings
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd

from bfviz.io.cleaning import clean, titled
from bfviz.io.layout import Layout, find_table
from bfviz.settings import cores

_PIECE_CELLS = 250_000  # a large table's whole text would take more time to allocate than to parse
_THREADS = 4  # pandas lets go of the interpreter for only part of its work


def read_table(
    lines: list[str], missing: Collection[str], notes: list[str], separator: str = "", headed: bool = True
) -> pd.DataFrame:
    """The cleaned table in `lines`. The list is emptied, so that a large file's text is freed early."""
    layout = find_table(lines, notes, separator, headed)
    lines.clear()
    decimal = _decimal_mark(layout)
    if decimal == ",":
        notes.append("Commas in numbers are read as decimal marks.")
    padded = any(re.match(r"0\d", row[0]) for row in layout.head)  # sample 007 is not sample 7
    frame = titled(_parse(layout, missing, decimal, padded), layout.header)
    cleaned = clean(frame, missing, notes, decimal)
    if padded and frame.iloc[:, 0].is_unique:
        cleaned.isetitem(0, frame.iloc[:, 0])
    unused = [i for i, name in enumerate(layout.header) if not name and cleaned.iloc[:, i].isna().all()]
    return cleaned.iloc[:, np.setdiff1d(range(cleaned.shape[1]), unused)] if unused else cleaned


def _decimal_mark(layout: Layout) -> str:
    cells, separator = list(chain.from_iterable(layout.head)), layout.separator
    commas = sum(bool(re.fullmatch(r"-?[\d.]+,\d+([eE].*)?", cell)) for cell in cells)
    grouped = sum(bool(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell)) for cell in cells)
    return "," if separator != "," and commas and (commas > grouped or separator == ";") else "."


def _parse(layout: Layout, missing: Collection[str], decimal: str, padded: bool) -> pd.DataFrame:
    separator, header, body, head = layout
    as_text = {i for row in head[:20] for i, cell in enumerate(row) if cell.lower() in ("true", "false")}
    parse = partial(
        pd.read_csv,
        sep=r"\s+" if separator == " " else separator,
        names=range(len(header)),
        index_col=False,
        decimal=decimal,
        na_values=["", *missing],
        keep_default_na=False,
        skipinitialspace=True,
        low_memory=False,
        dtype=dict.fromkeys([*as_text, *[0] * padded], object) or None,
    )
    # Each piece costs pandas some time for every column, so a wide table comes in few.
    rows = max(2000, _PIECE_CELLS // len(header))
    with ThreadPoolExecutor(min(cores(), _THREADS)) as threads:
        parts = (body[start : start + rows] for start in range(0, len(body), rows))
        pieces = list(threads.map(lambda part: parse(io.BytesIO("\n".join(part).encode())), parts))
    body.clear()
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # of the type of a piece's empty column
        return pd.concat(pieces, ignore_index=True)
