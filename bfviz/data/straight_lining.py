"""People who give one answer to every question. They agree with themselves throughout, which links all the items."""

from collections import defaultdict

import numpy as np

from bfviz.data.coding import MOST_DISCRETE
from bfviz.data.columns import Columns, distinct_values
from bfviz.data.covariates import residuals
from bfviz.io.dataset import counted, listed
from bfviz.notes import Level, Note

_LEAST_QUESTIONS = 6
_STEPS = range(4, MOST_DISCRETE + 2)  # of a scale
_LEAST_ROWS = 5
_EXCESS = 2  # Among honest people, one answer throughout is not this much commoner than all answers but one.
_TIGHT = 0.45  # Where the items correlate more than this anyway, many honestly give one answer throughout.
_SAMPLED_QUESTIONS = 100


def drop_straight_liners(table: Columns, places: list[int], notes: list[Note]) -> bool:
    """Drop the rows with one answer throughout, if they are too many to be honest and enough to make edges."""
    questions = _longest_battery(table, places)
    if len(questions) < _LEAST_QUESTIONS:
        return False
    answers = table.values[questions]
    straight = _straight(answers)
    if not _LEAST_ROWS <= straight.sum() < table.rows / 2 or not _make_edges(answers[:_SAMPLED_QUESTIONS], straight):
        return False
    names = table.named(questions)
    fact = (
        f"Dropped {counted(int(straight.sum()), 'row')} with one and the same answer to {listed(names)}, "
        "as that links them all."
    )
    notes.append(Note("straight_lining", fact, names, Level.FINDING, "To keep every row", {"outliers": "keep"}))
    table.keep_rows(~straight)
    return True


def _longest_battery(table: Columns, places: list[int]) -> list[int]:
    """The most columns that share a scale."""
    by_ends = defaultdict(list)
    for i in places:
        if i not in table.unordered and len(steps := distinct_values(table.values[i])) in _STEPS:
            by_ends[steps[0], steps[-1]].append(i)
    return max(by_ends.values(), key=len, default=[])


def _straight(answers: np.ndarray) -> np.ndarray:
    """A mask of the rows that repeat an answer which few people give nearly, but not quite, throughout."""
    steps, answered = distinct_values(answers), (~np.isnan(answers)).sum(axis=0)
    given = np.array([(answers == step).sum(axis=0) for step in steps])
    always, nearly = ((given == answered - others) & (answered >= _LEAST_QUESTIONS) for others in (0, 1))
    suspect = always.sum(axis=1) > _EXCESS * nearly.sum(axis=1)
    # Many honestly have no symptom at all, or are content with everything: the end where the answers pile up.
    usual = np.argmax(given[:, ~always.any(axis=0)].sum(axis=1))
    suspect[usual] &= 0 < usual < len(steps) - 1
    # The lowest answer alone may be "never", from those to whom the questions do not apply.
    return always[suspect].any(axis=0) & (always[1:][suspect[1:]].sum() >= _LEAST_ROWS)


def _make_edges(answers: np.ndarray, straight: np.ndarray) -> bool:
    """Whether these rows move a typical correlation by half a standard error, and it is low without them."""
    with np.errstate(invalid="ignore", divide="ignore"):
        before, after = (np.corrcoef(residuals(each, answers[:0])) for each in (answers, answers[:, ~straight]))
    before, after = (np.nan_to_num(each[np.triu_indices(len(answers), 1)]) for each in (before, after))
    return bool(np.median(np.abs(before - after)) > 0.5 / np.sqrt(len(straight)) and np.median(np.abs(after)) < _TIGHT)
