"""What a survey's answers mean: which stand for no answer, and which have an order.

As values, codes for no answer would link the questions that people skip together.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from bfviz.data import scales
from bfviz.data.coding import RARE
from bfviz.data.columns import Columns, distinct_values, matching_codes, whole, word_key
from bfviz.io.cleaning import number_of, text_of
from bfviz.io.dataset import listed
from bfviz.io.limits import MAX_LEVELS
from bfviz.notes import Level, Note

Cells = Sequence[str | float]

_LONG = [int(stem + last) for stem in ("9", "99", "999", "9999") for last in "789"] + [77, 88, 777, 888, 7777, 8888]
_FAR_CODES = np.array([*_LONG, -7, -8, -9, *(-code for code in _LONG)], float)
_CODES = np.array([*_FAR_CODES, 7, 8, 9, *range(-6, 0)], float)
_FAR = 5  # A code is this many times the size of any real value, unless the real values are the steps of a scale.
_BEYOND_SCALE = 1.25  # A 9 is apart from a scale that ends at 7, and a 99 is not from counts that reach 95.
_COMMON_SHARE = 0.005  # A rarer 9 may be the tail of a count.

_NUMBERING = r"(?:[(\[]?-?\d+[-=:.)\]– ]+)?"
_NO_ANSWER = re.compile(
    _NUMBERING + r"[(\[]?(?:\?+|\.[a-z]?|dk(?:/\w+)?|n/?a|missing|unknown|skipped|no (?:answer|response|data)"
    r"|(?:i )?(?:do not|don['’]?t) know(?: ?/.*| or .*)?|refus(?:ed|al)(?: to answer)?"
    r"|declined? to (?:answer|state|say)"
    r"|(?:i )?(?:would )?(?:prefer|rather) not(?: to)? (?:say|answer|disclose|respond)|does not apply"
    r"|not (?:applicable|answered|asked|available|known|stated|reported|recorded))[)\]]?(?: \(-?\d+\))?"
)
# These are no answer only beside a scale that has no place for them.
_NO_OPINION = re.compile(_NUMBERING + r"(?:not sure|unsure|undecided|no opinion|can(?:not|['’]t) (?:say|choose))")
_NOMINAL_NAME = re.compile(
    r"(?:(?:birth|home|study)[ _.-]?)?(?:country|cntry|nationality|region|province|county|city|district|site"
    r"|cent(?:re|er)|hospital|batch|plate|cluster|race|ethnicity|ethnic[ _.-]?group|religion|marital(?:[ _.-]?status)?"
    r"|occupation|industry|species|cell[ _.-]?type)(?:[ _.-]?(?:code|id|no|num))?",
    re.I,
)


def blank(table: Columns, i: int, cells: Cells) -> None:
    """Make these values of a column missing. If that leaves text that is all numbers, the column holds numbers."""
    if i not in table.labels:
        numbers = [number for cell in cells if np.isfinite(number := number_of(text_of(cell)))]
        table.values[i, np.isin(table.values[i], numbers)] = np.nan
    elif gone := {code for cell in cells for code in matching_codes(table.labels[i], cell)}:
        table.keep_levels(i, [code for code in range(len(table.labels[i])) if code not in gone])
        table.order_by_wording(i)
        if table.kind(i) not in ("ordinal", "nominal", "text") and all(
            re.fullmatch(r"-?\d+(\.\d+)?", label) for label in table.labels[i]
        ):
            table.values[i] = np.array([*table.labels[i], np.nan], float)[table.codes(i)]
            del table.labels[i]
            table.unordered.discard(i)
    table.unanswered.setdefault(i, []).extend(cells)


def blank_guessed(table: Columns, places: Collection[int], orders: Mapping[int, Cells], notes: list[str]) -> None:
    """Make missing the words and codes that stand for no answer, unless they have a place in the stated `orders`."""
    found: dict[int, list[str | float]] = {}

    def take(guesses: Mapping[int, Cells]) -> None:
        for i, guessed in guesses.items():
            placed = {word_key(text_of(cell)) for cell in orders.get(i, ())}
            if cells := [cell for cell in guessed if word_key(text_of(cell)) not in placed]:
                blank(table, i, cells)
                found.setdefault(i, []).extend(cells)

    take({i: _no_answer_words(table, i) for i in places if i in table.labels})
    numbers = [i for i in places if i not in table.labels]  # Without their words, more columns hold numbers.
    labelled = {i: table.declared[i].value_labels for i in numbers if i in table.declared}
    take({i: _labelled_as_no_answer(table.values[i], labels) for i, labels in labelled.items()})
    guesses = _no_answer_codes(table, [i for i in numbers if i not in labelled or not table.declared[i].missing])
    take({i: [code for code in codes if code not in labelled.get(i, ())] for i, codes in guesses.items()})
    if found:
        names = table.named(sorted(found))
        shown = listed(dict.fromkeys(text_of(cell) for cells in found.values() for cell in cells))
        undo = {"missing_codes": dict.fromkeys(names if len(names) <= 3 else ["*"], [])}
        fact = f"Took {shown} to mean no answer in {listed(names)}."
        notes.append(Note("no_answer", fact, names, Level.FINDING, "To count them as answers", undo))


def _labelled_as_no_answer(values: np.ndarray, labels: Mapping[float, str]) -> list[float]:
    return [code for code, label in labels.items() if _NO_ANSWER.fullmatch(word_key(label)) and code in values]


def _no_answer_words(table: Columns, i: int) -> list[str]:
    labels = table.labels[i]
    if len(labels) > MAX_LEVELS:
        return []
    keys = {label: word_key(label) or label for label in labels}
    answers = [label for label in labels if not _NO_ANSWER.fullmatch(keys[label])]
    worded = [label for label in answers if number_of(label) not in _FAR_CODES]
    if not any(label[0].isdigit() for label in worded):  # A lone -99 among words is a code too.
        answers = worded
    opinions = [label for label in answers if not _NO_OPINION.fullmatch(keys[label])]
    if i in table.unordered and opinions != answers and not scales.order_of([keys[label] for label in answers]):
        is_scale = scales.order_of([keys[label] for label in opinions]) or all(map(str.isdecimal, opinions))
        answers = opinions if is_scale else answers
    # "Unknown" beside one other level is half of a variable.
    return [label for label in labels if label not in answers] if len(answers) > 1 else []


def _no_answer_codes(table: Columns, places: list[int]) -> dict[int, list[float]]:
    """The numbers that recur apart from the rest of a column, and the same numbers in columns on the same scale."""
    if not places:
        return {}
    ends = np.fmin.reduce(table.values, axis=1), np.fmax.reduce(table.values, axis=1)
    suspects = np.isin(ends, _CODES).any(axis=0)
    found: dict[int, list[float]] = {}
    doubtful: dict[int, tuple[float, np.ndarray]] = {}  # the top of a column's scale, and what lies apart from it
    support: dict[float, float] = defaultdict(float)  # how sure it is that scales with this top have codes
    from_minus_one = []
    for i in (i for i in places if suspects[i]):
        values, counts = np.unique(table.values[i][~np.isnan(table.values[i])], return_counts=True)
        far, apart = _far_from_the_rest(values), _apart_from_the_scale(values)
        if counts[far].sum() >= RARE:
            found[i] = values[far].tolist()
        if apart.any():
            doubtful[i] = values[~apart][-1], values[apart]
            if i in found or counts[apart].sum() >= max(RARE, _COMMON_SHARE * counts.sum()):
                # A 7 or an 8 with no 9 beside it has to be seen in two columns.
                support[values[~apart][-1]] += 0.5 if np.isin(values[apart], (7, 8)).all() else 1
        if values[0] == -1 and counts[0] >= RARE and values[-1] >= 3 and whole(values):
            from_minus_one.append(i)
    for i, (top, codes) in doubtful.items():
        if support[top] >= 1:
            found[i] = sorted({*found.get(i, ()), *codes.tolist()})
    # In one column, -1 beside 0 may be a real value. Several scales that start there, and none lower, use it as a code.
    if len(from_minus_one) > 1 and not np.isin(ends[0][[i for i in places if i not in found]], (-2, -3)).any():
        found |= {i: sorted({-1.0, *found.get(i, ())}) for i in from_minus_one}
    return found


def _far_from_the_rest(values: np.ndarray) -> np.ndarray:
    """Which of a column's distinct values are codes such as 999 or -9, beside real values of any kind."""
    suspect = np.isin(values, _FAR_CODES)
    real = values[~suspect]
    if len(real) < 2:
        return np.zeros(len(values), bool)
    return suspect & ((np.abs(values) > _FAR * np.abs(real).max()) | (values < 0) & (real.min() >= 0))


