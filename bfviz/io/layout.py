"""Finding the table in a text file: its separator, its header, and the lines around it that are not data."""

import re
from collections import Counter
from itertools import dropwhile, islice
from typing import NamedTuple

import numpy as np

from bfviz.errors import InputError
from bfviz.io import limits
from bfviz.io.cleaning import NO_NUMBER, number_of
from bfviz.io.dataset import counted, listed
from bfviz.io.splitting import ends_in_a_quote, fields, records_of, separator_of, split, width_of, widths_of
from bfviz.notes import Level, Note

_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum|mean|average", re.I)
_COMMENT = re.compile(r'"*(#(?! of )|!|//|```)')  # "# of visits" is a name
_CBIOPORTAL_TYPES = re.compile(r'"?#((STRING|NUMBER|BOOLEAN)\W*)+')
_QUALTRICS_IDS = '{"ImportId"'
_HEAD = 200  # the lines looked at to find the layout


class Layout(NamedTuple):
    separator: str
    header: list[str]  # a name, perhaps blank, for each column
    body: list[str]  # the lines of data
    head: list[list[str]]  # the fields of the first few
    labels: list[str]  # longer names for the columns, if a line gives them
    row_numbers: np.ndarray  # as `Dataset` has them


def find_table(lines: list[str], notes: list[Note], separator: str, headed: bool) -> Layout:
    """The table in `lines`, whose last item is what follows the last line break."""
    ended = not lines[-1].strip()
    if declared := re.fullmatch(r'"?sep=([\t -~])"?', next(filter(str.strip, lines), "")):
        separator, lines[lines.index(declared[0])] = declared[1], ""
    uncommented = dropwhile(_is_comment, filter(str.strip, lines))
    separator = separator or separator_of(list(islice(uncommented, _HEAD)) or lines[:_HEAD])
    # Text pasted from a web page has no-break spaces.
    records = records_of([line.replace("\xa0", " ") for line in lines] if separator == " " else lines, separator)
    if not ended and ends_in_a_quote(lines[-1], separator) and len(records) == len(lines):
        raise InputError(f"The last line, {len(lines)}, opens a quote that never closes. Is the file truncated?")
    blank = separator + ' "'
    numbers = [number for number, line in enumerate(records, 1) if line.strip(blank) and not line.isspace()]
    records = [records[number - 1] for number in numbers]
    if not records:
        raise InputError("The table is empty. Give one with a header and a row for each sample.")
    comments = next((i for i, line in enumerate(records) if not _is_comment(line)), 0)
    # cBioPortal describes its columns in four lines: longer names, descriptions, types and priorities.
    types = next((i for i, line in enumerate(records[:10]) if _CBIOPORTAL_TYPES.fullmatch(line)), 0)
    below = (i for i in range(types, len(records)) if types and not _is_comment(records[i]))
    start = next(below, None) or _header_place(records[: comments + 40], separator, comments)
    skipped, first = records[:start], records[start]
    header = fields(first.removeprefix("# ") if _is_comment(first) else first, separator)
    labels = fields(records[types - 2].removeprefix("#"), separator) if types >= 2 else []
    limits.check_shape(len(records) - start - 1, len(header))
    body, kept, width = _body(first, records[start + 1 :], numbers[start + 1 :], separator, ended, skipped, notes)
    row_numbers = np.array(kept, int) - numbers[start]
    if skipped:
        shown = listed((repr(line.strip(separator + '"')[:40]) for line in skipped), 3)
        fact = f"Skipped {counted(len(skipped), 'line')} of titles, comments or totals."
        notes.append(Note("skipped_lines", fact, examples=shown))
    head = [fields(line, separator) for line in body[: max(5, min(_HEAD, 20_000 // width))]]
    if head and all(len(row) > len(header) for row in head) and any(row[len(header)] for row in head):
        header = ["", *header]  # R leaves out the name of the column of row names
    if not headed or _is_data(header, head):
        fact = "The first line looks like data and not like names, so the columns are called V1, V2 and so on."
        notes.append(Note("no_header", fact, (), Level.FINDING if headed else Level.ROUTINE))
        body, header = [first, *body], [f"V{i + 1}" for i in range(width)]
        head, row_numbers = [fields(first, separator), *head], np.r_[0, row_numbers] + 1
    elif extra := _header_rows(header, head):
        fact = f"Skipped {counted(extra, 'line')} of text under the header, such as units or the questions' wording."
        notes.append(Note("header_lines", fact, examples=listed(body[:1])))
        labels = head[0] if _restates(head[0], header) or head[extra - 1][0].startswith(_QUALTRICS_IDS) else labels
        body, head, row_numbers = body[extra:], head[extra:], row_numbers[extra:]
    if not body:
        raise InputError("The table has a header and no rows. Give one with a row for each sample.")
    return Layout(separator, header + [""] * (width - len(header)), body, head, labels, row_numbers)


def _is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def _header_place(lines: list[str], separator: str, comments: int) -> int:
    """The first line that is about as full as the rows. Titles above it fill a cell or two, starting with the first."""
    filled = [sum(map(bool, map(str.strip, split(line, separator)))) for line in lines]
    usual = float(np.median(filled[comments:][-20:] or [0]))
    width = Counter(width_of(line, separator) for line in lines[comments:] or lines).most_common(1)[0][0]
    wide = (i for i in range(comments, len(lines)) if width_of(lines[i], separator) >= width - 1)
    named = (i for i in wide if filled[i] > max(1, usual / 2) or width == 2 and not split(lines[i], separator)[0])
    place = next(named, min(comments, len(lines) - 1))
    above, here, below, further = (
        _numbers(fields(lines[i], separator)) if 0 <= i < len(lines) else 0 for i in range(place - 1, place + 3)
    )
    fits = place == comments > 0 and filled[place - 1] == width == width_of(lines[place - 1], separator)
    if fits and (here > above == 0 if lines[place - 1].startswith("# ") else here > 0 or above == 0):
        return place - 1  # a header such as "#OTU ID"
    if below == 0 and further > 0 and filled[place + 1] > filled[place]:
        # This line is a title with commas, or names groups of columns, unless the next is a sample with gaps.
        return place + (not any(NO_NUMBER.fullmatch(cell) for cell in fields(lines[place + 1], separator)))
    return place


def _numbers(cells: list[str]) -> int:
    return int(np.isfinite([number_of(cell) for cell in cells]).sum())


def _body(
    header: str, rows: list[str], numbers: list[int], separator: str, ended: bool, skipped: list[str], notes: list[Note]
) -> tuple[list[str], list[int], int]:
    """The lines of data under the header, their numbers, and the number of fields in the longest."""
    widths = widths_of(rows, separator)
    named = width_of(header, separator)
    usual = Counter(widths).most_common(1)[0][0] if rows else named
    width = named + 1 if usual == named + 1 else named
    while len(rows) > 1 and _is_footer(rows[-1], rows[-2], separator, width):
        skipped.append(rows.pop())
        ended = True
    # Files joined end to end repeat their header. Only words above numbers cannot be a sample.
    joined = rows and _numbers(fields(header, separator)) == 0 < _numbers(fields(rows[0], separator))
    joined = joined and not any(NO_NUMBER.fullmatch(cell) for cell in fields(header, separator))
    body, kept, short = [], [], []
    for number, line, count in zip(numbers, rows, widths, strict=False):
        if (line == header and joined) or line[0] == "#" and (count != width or line.startswith("# ")):
            skipped.append(line)
        elif count <= width:
            body.append(line)
            kept.append(number)
            if count < width:
                short.append(number)
        elif width_of(trimmed := line.rstrip(separator + " "), separator) <= width:
            body.append(trimmed)
            kept.append(number)
        else:
            raise InputError(
                f"Line {number} has {count} fields where the header has {named}. "
                "Put quotes around cells that hold the separator, or remove the extra fields."
            )
    if short and short[-1] == numbers[len(rows) - 1] and (len(short) == 1 or not ended and len(short) < 3):
        raise InputError(
            f"The last line, {short[-1]}, has {widths[len(rows) - 1]} of {width} fields, so the file looks truncated. "
            "Copy it again, or remove that line."
        )
    if short:
        fact = f"Some lines end early ({listed(short)}); their last cells count as missing."
        notes.append(Note("short_lines", fact, (), Level.FINDING if len(short) > len(body) / 10 else Level.ROUTINE))
    return body, kept, width


def _is_footer(line: str, above: str, separator: str, width: int) -> bool:
    """A line of totals, or a remark in the first cell."""
    first, *rest = fields(line, separator)
    if _TOTAL.fullmatch(first) and _numbers(rest) == sum(map(bool, rest)):
        return first != fields(above, separator)[0]
    remark = " " in first or first.startswith(("#", "!", "-", "*", "`"))
    return width > 2 and remark and _numbers([first]) == 0 and sum(map(bool, rest)) <= (width > 4 and len(rest) == 1)


def _header_rows(header: list[str], head: list[list[str]]) -> int:
    """How many lines under the header, three at most, are not samples.

    Such a line has words or dashes where the rest have numbers, or says the names again as Qualtrics does.
    """
    if ids := [count for count, row in enumerate(head[:3], 1) if row[0].startswith(_QUALTRICS_IDS)]:
        return ids[0]
    columns = zip(*(row[:100] for row in head[3:23]), strict=False)
    numeric = [i for i, cells in enumerate(columns) if _numbers(list(cells)) > max(1, 0.7 * len(cells))]
    count = 0
    for row in head[:3]:
        cells = [row[i] for i in numeric if i < len(row)]
        words = sum(bool(cell) and not NO_NUMBER.fullmatch(cell) for cell in cells)
        rule = any(cells) and not "".join(row).strip("-–—:=")
        # A line of units has nothing above the rows' names, and may have dashes for most columns.
        nameless = words and not row[0] and all(other[0] for other in head[3:23])
        wordy = not _numbers(cells) and (nameless or words >= max(2, len(cells) / 2))
        if not (rule or wordy or _restates(row, header)):
            break
        count += 1
    return count


def _restates(row: list[str], header: list[str]) -> bool:
    """Whether a line has several names in another spelling, such as Start Date under StartDate."""
    pairs = zip(row, header, strict=False)
    return sum(" " in cell and cell.replace(" ", "").lower() == name.lower() for cell, name in pairs) > 1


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
