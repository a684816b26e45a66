"""Weka's ARFF: a list of attributes, and then comma-separated rows.

SciPy's reader is not used, since it refuses accents, text attributes and sparse rows, which OpenML's files all have.
"""

import csv
import re
from pathlib import Path

import pandas as pd

from bfviz.errors import InputError
from bfviz.io import limits
from bfviz.io.cleaning import clean, text_of, titled
from bfviz.io.dataset import Dataset
from bfviz.io.declared import Declared
from bfviz.io.files import read_lines, reading
from bfviz.io.options import ReadOptions
from bfviz.notes import Note

_ATTRIBUTE = re.compile(r"""@attribute\s+('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^\s{]+)\s*(\{.*\}|\w+).*""", re.I)
_QUOTED = re.compile(r"""(?<![^\s,{])(['"])((?:\\.|[^\\])*?)\1(?=\s*(?:[,}]|$))""")
_NUMBERS = ("numeric", "real", "integer")


def read_arff(path: Path, options: ReadOptions, notes: list[Note]) -> Dataset:
    """The table, with "?" as missing and each nominal attribute's levels in their declared order."""
    lines = [(number, text) for number, line in enumerate(read_lines(path), 1) if (text := line.strip())]
    lines = [(number, line) for number, line in lines if line[0] != "%"]
    start = next((i for i, (_, line) in enumerate(lines, 1) if line.lower().startswith("@data")), len(lines))
    attributes = [match.groups() for _, line in lines[:start] if (match := _ATTRIBUTE.fullmatch(line))]
    if not attributes or start == len(lines):
        raise InputError(f"{path.name} lacks ARFF's @attribute lines, or rows after @data. Is it truncated?")
    limits.check_shape(len(lines) - start, len(attributes))
    with reading(path, "ARFF", csv.Error, IndexError):
        names = [_cells(name)[0] for name, _ in attributes]
        declared = [_declared(kind) for _, kind in attributes]
        zeros = [each.levels[0] if each.levels else "0" for each in declared]
        rows = [_sparse_row(line, zeros) if line[0] == "{" else _cells(line) for _, line in lines[start:]]
    for (number, _), row in zip(lines[start:], rows, strict=True):
        if len(row) != len(names):
            raise InputError(
                f"Line {number} of {path.name} has {len(row)} values for {len(names)} attributes. Is it truncated?"
            )
    frame = pd.DataFrame(rows, dtype=object)
    frame = frame.mask(frame == "?")
    for i, (_, kind) in enumerate(attributes):
        if (
            kind.lower() in _NUMBERS
            and (numbers := pd.to_numeric(frame[i], errors="coerce")).count() == frame[i].count()
        ):
            frame[i] = numbers
    cleaned = clean(titled(frame, names), options.missing, notes)
    return Dataset(cleaned, notes, declared=dict(zip(map(text_of, names), declared, strict=True)))


def _declared(kind: str) -> Declared:
    if kind.startswith("{"):
        return Declared("nominal", levels=tuple(map(text_of, _cells(kind[1:-1]))))
    return Declared("date" if kind.lower() == "date" else "")


def _cells(line: str) -> list[str]:
    if "'" in line:  # ARFF takes either kind of quote, and the csv module only one.
        line = _QUOTED.sub(lambda match: '"' + re.sub(r'(?<!\\)"', r'\\"', match[2]) + '"', line)
    separator = "\t" if "\t" in line and "," not in line else ","
    cells = next(csv.reader([line], delimiter=separator, escapechar="\\", skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _sparse_row(line: str, zeros: list[str]) -> list[str]:
    """A row such as {1 3.5, 4 'a b'}, which gives the place and value of each cell that is not zero."""
    row = zeros.copy()
    for place, value in re.findall(r"""(\d+)\s+('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^,}]+)""", line):
        row[int(place)] = _cells(value)[0]
    return row
