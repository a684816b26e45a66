"""Spreadsheets and Parquet files."""

import csv
import io
import zipfile
from collections.abc import Iterable
from itertools import compress
from pathlib import Path
from xml.parsers.expat import ExpatError

from bfviz.errors import InputError
from bfviz.io import limits
from bfviz.io.cleaning import clean, text_of, titled
from bfviz.io.dataset import Dataset, listed
from bfviz.io.declared import declared_by_types
from bfviz.io.delimited import read_table
from bfviz.io.extents import check_workbook
from bfviz.io.files import reading
from bfviz.io.options import ReadOptions
from bfviz.notes import Note


def read_sheet(path: Path, options: ReadOptions, notes: list[Note]) -> Dataset:
    """The named sheet, or the visible one with the most values."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    sheet = options.sheet
    with reading(path, "a spreadsheet", CalamineError, ExpatError):
        if zipfile.is_zipfile(path):
            check_workbook(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = book.sheet_names
            if sheet is not None and sheet not in names:
                raise InputError(f"{path.name} has no sheet {sheet!r}. Its sheets are {listed(names, 10)}.")
            visible = [about.name for about in book.sheets_metadata if about.visible == SheetVisibleEnum.Visible]
            sheets = (
                book.get_sheet_by_name(name, load_merged_cells=False)
                for name in ([sheet] if sheet else visible or names)
            )
            filled = ((each.name, _filled_rows(each.iter_rows() if each.height else ())) for each in sheets)
            chosen, rows = max(filled, key=lambda each: sum(len(row) - row.count("") for row in each[1]))
    if len(names) > 1 and not sheet:
        other = {"sheet": next(name for name in names if name != chosen)}
        fact = f"Read {chosen}, the largest of the sheets {listed(names)}."
        notes.append(Note("sheet", fact, purpose="To read another", options=other))
    return read_table(_as_lines(rows, options.decimal or "."), options, notes, "\t", typed=True)


def _filled_rows(rows: Iterable[list]) -> list[list]:
    """With [] for a row of empty cells, of which one stray value can make many."""
    return [row if row.count("") < len(row) else [] for row in rows]


def _as_lines(rows: list[list], decimal: str) -> list[str]:
    """As text, a sheet's titles, totals and header are found just as a CSV file's are."""

    def written(cell: object) -> str:
        return text_of(cell).replace(".", decimal) if isinstance(cell, float) else text_of(cell)

    filled = list(filter(None, rows))
    used = [any(row[i] != "" for row in filled) for i in range(len(filled[0]) if filled else 0)]
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows(map(text_of if decimal == "." else written, compress(row, used)) for row in rows)
    rows.clear()
    filled.clear()
    return text.getvalue().split("\n")


def read_parquet(path: Path, options: ReadOptions, notes: list[Note]) -> Dataset:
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
    frame = titled(frame, [text_of(name) for name in frame.columns])
    declared = declared_by_types(frame)
    return Dataset(clean(frame, options.missing, notes, options.stated_decimal), notes, declared=declared)
