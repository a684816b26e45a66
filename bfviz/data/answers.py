"""What a survey's answers mean: which stand for no answer, and which have an order.

As values, codes for no answer would link the questions that people skip together.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from bfviz.data import codes, scales
from bfviz.data.coding import RARE
from bfviz.data.columns import Columns, distinct_values, matching_codes, whole, word_key
from bfviz.data.scale_ends import doubtful_zeros, end_codes
from bfviz.data.wordings import NO_ANSWER, NO_OPINION
from bfviz.io.cleaning import number_of, text_of
from bfviz.io.dataset import listed
from bfviz.io.limits import MAX_LEVELS
from bfviz.notes import Level, Note

Cells = Sequence[str | float]

_NOMINAL_NAME = re.compile(
    r"city|(?:[a-z]+[ _.-]?)??(?:country|cntry|nationality|region|province|county|district|batch|plate|ethnicity"
    r"|ethnic[ _.-]?group|religion|marital(?:[ _.-]?status)?|occupation|industry|species|diagnosis|department)"
    r"(?:[ _.-]?(?:code|id|no|num|of[ _.-]\w+))?"
    r"|(?:[a-z]+[ _.-])?(?:site|cent(?:re|er)|hospital|clinic|cluster|race|brand|type)"
    r"(?:[ _.-]?(?:code|id|no|num))?",
    re.I,
)
_MOST_STRAYS = 3  # words beside the numbers of one scale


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


def blank_guessed(table: Columns, places: Collection[int], orders: Mapping[int, Cells], notes: list[Note]) -> None:
    """Make missing the words and codes that stand for no answer, unless they have a place in the stated `orders`."""
    found: dict[int, list[str | float]] = {}

    def take(guesses: Mapping[int, Cells]) -> None:
        for i, guessed in guesses.items():
            placed = {word_key(text_of(cell)) for cell in orders.get(i, ())}
            if cells := [cell for cell in guessed if word_key(text_of(cell)) not in placed]:
                blank(table, i, cells)
                found.setdefault(i, []).extend(cells)

    take({i: _no_answer_words(table, i) for i in places if i in table.labels})
    unordered = [i for i in places if i in table.unordered and i in table.labels]
    take(codes.in_several({i: _words_off_the_scale(table, i) for i in unordered}, 2))
    numbers = [i for i in places if i not in table.labels]  # Without their words, more columns hold numbers.
    labelled = {i: table.declared[i].value_labels for i in numbers if i in table.declared}
    take({i: _labelled_as_no_answer(table.values[i], labels) for i, labels in labelled.items()})
    numbers = [i for i in numbers if i not in labelled or not table.declared[i].missing]
    for rule in (codes.usual_codes, codes.shared_codes, codes.touching_codes, end_codes):
        guesses = rule(table, numbers)
        take({i: [code for code in guesses[i] if code not in labelled.get(i, ())] for i in guesses})
    if found:
        names = table.named(sorted(found))
        shown = listed(dict.fromkeys(text_of(cell) for cells in found.values() for cell in cells))
        undo: dict[str, Any] = {"missing_codes": dict.fromkeys(names if len(names) <= 3 else ["*"], [])}
        fact = f"Took {shown} to mean no answer in {listed(names)}."
        fact += ' A 0 for "I do not have this" can look the same.' * any(0 in cells for cells in found.values())
        notes.append(Note("no_answer", fact, names, Level.FINDING, "To count them as answers", undo))
    if names := table.named(doubtful_zeros(table, numbers)):
        fact = (
            f"The same people give 0 in {listed(names)}, as if they had skipped those questions. It was counted as an "
            "answer, which links them."
        )
        codes_meant = {"missing_codes": dict.fromkeys(names, [0])}
        notes.append(Note("possible_code", fact, names, Level.FINDING, "If it means no answer", codes_meant))


def _labelled_as_no_answer(values: np.ndarray, labels: Mapping[float, str]) -> list[float]:
    return [code for code, label in labels.items() if NO_ANSWER.fullmatch(word_key(label)) and code in values]


def _no_answer_words(table: Columns, i: int) -> list[str]:
    labels = table.labels[i]
    if len(labels) > MAX_LEVELS:
        return []
    keys = {label: word_key(label) or label for label in labels}
    answers = [label for label in labels if not NO_ANSWER.fullmatch(keys[label])]
    worded = [label for label in answers if number_of(label) not in codes.FAR_CODES]
    if not any(label[0].isdigit() for label in worded):  # A lone -99 among words is a code too.
        answers = worded
    opinions = [label for label in answers if not NO_OPINION.fullmatch(keys[label])]
    if i in table.unordered and opinions != answers and not scales.order_of([keys[label] for label in answers]):
        is_scale = scales.order_of([keys[label] for label in opinions]) or all(map(str.isdecimal, opinions))
        answers = opinions if is_scale else answers
    # "Unknown" beside one other level is half of a variable.
    return [label for label in labels if label not in answers] if len(answers) > 1 else []


def _words_off_the_scale(table: Columns, i: int) -> list[str]:
    """Words in any language beside numbers that count up from 0 or 1, or one word beside a scale that is whole."""
    labels = table.labels[i]
    if len(labels) > scales.MOST_LEVELS or table.kind(i) in ("nominal", "text", "options"):
        return []
    steps = sorted(int(label) for label in labels if label.isdecimal())
    words = [label for label in labels if not label.isdecimal()]
    if len(steps) > 1:
        counting = steps[0] <= 1 and steps[-1] - steps[0] < len(steps)
        end_points = len(words) > 1 and (steps[0], steps[-1]) == (1, 9)  # of a scale from 0 to 10
        strays = len(words) <= min(_MOST_STRAYS, len(steps) - 1) and not re.search(r"\d", "".join(words))
        return words if counting and strays and not end_points else []
    keys = {label: word_key(label) for label in labels}
    return [label for label in labels if scales.is_whole_scale([keys[other] for other in labels if other != label])][:1]


def names_categories(name: str) -> bool:
    """Whether a column of this name holds the names of categories, such as countries, even if they are numbers."""
    return bool(_NOMINAL_NAME.fullmatch(name))


def mark_nominal(table: Columns, places: list[int], notes: list[Note]) -> None:
    """Take away the order of numbers that only name categories, as in a column called country."""
    named = [i for i in places if names_categories(table.names[i])]
    found = []
    for i in (i for i in named if i not in table.unordered and table.kind(i) not in ("number", "ordinal")):
        values = distinct_values(table.values[i])
        if whole(values) and 2 < len(values) <= min(MAX_LEVELS, table.rows / RARE):
            found.append(i)
    make_nominal(table, found, notes)


def make_nominal(table: Columns, found: list[int], notes: list[Note]) -> None:
    """Take the numbers in these columns as names."""
    if found:
        table.unordered.update(found)
        names = table.named(found)
        fact = f"The numbers in {listed(names)} were taken as names of categories, with no order."
        undo = {"columns": dict.fromkeys(names, "ordered")}
        notes.append(Note("nominal", fact, names, Level.ROUTINE, "To keep their order", undo))
