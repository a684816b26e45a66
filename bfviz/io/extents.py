"""How far a workbook's values reach. The reader allocates a sheet out to its farthest value, however few are filled."""

import re
import string
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO
from xml.parsers import expat

from bfviz.errors import InputError
from bfviz.io import limits

_FILLED = re.compile(rb"""r(?<=\sr)=["']([A-Z]{1,3}\d{1,9})["'][^<>/]*>""")  # the address of a cell that has content
_ROW_RECORD, _VALUE_RECORDS = 0, range(2, 12)  # of xlsb


def check_workbook(path: Path) -> None:
    """Refuse an xlsx, xlsb or ods file that is past the limits. An xls file cannot be."""
    with zipfile.ZipFile(path) as archive:
        limits.check_bytes(sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            with archive.open(name) as file:
                if name == "content.xml":
                    _OpenDocument().check(file)
                elif re.search(r"worksheets/[^/]*\.(xml|bin)$", name):
                    _check(*(_xlsx_extent(file) if name.endswith(".xml") else _xlsb_extent(file)))


def _check(rows: int, columns: int, earlier: int = 0) -> None:
    if rows * columns + earlier > limits.MAX_SHEET_VALUES or rows > limits.MAX_ROWS:
        raise InputError(
            f"A sheet reaches to row {rows:,} and column {columns:,}, which passes the limit of "
            f"{limits.MAX_SHEET_VALUES:,} values in a workbook. Delete any stray cell far from the table, or save "
            "the table as CSV."
        )


def _xlsx_extent(xml: IO[bytes]) -> tuple[int, int]:
    rows, columns, tail = 0, 0, b""
    while chunk := xml.read(1 << 18):
        found = b" ".join(_FILLED.findall(tail + chunk))
        for letters in set(found.translate(None, string.digits.encode()).split()):
            columns = max(columns, sum((letter - 64) * 26**i for i, letter in enumerate(reversed(letters))))
        numbers = set(found.translate(None, string.ascii_uppercase.encode()).split())
        rows, tail = max([rows, *map(int, numbers)]), chunk[-200:]
    return rows, columns


def _xlsb_extent(file: IO[bytes]) -> tuple[int, int]:
    """The record of a row starts with its number, and that of a value with its column's."""
    row = rows = columns = 0
    for kind, record in _records(file):
        if kind == _ROW_RECORD:
            row = int.from_bytes(record[:4], "little") + 1
        elif kind in _VALUE_RECORDS:
            rows, columns = max(rows, row), max(columns, int.from_bytes(record[:4], "little") + 1)
    return rows, columns


def _records(file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    def number() -> int:
        """Seven bits a byte, lowest first. The eighth says that another byte follows."""
        value = 0
        for shift in range(0, 28, 7):
            byte = file.read(1) or b"\0"
            value |= (byte[0] & 127) << shift
            if byte[0] < 128:
                break
        return value

    while file.peek(1):  # type: ignore[attr-defined]
        yield number(), file.read(number())


class _OpenDocument:
    """Follows the rows and cells, each of which may stand for a run of them. All sheets are in memory at once."""

    def __init__(self) -> None:
        self.earlier = 0  # values in the sheets before this one
        self.row = self.column = self.rows = self.columns = 0

    def check(self, xml: IO[bytes]) -> None:
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._start
        parser.ParseFile(xml)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in ("table:table-cell", "table:covered-table-cell"):
            self.column += int(attributes.get("table:number-columns-repeated", 1))
            filled = any(name.startswith("office:") or name == "table:formula" for name in attributes)
            if filled and (self.row > self.rows or self.column > self.columns):
                self.rows, self.columns = self.row, max(self.columns, self.column)
                _check(self.rows, self.columns, self.earlier)
        elif tag == "table:table-row":
            self.row, self.column = self.row + int(attributes.get("table:number-rows-repeated", 1)), 0
        elif tag == "table:table":
            self.earlier += self.rows * self.columns
            self.row = self.rows = self.columns = 0