def _apart_from_the_scale(values: np.ndarray) -> np.ndarray:
    """Which of a column's distinct values are codes such as -1 or 9, with a gap between them and the real ones."""
    negative, real = values < 0, values[values >= 0]
    apart = np.zeros(len(values), bool)
    if len(real) < 2:
        return apart
    if real[0] in (0, 1):
        steps = int(np.sum(real == real[0] + np.arange(len(real))))
        top, beyond = real[steps - 1], real[steps:]
        is_apart = len(beyond) and beyond[0] > max(top + 1, _BEYOND_SCALE * top) and np.isin(beyond, _CODES).all()
        if steps > 1 and is_apart and (beyond[-1] >= 9 or beyond[0] > top + 2):
            apart, real = values > top, real[:steps]
    balanced = real[-1] <= -values[0] <= 2 * real[-1] and -real[0] in values  # as in -2, -1, 1, 2
    below_a_gap = not np.isin(values[negative] + 1, real).any() or not whole(real)
    if np.isin(values[negative], _CODES).all() and below_a_gap and not balanced:
        apart |= negative
    return apart


def mark_nominal(table: Columns, places: list[int], notes: list[str]) -> None:
    """Take away the order of numbers that only name categories, as in a column called country."""
    named = [i for i in places if _NOMINAL_NAME.fullmatch(table.names[i])]
    found = []
    for i in (i for i in named if i not in table.unordered and table.kind(i) not in ("number", "ordinal")):
        values = distinct_values(table.values[i])
        if whole(values) and 2 < len(values) <= min(MAX_LEVELS, table.rows / RARE):
            found.append(i)
    if found:
        table.unordered.update(found)
        names = table.named(found)
        fact = f"The numbers in {listed(names)} were taken as names of categories, with no order."
        undo = {"columns": dict.fromkeys(names, "ordered")}
        notes.append(Note("nominal", fact, names, Level.ROUTINE, "To keep their order", undo))
