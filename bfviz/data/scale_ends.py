"""A code that touches its scale, such as 0 or 6 beside 1 to 5, told by how people answer the related questions.

Those who give the real end of a scale lie further out in related questions than those who give the step before it.
Those who give a code are like anyone, and often give it to many questions.
"""

import re
from collections import defaultdict

import numpy as np
import pandas as pd

from bfviz.data.columns import Columns, distinct_values, whole
from bfviz.data.skipping import EXTREME, given_together, means_absent, only_together

_STEPS = range(3, 13)  # of a scale with its code
_STEPS_FOR_ORDER = 5
_LEAST_COLUMNS, _LEAST_ROWS, _ROWS_FOR_ORDER = 3, 100, 200
_MOST_SHARE = 0.3  # of the answers. A commoner end, such as "never", says too much to be lost.
_RELATED = 0.15  # the least correlation between two questions
_STANDARD_ERRORS = 3.5
_FALLS_BACK = 0.5  # of the way from the step before it to the mean
_LEANS = 0.1  # of the way from the mean to the step before it
_AGREEING = 0.75  # of the columns
_SELDOM = 0.15  # of the answers
_SAMPLED_COLUMNS, _SAMPLED_ROWS = 100, 5000


def end_codes(table: Columns, places: list[int]) -> dict[int, list[float]]:
    """The 0 or the highest value of three or more columns on one scale, if it breaks that scale's order."""
    sample, found = _sample(table), defaultdict(list)
    for (low, high), battery in _batteries(table, places).items():
        some = battery[:: 1 + (len(battery) - 1) // _SAMPLED_COLUMNS]
        for end, before in [(high, high - 1), (0.0, 1.0)] if low == 0 else [(high, high - 1)]:
            coded, honest = _verdicts(sample[some], end, before)
            if not coded.any() and (end != 0 or np.median(np.mean(sample[some] == 0, axis=1)) < _SELDOM):
                coded = given_together(sample[some], end)
            if not coded.any() and end != 0:
                coded = only_together(sample[some], end)
            if not coded.any() or end == 0 and means_absent(sample[np.compress(coded, some)]):
                continue
            sure, spared = np.compress(coded, some), np.compress(honest, some)
            stems, skipping = {_stem(table.names[i]) for i in sure}, (sample[sure] == end).sum(axis=0)
            for i in (i for i in battery if i not in spared):  # A question with no related ones follows its fellows.
                with np.errstate(invalid="ignore"):
                    together = np.corrcoef(sample[i] == end, skipping)[0, 1] * np.sqrt(len(skipping)) > _STANDARD_ERRORS
                if together or _stem(table.names[i]) in stems:
                    found[i].append(float(end))
    return found


def doubtful_zeros(table: Columns, places: list[int]) -> list[int]:
    """The columns whose 0 people use like a code, though it is too common for one or fills a whole page."""
    sample, found = _sample(table), []
    for battery in (each[:_SAMPLED_COLUMNS] for (low, _), each in _batteries(table, places).items() if low == 0):
        together = np.compress(given_together(sample[battery], 0) | only_together(sample[battery], 0), battery)
        if len(together) and not means_absent(sample[together]):
            found += together.tolist()
    return found


def _sample(table: Columns) -> np.ndarray:
    return table.values[:, :: -(-table.rows // _SAMPLED_ROWS)]


def _batteries(table: Columns, places: list[int]) -> dict[tuple[float, float], list[int]]:
    """The columns that share a short scale, by its lowest and highest values."""
    if not places or table.rows < _LEAST_ROWS:
        return {}
    sample, scales = _sample(table), defaultdict(list)
    lowest, highest = np.fmin.reduce(sample, axis=1), np.fmax.reduce(sample, axis=1)
    for i in places:
        steps = highest[i] - lowest[i] + 1
        short = lowest[i] in (0, 1) and steps in _STEPS and i not in table.unordered
        if short and whole(sample[i]) and len(distinct_values(sample[i])) == steps:
            scales[lowest[i], highest[i]].append(i)
    return {ends: battery for ends, battery in scales.items() if len(battery) >= _LEAST_COLUMNS}


def _stem(name: str) -> str:
    """What the names of the questions in one block share."""
    return re.sub(r"\d.*", "0", name)


def _verdicts(answers: np.ndarray, end: float, before: float) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the (p, n) columns in which the end is a code, and of those in which it is plainly an answer."""
    nothing = np.zeros(len(answers), bool)
    if answers.shape[1] < _ROWS_FOR_ORDER or len(distinct_values(answers)) < _STEPS_FOR_ORDER:
        return nothing, nothing
    # People who give one answer throughout would make unrelated questions seem related, but for the end.
    answers = answers[:, np.fmin.reduce(answers) < np.fmax.reduce(answers)]
    at_end = answers == end
    shares = at_end.sum(axis=1) / (~np.isnan(answers)).sum(axis=1).clip(1)
    if not 0 < np.median(shares) <= _MOST_SHARE:
        return nothing, nothing
    others = pd.DataFrame(np.where(at_end, np.nan, answers).T)
    scores = ((others - others.mean()) / others.std()).to_numpy().T
    seen, filled = ~np.isnan(scores), np.nan_to_num(scores)
    shared = (1.0 * seen @ seen.T).clip(1)
    links = filled @ filled.T / shared * (1 - np.eye(len(answers)))
    links[np.abs(links) < np.maximum(_RELATED, 4 / np.sqrt(shared))] = 0
    # Each answer is foretold from the related ones, in standard deviations toward the end.
    foretold, weights = np.sign(end - before) * links @ filled, links**2 @ seen
    levels = distinct_values(answers)[:: int(np.sign(end - before))]
    means, errors = np.stack([_mean(foretold, weights, answers == level) for level in levels], axis=1)
    telling = np.isfinite(errors[-2:]).all(axis=0)
    if telling.sum() < _LEAST_COLUMNS or len(levels) < _STEPS_FOR_ORDER:
        return nothing, nothing
    (inner, outer), outer_error = means[-2:], errors[-1]
    variance = np.where(telling, (errors[-2:] ** 2).sum(axis=0), 0)
    shares = np.divide(inner.clip(0), variance, out=np.zeros_like(inner), where=telling)
    falls = telling & (np.abs(outer) < _FALLS_BACK * inner)
    clear = shares @ (inner - outer) > _STANDARD_ERRORS * np.sqrt(shares**2 @ variance)
    clear &= abs(shares @ outer) < _FALLS_BACK * shares @ inner
    # "Never" may be another kind of answer than "seldom", and less extreme, but its people still lean toward that end.
    clear &= shares @ outer < _LEANS * shares @ inner + 2 * np.sqrt(shares[telling] ** 2 @ outer_error[telling] ** 2)
    # The other steps have to be in order, or these are names of categories.
    in_order = (np.diff(means[:-1], axis=0) > -2 * np.hypot(errors[:-2], errors[1:-1])).all(axis=0)
    fitting = in_order & (np.abs(outer) < _FALLS_BACK * inner + 2 * outer_error)
    extreme = (links**2 @ filled**2)[at_end].sum() > EXTREME * weights[at_end].sum()
    if not clear or extreme or fitting[telling].mean() < _AGREEING or falls.sum() < _LEAST_COLUMNS:
        return nothing, nothing
    return falls, (outer > inner) & (outer > _STANDARD_ERRORS * outer_error)


def _mean(foretold: np.ndarray, weights: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean foretold answer in these of its rows, and the standard error. That is infinite with no row."""
    total = (weights * rows).sum(axis=1)
    spread = (foretold**2).sum(axis=1) / weights.sum(axis=1).clip(1e-12)
    error = np.where(total > 0, np.sqrt(spread / total.clip(1e-12)), np.inf)
    return (foretold * rows).sum(axis=1) / total.clip(1e-12), error
