"""From lines of text to records, and from a record to its fields."""

import csv
import functools
import re
from collections import Counter
from collections.abc import Iterator

from bfviz.errors import InputError
from bfviz.io.cleaning import text_of

_SEPARATORS = "\t;,| "  # in order of preference: a comma may be a decimal mark, and a space part of a name
_QUOTED = re.compile(r'"[^"]*"')
_NUMBER = re.compile(r" *-?[\d.,]+ *")
_CELL_LINES = 50  # the most that a quoted cell may span
_PIECE_LINES = 500


def records_of(lines: list[str], separator: str) -> list[str]:
    """`lines` as well-formed records. A quote that does not enclose a whole cell is text, as in 5" or "no.

    The lines of a quoted cell are joined, so that records are numbered as a spreadsheet numbers its rows.
    """
    records, joined = lines.copy(), set[int]()
    cell = _cell_pattern(separator)
    for first in _with_open_quotes(lines, separator):
        line = records[first]
        if not line or line[0] == "#":
            continue
        above = next(filter(None, reversed(records[max(0, first - _CELL_LINES) : first])), "")
        if _is_well_formed(line, separator):
            # Tabs are hardly ever quoted, so two stray quotes are the likelier cause of a line that falls short.
            if separator == "\t" and width_of(line, separator) < width_of(above, separator) == line.count("\t") + 1:
                records[first] = separator.join(map(_quoted, line.split(separator)))
        elif _is_well_formed(doubled := line.replace('\\"', '""'), separator):  # as R's write.table has it
            records[first] = doubled
        elif count := _lines_spanned(lines[first : first + _CELL_LINES], separator, above):
            records[first : first + count] = [" ".join(lines[first : first + count]), *[""] * (count - 1)]
            joined.update(range(first + 1, first + count))
        else:
            records[first] = cell.sub(lambda match: match["enclosed"] or _quoted(match[0]), line)
    return [line for i, line in enumerate(records) if i not in joined] if joined else records


def ends_in_a_quote(line: str, separator: str) -> bool:
    """Whether the line's last cell opens a quote and does not close it."""
    return any(
        match[0].lstrip().startswith('"') and match[0].count('"') == 1 and not line[match.end() :].count('"')
        for match in _cell_pattern(separator).finditer(line)
    )


@functools.cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    mark = re.escape(separator)
    padding = "" if separator == " " else " *"
    return re.compile(rf'(?P<enclosed>{padding}"(?:[^"]|"")*+"{padding})(?={mark}|$)|[^{mark}]+')


def _is_well_formed(line: str, separator: str) -> bool:
    return all(match["enclosed"] or '"' not in match[0] for match in _cell_pattern(separator).finditer(line))


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if '"' in text else text


def _lines_spanned(lines: list[str], separator: str, above: str) -> int:
    """How many of these lines make one record, or 0 if its quote never closes or each line is a whole row as it is."""
    quotes = lines[0].count('"')
    for count, line in enumerate(lines[1:] if quotes % 2 else (), 2):
        quotes += line.count('"')
        if quotes % 2 == 0:
            rows = all(_is_row_like(each, above, separator) for each in lines[:count] if each)
            return count if not rows and _is_well_formed(" ".join(lines[:count]), separator) else 0
    return 0


def _is_row_like(line: str, above: str, separator: str) -> bool:
    """Whether a line has as many cells as the record above it if its quotes are text.

    Commas and spaces abound in prose, so with them it must also have no fewer numbers.
    """
    cells, others = line.split(separator), split(above, separator)
    numbers, usual = (sum(bool(_NUMBER.fullmatch(cell)) for cell in row) for row in (cells, others))
    return len(cells) == len(others) > 1 and (separator == "\t" or numbers >= usual)


def _with_open_quotes(lines: list[str], separator: str) -> Iterator[int]:
    """The places of the lines in which a separator, or the line's end, follows an odd number of quotes."""
    for start in range(0, len(lines), _PIECE_LINES):
        piece = lines[start : start + _PIECE_LINES]
        if any('"' in line for line in piece) and b'"' in (left := _outlines(piece, separator).replace(b'""', b"")):
            yield from (i for i, outline in enumerate(left.split(b"\n"), start) if b'"' in outline)


def _outlines(lines: list[str], separator: str) -> bytes:
    """These lines with nothing left but their quotes, separators and breaks."""
    return "\n".join(lines).encode().translate(None, _contents(separator))


@functools.cache
def _contents(separator: str) -> bytes:
    return bytes(byte for byte in range(256) if chr(byte) not in f'"\n{separator}')


def width_of(line: str, separator: str) -> int:
    bare = _QUOTED.sub("x", line) if '"' in line else line
    return len(bare.split()) if separator == " " else bare.count(separator) + 1


def widths_of(lines: list[str], separator: str) -> list[int]:
    """The number of fields in each line. With their cells' contents gone, most lines are alike and count once."""
    if separator == " ":  # a run of spaces is one separator, so something of each cell must stay
        return [width_of(line, separator) for line in lines]
    width = functools.lru_cache(1000)(lambda outline: width_of(outline.decode(), separator))
    pieces = (_outlines(lines[start : start + _PIECE_LINES], separator) for start in range(0, len(lines), _PIECE_LINES))
    return [count for piece in pieces for count in map(width, piece.split(b"\n"))]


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

    lines = [line.replace("\xa0", " ") for line in lines]

    def agreement(separator: str) -> float:
        if not any(separator in line for line in lines):
            return 0
        widths = [width_of(line, separator) for line in records_of(lines, separator) if line]
        width, count = Counter(widths).most_common(1)[0]
        count += widths[0] == width - 1 > 1
        return (width > 1) * (count / len(widths) - 0.15 * _SEPARATORS.index(separator) / 4 - 0.3 * (separator == " "))

    return max(_SEPARATORS, key=agreement) if lines else ","
