"""Spreadsheets and Parquet files."""

import csv
import io
import re
import string
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import IO

import pandas as pd

from bfviz.errors import InputError
from bfviz.io import limits
from bfviz.io.cleaning import clean, text_of, titled
from bfviz.io.dataset import listed
from bfviz.io.delimited import read_table
from bfviz.io.files import reading

_FILLED = re.compile(rb"""r(?<=\sr)=["']([A-Z]{1,3}\d{1,9})["'][^<>/]*>""")  # the address of a cell that has content


def read_sheet(path: Path, sheet: str | None, missing: Collection[str], notes: list[str]) -> pd.DataFrame:
    """The named sheet, or the visible one with the most cells."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    with reading(path, "a spreadsheet", CalamineError):
        if zipfile.is_zipfile(path):
            _check_workbook(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = book.sheet_names
            if sheet is not None and sheet not in names:
                raise InputError(f"{path.name} has no sheet {sheet!r}. Its sheets are {listed(names, 10)}.")
            visible = [about.name for about in book.sheets_metadata if about.visible == SheetVisibleEnum.Visible]
            sheets = (
                book.get_sheet_by_name(name, load_merged_cells=False)
                for name in ([sheet] if sheet else visible or names)
            )
            chosen = max(sheets, key=lambda each: each.height * each.width)
            limits.check_shape(chosen.height, chosen.width)
            # As text, a sheet's titles, totals and header are found just as a CSV file's are.
            text = io.StringIO()
            csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
                map(text_of, row) for row in chosen.to_python(False)
            )
    if len(names) > 1 and not sheet:
        notes.append(f"Read {chosen.name}, the largest of the sheets {listed(names)}. For another, set sheet.")
    return read_table(text.getvalue().split("\n"), missing, notes, "\t")


def _check_workbook(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        limits.check_bytes(sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            if "worksheets/" in name and name.endswith(".xml"):
                with archive.open(name) as file:
                    limits.check_shape(*_extent(file), most=limits.MAX_SHEET_CELLS)


def _extent(xml: IO[bytes]) -> tuple[int, int]:
    """The rows and columns out to a sheet's farthest value. The reader allocates them all, however few are filled."""
    rows, columns, tail = 0, 0, b""
    while chunk := xml.read(1 << 18):
        found = b" ".join(_FILLED.findall(tail + chunk))
        for letters in set(found.translate(None, string.digits.encode()).split()):
            columns = max(columns, sum((letter - 64) * 26**i for i, letter in enumerate(reversed(letters))))
        numbers = set(found.translate(None, string.ascii_uppercase.encode()).split())
        rows, tail = max([rows, *map(int, numbers)]), chunk[-200:]
    return rows, columns


def read_parquet(path: Path, missing: Collection[str], notes: list[str]) -> pd.DataFrame:
    """The table, with a stored index as its first column."""
    import pyarrow
    from pyarrow import parquet

    with reading(path, "Parquet", pyarrow.ArrowException, KeyError, TypeError), parquet.ParquetFile(path) as file:
        limits.check_shape(file.metadata.num_rows, file.metadata.num_columns)
        limits.check_bytes(sum(file.metadata.row_group(i).total_byte_size for i in range(file.num_row_groups)))
        frame = file.read(use_threads=False, use_pandas_metadata=True).to_pandas(use_threads=False)
    pyarrow.default_memory_pool().release_unused()
    if frame.index.nlevels > 1 or frame.index.name or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(names=[name or "" for name in frame.index.names], allow_duplicates=True)
    return clean(titled(frame, [text_of(name) for name in frame.columns]), missing, notes)
