"""From lines of text to records, and from a record to its fields."""

import csv
import functools
import re
from collections import Counter

from bfviz.errors import InputError
from bfviz.io.cleaning import text_of

_SEPARATORS = "\t;,| "  # in order of preference: a comma may be a decimal mark, and a space part of a name
_QUOTED = re.compile(r'"[^"]*"')
_CELL_LINES = 50  # the most that a quoted cell may span


def records_of(lines: list[str]) -> list[str]:
    """`lines` with those of a quoted cell joined to the first and left blank, so that every line keeps its number."""
    records = lines.copy()
    unpaired = (i for i, line in enumerate(lines) if '"' in line and line.count('"') % 2)
    for first in unpaired:
        if lines[first][0] != "#" and re.search(r'(^|[\t;,| ])"', lines[first].replace('""', "")):
            last = next(unpaired, None)
            if last is None or last - first > _CELL_LINES:
                raise InputError(f"Line {first + 1} opens a quote that never closes. Is the file truncated?")
            records[first : last + 1] = [" ".join(lines[first : last + 1]), *[""] * (last - first)]
    return records


def width_of(line: str, separator: str) -> int:
    bare = _QUOTED.sub("x", line) if '"' in line else line
    return len(bare.split()) if separator == " " else bare.count(separator) + 1


def widths_of(lines: list[str], separator: str) -> list[int]:
    """The number of fields in each line. With their cells' contents gone, most lines are alike and count once."""
    if separator == " ":  # a run of spaces is one separator, so something of each cell must stay
        return [width_of(line, separator) for line in lines]
    contents = bytes(byte for byte in range(256) if chr(byte) not in f'"\n{separator}')
    width = functools.lru_cache(1000)(lambda outline: width_of(outline.decode(), separator))
    pieces = ("\n".join(lines[start : start + 500]).encode() for start in range(0, len(lines), 500))
    outlines = (piece.translate(None, contents).split(b"\n") for piece in pieces)
    return [count for piece in outlines for count in map(width, piece)]


def fields(line: str, separator: str) -> list[str]:
    return [text_of(cell) for cell in split(line, separator)]


def split(line: str, separator: str) -> list[str]:
    line = line.strip() if separator == " " else line
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        raise InputError(f"A cell of the line {line[:30]!r}... is too long to be a name or a value.") from None


def separator_of(lines: list[str]) -> str:
    """The separator that splits the most lines alike."""

    def agreement(separator: str) -> float:
        widths = [width_of(line, separator) for line in lines]
        width, count = Counter(widths).most_common(1)[0]
        count += widths[0] == width - 1 > 1
        return (width > 1) * (count / len(lines) - 0.15 * _SEPARATORS.index(separator) / 4 - 0.3 * (separator == " "))

    return max(_SEPARATORS, key=agreement) if lines else ","
