"""Scores that are computed from other columns. Given its total, every item of a scale looks linked to every other."""

import re

import numpy as np

from bfviz.data.coding import MOST_DISCRETE
from bfviz.data.columns import Columns, distinct_values
from bfviz.io.dataset import listed
from bfviz.notes import Level, Note

_TOTAL_NAME = re.compile(r"tot(al)?(?![a-z])|sum(?![a-z])|mean|avg|average|change|diff|delta|composite|overall", re.I)
_SCORE_NAME = re.compile(r"score|scale|index", re.I)
_MOST_COLUMNS = 2000  # A wider table is no questionnaire.
_ROWS = 1500  # An exact relation shows in any rows, so no more than this are looked at.
_WINDOW = 300  # Columns are searched this many at a time, so that the cost grows only in step with them.
_SPARE_ROWS = 10  # With this many rows beyond two for each part, no fit is exact by chance.
_ROUNDING = 0.1  # of the total's spread: what a mean that is rounded to one decimal can be out by
_EXACT_SHARE = 0.95  # of the rows; the rest may have been added up wrongly
_COPY = 0.98  # A squared correlation above this makes a column a copy, and not a part.


def set_aside_totals(table: Columns, places: list[int], notes: list[str]) -> None:
    """Set aside those of these columns that are a sum, a mean or any exact weighting of several of the others."""
    ordered = [i for i in places if i not in table.unordered or len(table.labels.get(i, ())) == 2]
    values = table.values[:, :: -(-table.rows // _ROWS)]
    width = min(values.shape[1] // 2, _WINDOW)  # With the named scores, a window has a third more.
    if not 3 <= len(ordered) <= _MOST_COLUMNS or width < _SPARE_ROWS:
        return
    # Scores are often put at the end of the file, far from their items.
    named = [i for i in ordered if _TOTAL_NAME.search(table.names[i]) or _SCORE_NAME.search(table.names[i])]
    found: dict[int, list[int]] = {}
    for start in range(0, max(len(ordered) - width // 2, 1), width // 2):
        window = sorted({*ordered[start : start + width], *named[-(width // 3) :]} - found.keys())
        while total := _one_total(table, values, window):
            found[total[0]] = total[1]
            window.remove(total[0])
    for i, parts in sorted(found.items()):
        table.aside[i] = "computed from other columns"
        name, items = table.names[i], table.named(part for part in parts if part not in found) or table.named(parts)
        fact = f"Set aside {name}, which is computed from {listed(items)} and would link them all to each other."
        notes.append(Note("total", fact, [name], Level.FINDING, "To keep it", {"columns": {name: "keep"}}))


def _one_total(table: Columns, values: np.ndarray, window: list[int]) -> tuple[int, list[int]] | None:
    """A column of the window that the others determine, with its parts."""
    block = values[window]
    complete = ~np.isnan(block).any(axis=0)
    if complete.sum() >= 2 * len(window) + _SPARE_ROWS:
        block = block[:, complete]
    standard = _standardised(block)
    correlations = standard @ standard.T
    precision = np.linalg.inv(correlations + 1e-6 * np.eye(len(window)))
    inflation = precision.diagonal()
    # Of the columns in a sum, the total is the best explained by the others. Only a name can tell in a difference.
    freedom = block.shape[1] - len(window)
    explained = np.flatnonzero((inflation > 2 * block.shape[1] / freedom) & standard.any(axis=1))
    suspects = [j for j in explained if window[j] not in table.protected]
    suspects.sort(key=lambda j: (not _TOTAL_NAME.search(table.names[window[j]]), -inflation[j]))
    for j in suspects:
        partial = np.abs(precision[j]) / np.sqrt(inflation * inflation[j])
        related = (partial > min(3 / np.sqrt(freedom), 0.3)) & (correlations[j] ** 2 < _COPY)
        others = np.array(window)[related]
        if len(others) > 1 and (used := _exact_parts(values[window[j]], values[others])).sum() > 1:
            return window[j], others[used].tolist()
    return None


def _standardised(block: np.ndarray) -> np.ndarray:
    """Rows of mean 0 and length 1, with each missing cell at the mean. A constant row is all 0."""
    seen = ~np.isnan(block)
    block = np.where(seen, block, 0)
    block /= np.abs(block).max(axis=1, keepdims=True).clip(1e-300)
    block -= seen * block.sum(axis=1, keepdims=True) / seen.sum(axis=1, keepdims=True).clip(1)
    lengths = np.linalg.norm(block, axis=1, keepdims=True)
    return block / np.where(lengths > 1e-9, lengths, np.inf)


def _exact_parts(total: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Which of the others add up to the total, on the rows that hold them all. None of them, if they do not."""
    nothing = np.zeros(len(others), bool)
    complete = ~np.isnan(total) & ~np.isnan(others).any(axis=0)
    total, others = total[complete], others[:, complete]
    if len(total) < 2 * len(others) + _SPARE_ROWS:
        return nothing
    # A column that is mostly one value could be matched on a handful of rows.
    telling = total != np.median(total)
    if telling.sum() < len(others) + _SPARE_ROWS:
        return nothing
    target, parts = _standardised(total[None])[0], _standardised(others)
    slopes = np.linalg.solve(parts @ parts.T + 1e-9 * np.eye(len(parts)), parts @ target)
    errors = np.abs(target - slopes @ parts)[telling]
    spread = min(target.std(), 1.5 * np.median(np.abs(target - np.median(target))[telling]))
    if np.quantile(errors, _EXACT_SHARE) > _ROUNDING * spread:
        return nothing
    used = np.abs(slopes) > 0.01
    # An item is just as exactly its total less the other items, but it has fewer values.
    steps = min(MOST_DISCRETE, max((len(distinct_values(part)) for part in others[used]), default=0))
    return used if len(distinct_values(total)) > steps else nothing
