"""What a comma or a point in a number is: a decimal mark, a separator of thousands, or part of a list such as 1,4.

A cell such as 3.25 or 0,125 shows its own mark. One such as 1,250 follows its column, and failing that its file.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bfviz.io.dataset import listed
from bfviz.notes import Level, Note

_DIGITS = re.compile(r"[^\w.,]*([\d.,]*\d)(?:[eE][-+]?\d+)?[^\w.,]*")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")
_GROUPED_BY_POINTS = re.compile(r"-?[1-9]\d{0,2}(\.\d{3})+(\.\d{3}|,\d+)")  # beyond doubt
_LIST = re.compile(r"[1-9]\d?(, ?[1-9]\d?)+")
_OTHER = {".": ",", ",": "."}
SURE_LISTS = 3  # Fewer distinct pairs than this could fit the pattern of lists by chance.


class Decimal(NamedTuple):
    """A file's decimal mark."""

    mark: str = "."
    stated: bool = False  # by the user, so that nothing in the cells overrules it


def decimal_of(names: Sequence[str], columns: Sequence[Sequence[str]], separator: str, notes: list[Note]) -> Decimal:
    """The mark that a file's first cells point to. Where they leave a column in doubt, a note says so."""
    if not any("," in cell for cells in columns for cell in cells) and (
        separator == "," or any(_sign(cell) == "." for cells in columns for cell in cells)
    ):
        return Decimal()
    signs = [Counter(map(_sign, cells)) if not are_lists(cells, Decimal()) else Counter() for cells in columns]
    total = sum(signs, Counter())
    commas = total[","] + total["?,"] * (separator == ";")
    # Other columns' commas make thousands of 3.125 only if they are many, in the semicolon files that Europe writes.
    european = commas > total["."] and (not total["?."] or separator == ";" and commas > total["?."] / 2)
    grouped = sum(bool(_GROUPED_BY_POINTS.fullmatch(cell)) for cells in columns for cell in cells)
    european |= not total["."] and grouped > max(1, total["?."] / 2)
    # Whole numbers such as 977 beside 1.783, in a file that never shows a decimal point, are of the same size.
    dotted = (cell for own, cells in zip(signs, columns, strict=True) if own["?."] for cell in cells)
    hundreds = sum(len(cell) == 3 and cell.isdecimal() for cell in dotted)
    mark = "," if european or hundreds > 1 and not total["."] and separator != "," else "."
    if european:
        notes.append(Note("decimal_commas", "Numbers are read with a decimal comma, and points between thousands."))
    for symbol, word in ((".", "point"), (",", "comma")):
        doubtful = [
            name for name, own in zip(names, signs, strict=True) if own[f"?{symbol}"] and not own["."] + own[","]
        ]
        if doubtful and (total[_OTHER[mark]] > total[mark] or symbol != mark and not total["."]):
            role = "is the decimal mark" if symbol == mark else "separates thousands"
            fact = f"In {listed(doubtful)}, numbers like 1{symbol}250 can be read two ways. The {word} {role} here."
            level = Level.ROUTINE if symbol == separator else Level.FINDING
            notes.append(
                Note("decimal_mark", fact, doubtful, level, "To read them the other way", {"decimal": _OTHER[mark]})
            )
    return Decimal(mark)


def marks_of(texts: Sequence[str], decimal: Decimal) -> list[str]:
    """The decimal mark by which to read each of a column's distinct cells."""
    if decimal.stated or decimal.mark == "." and not any("," in text or text.count(".") > 1 for text in texts):
        return [decimal.mark] * len(texts)
    signs = [_sign(text) for text in texts]
    shown = {".", ","}.intersection(signs)
    column = shown.pop() if len(shown) == 1 else decimal.mark
    # A comma among 3.125 and 2.875 may be a slip, so it takes more to make thousands of a point.
    thousands = decimal.mark == "," or any(map(_GROUPED_BY_POINTS.fullmatch, texts))
    doubtful = {"?,": column, "?.": column if thousands else "."}
    return [doubtful.get(sign, sign or ".") for sign in signs]


def are_lists(texts: Iterable[str], decimal: Decimal) -> bool:
    """Whether a column's cells such as 1,4 list the numbers of ticked options."""
    texts = {text for text in texts if text[:1].isdigit()}
    lists = [[int(part) for part in text.split(",")] for text in texts if "," in text and _LIST.fullmatch(text)]
    alone = {int(text) for text in texts if text.isdecimal() and len(text) < 3}
    if not lists or len(lists) + len(alone) < len(texts):
        return False
    if max(map(len, lists)) > 2 or decimal == Decimal(".", True):
        return True
    halves = all(second == 5 for _, second in lists)
    if decimal.stated or halves or any(first == second for first, second in lists):
        return False
    options = {option for pair in lists for option in pair}
    ascending = all(first < second for first, second in lists)
    familiar = len(options & alone) >= len(options) / (2 if ascending else 1)
    return familiar and (decimal.mark == "." or len(lists) >= SURE_LISTS)


def _sign(text: str) -> str:
    """The decimal mark that a number shows, "?," or "?." if its one mark could also separate thousands, or ""."""
    if not (match := _DIGITS.fullmatch(text.replace(" ", "").replace("'", ""))) or not (
        marks := re.sub(r"\d", "", match[1])
    ):
        return ""
    if _THOUSANDS.fullmatch(match[1]) and match[1] in text:
        return f"?{marks}" if len(marks) == 1 else _OTHER[marks[0]]
    return marks[-1] if marks.count(marks[-1]) == 1 else ""
