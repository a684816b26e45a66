"""Answers to "tick all that apply": as a list in one cell, or as a column for each box."""

import re

import numpy as np

from bfviz.data.columns import Columns, word_key

_SEPARATOR = re.compile(r" ?[;,|] ?|(?<=\d) (?=\d)")
_ANY_SEPARATOR = re.compile(rf"{_SEPARATOR.pattern}| ?[/+] ?")  # These more often stand inside one option.
_MOST_OPTIONS = 50
_LEAST_UNTICKED = 0.1  # A constant column with fewer gaps is just that.
_LEAST_ROWS = 20


def options_in(labels: list[str], stated: bool) -> list[str]:
    """The options that these labels list. Unless `stated` to be lists, they must vary in length and outnumber them."""
    separator = next((each for each in (_SEPARATOR, _ANY_SEPARATOR) if any(map(each.search, labels[:1000]))), None)
    if separator is None:
        return []
    holders: dict[str, set[int]] = {}
    spelling: dict[str, str] = {}
    lengths = set()
    for place, label in enumerate(labels):
        parts = _parts(label, separator)
        lengths.add(len(parts))
        for part in parts:
            holders.setdefault(word_key(part), set()).add(place)
            spelling.setdefault(word_key(part), part)
        if len(holders) > 4 * _MOST_OPTIONS:
            return []
    options: dict[frozenset[int], list[str]] = {}  # Parts that always come together are one option with a comma in it.
    for key, held in holders.items():
        options.setdefault(frozenset(held), []).append(spelling[key])
    recurring = sum(len(held) > 1 for held in options)
    are_lists = stated or len(lengths) > 1 and len(options) < min(len(labels), 2 * recurring)
    if not are_lists or len(options) > _MOST_OPTIONS:
        return []
    return sorted(", ".join(parts) for parts in options.values())


def ticked(table: Columns, i: int, option: str) -> np.ndarray:
    """Whether each of a column's lists has this option, with NaN for an empty cell."""
    wanted = set(map(word_key, _parts(option, _ANY_SEPARATOR)))
    texts, codes = table.as_text(i)
    return np.array([*(wanted <= set(map(word_key, _parts(text, _ANY_SEPARATOR))) for text in texts), np.nan])[codes]


def blanks_are_empty_lists(ticks: np.ndarray) -> bool:
    """Whether no more cells are empty than would tick nothing by chance. To leave them out would link the options."""
    blank = np.isnan(ticks[0])
    shares, nothing = ticks[:, ~blank].mean(axis=1), 0.0
    for _ in range(20):  # The shares are of those who ticked something, so the chance of nothing is a fixed point.
        nothing = np.prod(1 - shares * (1 - nothing))
    expected = np.sum(~blank) * nothing / (1 - nothing)
    return bool(blank.sum() <= 1.5 * expected + 3 * np.sqrt(expected))


def boxes(table: Columns, places: list[int]) -> list[int]:
    """Neighbouring columns that each hold one mark or nothing, in different rows."""
    lowest, highest = np.fmin.reduce(table.values, axis=1), np.fmax.reduce(table.values, axis=1)
    marked = [i for i in places if lowest[i] == highest[i] and np.isnan(table.values[i]).mean() > _LEAST_UNTICKED]
    marked = [i for i in marked if len(table.labels.get(i, ())) == 1 or i not in table.labels and lowest[i] > 0]
    runs = np.split(np.array(marked, int), np.flatnonzero(np.diff(marked) > 1) + 1)
    varied = (run for run in runs if len({np.isnan(table.values[i]).tobytes() for i in run}) >= 3)
    return [i for run in varied for i in run.tolist()] if table.rows >= _LEAST_ROWS else []


def _parts(text: str, separator: re.Pattern[str]) -> list[str]:
    """The items of a list, also if it is written as in a program: ["a", "b"]."""
    if text[:1] + text[-1:] in ("[]", "{}"):
        return [item for part in separator.split(text[1:-1]) if (item := part.strip("'\""))]
    return [part for part in separator.split(text) if part]
