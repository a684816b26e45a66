"""Finding the table in a text file: its separator, its header, and the lines around it that are not data."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Collection
from itertools import chain

import numpy as np
import pandas as pd

from bfviz.data import limits
from bfviz.data.cleaning import NO_NUMBER, clean, number_of, text_of
from bfviz.data.dataset import counted, listed, quoting
from bfviz.errors import InputError

_SEPARATORS = "\t;,| "  # in order of preference: a comma may be a decimal mark, and a space part of a name
_QUOTED = re.compile(r'"[^"]*"')
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum|mean|average", re.I)
_HEAD = 200  # the lines looked at to find the layout


def read_table(
    lines: list[str], missing: Collection[str], notes: list[str], separator: str = "", headed: bool = True
) -> pd.DataFrame:
    """The cleaned table in `lines`, whose last item is what follows the last line break."""
    ended = not lines[-1].strip()
    records = _records(lines)
    if records and (declared := re.fullmatch(r'"?sep=(.)"?', records[0][1])):
        separator, records = declared[1], records[1:]
    comments = next(
        (i for i, (_, line) in enumerate(records) if not line.lstrip('"').startswith(("#", "!", "//", "```"))), 0
    )
    separator = separator or _separator([line for _, line in records[comments : comments + _HEAD]])
    records = [record for record in records if record[1].strip(separator + ' "')]
    if not records:
        raise InputError("The table is empty. Give one with a header and a row for each sample.")
    start = _header_place([line for _, line in records[: comments + 40]], separator, comments)
    skipped = [line for _, line in records[:start]]
    header, records = fields(records[start][1].removeprefix("# "), separator), records[start:]
    limits.check_shape(len(records) - 1, len(header))
    body, width = _body(records, separator, ended, skipped, notes)
    if skipped:
        shown = quoting(repr(line.strip(separator + '"')[:40]) for line in skipped)
        notes.append(f"Skipped {counted(len(skipped), 'line')} of titles, comments or totals.{shown}")
    head = [fields(line, separator) for line in body[: max(5, min(_HEAD, 20_000 // width))]]
    if head and all(len(row) > len(header) for row in head) and any(row[len(header)] for row in head):
        header = ["", *header]  # R leaves out the name of the column of row names
    if not headed or _is_data(header, head):
        notes.append("The first line looks like data and not like names, so the columns are called V1, V2 and so on.")
        body, header = [records[0][1], *body], [f"V{i + 1}" for i in range(width)]
    elif units := _header_rows(head):
        notes.append(f"Skipped {counted(units, 'line')} of text under the header, such as units.{quoting(body[:1])}")
        body, head = body[units:], head[units:]
    if not body:
        raise InputError("The table has a header and no rows. Give one with a row for each sample.")
    header += [""] * (width - len(header))
    frame = _parse(body, separator, header, head, missing, notes)
    unused = [i for i, name in enumerate(header) if not name and frame.iloc[:, i].isna().all()]
    return frame.iloc[:, np.setdiff1d(range(len(header)), unused)] if unused else frame


def _records(lines: list[str]) -> list[tuple[int, str]]:
    """Numbered lines that are not blank, with those of a quoted cell joined."""
    records, number = [], 0
    while number < len(lines):
        line, first = lines[number], number
        number += 1
        if line.count('"') % 2 and re.search(r'(^|[\t;,| ])"', line.replace('""', "")) and line[0] != "#":
            last = next((i for i in range(number, min(number + 50, len(lines))) if lines[i].count('"') % 2), None)
            if last is None:
                raise InputError(f"Line {number} opens a quote that never closes. Is the file truncated?")
            line, number = " ".join(lines[first : last + 1]), last + 1
        if line and not line.isspace():
            records.append((first + 1, line))
    return records


def _width(line: str, separator: str) -> int:
    bare = _QUOTED.sub("x", line) if '"' in line else line
    return len(bare.split()) if separator == " " else bare.count(separator) + 1


def fields(line: str, separator: str) -> list[str]:
    return [text_of(cell) for cell in _split(line, separator)]


def _split(line: str, separator: str) -> list[str]:
    line = line.strip() if separator == " " else line
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        raise InputError(f"A cell of the line {line[:30]!r}... is too long to be a name or a value.") from None


def _separator(lines: list[str]) -> str:
    """The separator that splits the most lines alike."""

    def agreement(separator: str) -> float:
        widths = [_width(line, separator) for line in lines]
        width, count = Counter(widths).most_common(1)[0]
        count += widths[0] == width - 1 > 1
        return (width > 1) * (count / len(lines) - 0.15 * _SEPARATORS.index(separator) / 4 - 0.3 * (separator == " "))

    return max(_SEPARATORS, key=agreement) if lines else ","


def _header_place(lines: list[str], separator: str, comments: int) -> int:
    """The first line that is about as full as the rows. Titles above it fill a cell or two."""
    filled = [sum(map(bool, map(str.strip, _split(line, separator)))) for line in lines]
    usual = float(np.median(filled[comments:][-20:] or [0]))
    width = Counter(_width(line, separator) for line in lines[comments:] or lines).most_common(1)[0][0]
    wide = (i for i in range(comments, len(lines)) if _width(lines[i], separator) >= width - 1)
    place = next((i for i in wide if filled[i] > max(1, usual / 2)), min(comments, len(lines) - 1))
    above, here, below, further = (
        _numbers(fields(lines[i], separator)) if 0 <= i < len(lines) else 0 for i in range(place - 1, place + 3)
    )
    fits = place == comments > 0 and filled[place - 1] == width == _width(lines[place - 1], separator)
    if fits and (not lines[place - 1].startswith("# ") or here > above == 0):
        return place - 1  # a header such as "#OTU ID"
    if below == 0 and further > 0 and filled[place + 1] > filled[place]:
        # This line is a title with commas, or names groups of columns, unless the next is a sample with gaps.
        return place + (not any(NO_NUMBER.fullmatch(cell) for cell in fields(lines[place + 1], separator)))
    return place


def _numbers(cells: list[str]) -> int:
    return int(np.isfinite([number_of(cell) for cell in cells]).sum())


def _body(
    records: list[tuple[int, str]], separator: str, ended: bool, skipped: list[str], notes: list[str]
) -> tuple[list[str], int]:
    """The lines of data under the header, and the number of fields in the longest."""
    header, rows = records[0][1], records[1:]
    widths = [_width(line, separator) for _, line in rows]
    named = _width(header, separator)
    usual = Counter(widths).most_common(1)[0][0] if rows else named
    width = named + 1 if usual == named + 1 else named
    while len(rows) > 1 and _is_footer(rows[-1][1], rows[-2][1], separator, width):
        skipped.append(rows.pop()[1])
        ended = True
    # Files joined end to end repeat their header. Only words above numbers cannot be a sample.
    joined = rows and _numbers(fields(header, separator)) == 0 < _numbers(fields(rows[0][1], separator))
    joined = joined and not any(NO_NUMBER.fullmatch(cell) for cell in fields(header, separator))
    body, short = [], []
    for (number, line), count in zip(rows, widths, strict=False):
        if (line == header and joined) or line[0] == "#" and (count != width or line.startswith("# ")):
            skipped.append(line)
        elif count > width and _width(line.rstrip(separator + " "), separator) > width:
            raise InputError(
                f"Line {number} has {count} fields where the header has {named}. "
                "Put quotes around cells that hold the separator, or remove the extra fields."
            )
        else:
            body.append(line if count <= width else line.rstrip(separator + " "))
            short += [number] * (count < min(width, named if usual < width else width))
    if short and short[-1] == rows[-1][0] and (len(short) == 1 or not ended and len(short) < 3):
        raise InputError(
            f"The last line, {short[-1]}, has {widths[len(rows) - 1]} of {width} fields, so the file looks truncated. "
            "Copy it again, or remove that line."
        )
    if short:
        notes.append(f"Some lines end early ({listed(short)}); their last cells count as missing.")
    return body, width


def _is_footer(line: str, above: str, separator: str, width: int) -> bool:
    """A line of totals, or a remark in the first cell."""
    first, *rest = fields(line, separator)
    if _TOTAL.fullmatch(first) and _numbers(rest) == sum(map(bool, rest)):
        return first != fields(above, separator)[0]
    remark = " " in first or first.startswith(("#", "!", "-", "*", "`"))
    return width > 2 and remark and _numbers([first]) == 0 and sum(map(bool, rest)) <= (width > 4 and len(rest) == 1)


def _header_rows(head: list[list[str]]) -> int:
    """How many lines under the header, three at most, have words and no numbers where the rest have numbers."""
    columns = zip(*(row[:100] for row in head[3:23]), strict=False)
    numeric = [i for i, cells in enumerate(columns) if _numbers(list(cells)) > max(1, 0.7 * len(cells))]
    count = 0
    for row in head[:3]:
        cells = [row[i] for i in numeric if i < len(row)]
        if _numbers(cells) or sum(bool(cell) and not NO_NUMBER.fullmatch(cell) for cell in cells) < max(
            2, len(cells) / 2
        ):
            break
        count += 1
    return count


def _is_data(header: list[str], head: list[list[str]]) -> bool:
    """Whether the first line is a sample, and not names."""
    numbers = np.array([number_of(cell) for cell in header])
    if not head or header == sorted(set(header)) and np.isnan(numbers).all():
        return False
    if np.isfinite(numbers).all():
        labels = len(set(header)) == len(header) and (numbers % 1 == 0).all()
        fractions = np.mean([number_of(cell) % 1 > 0 for cell in head[0]]) > 0.5
        return not (labels and ((np.diff(numbers) > 0).all() or fractions))
    stems = {re.sub(r"\d+", "0", row[0]) for row in (header, *head[:3])}
    if np.isfinite(numbers[1:]).all() and len(header) > 1:
        return len(stems) == 1  # P1 above P2 and P3
    recurs = [any(row[i : i + 1] == [cell] and row != header for row in head) for i, cell in enumerate(header)]
    if np.isnan(numbers).all() and len(set(header)) == len(header) < 5:  # a column smoker may hold smoker and non
        return False
    return any(recurs) and bool(np.mean(recurs | np.isfinite(numbers)) > 0.7)


def _parse(
    body: list[str],
    separator: str,
    header: list[str],
    head: list[list[str]],
    missing: Collection[str],
    notes: list[str],
) -> pd.DataFrame:
    cells = list(chain.from_iterable(head))
    commas = sum(bool(re.fullmatch(r"-?[\d.]+,\d+([eE].*)?", cell)) for cell in cells)
    grouped = sum(bool(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell)) for cell in cells)
    decimal = "," if separator != "," and commas and (commas > grouped or separator == ";") else "."
    if decimal == ",":
        notes.append("Commas in numbers are read as decimal marks.")
    first = [row[0] for row in head]
    padded = any(re.match(r"0\d", cell) for cell in first)  # sample 007 is not sample 7
    as_text = {i for row in head[:20] for i, cell in enumerate(row) if cell.lower() in ("true", "false")}
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        frame = pd.read_csv(
            io.BytesIO("\n".join(body).encode()),
            sep=r"\s+" if separator == " " else separator,
            names=range(len(header)),
            index_col=False,
            decimal=decimal,
            na_values=["", *missing],
            keep_default_na=False,
            skipinitialspace=True,
            low_memory=len(header) < 2000,  # pandas is slow to join the pieces of a wide table
            dtype=dict.fromkeys([*as_text, *[0] * padded], object) or None,
        )
    frame.columns = header
    cleaned = clean(frame, missing, notes, decimal)
    if padded and frame.iloc[:, 0].is_unique:
        cleaned.isetitem(0, frame.iloc[:, 0])
    return cleaned
