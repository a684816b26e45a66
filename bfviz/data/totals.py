"""Scores that are computed from other columns. Given its total, every item of a scale looks linked to every other."""

import re
from itertools import pairwise

import numpy as np

from bfviz.data.coding import MOST_DISCRETE
from bfviz.data.columns import Columns, distinct_values, whole
from bfviz.data.covariates import residuals
from bfviz.data.ratios import exact_ratios
from bfviz.io.dataset import listed
from bfviz.notes import Level, Note

_TOTAL_NAME = re.compile(r"tot(al)?(?![a-z])|sum(?![a-z])|mean|avg|average|change|diff|delta|composite|overall", re.I)
_RATIO_NAME = re.compile(r"bmi|ratio|(?<![a-z])(rate|per)(?![a-z])", re.I)
_SCORE_NAME = re.compile(r"score|scale|index", re.I)
_MOST_COLUMNS = 2000  # A wider table is no questionnaire.
_ROWS = 1500  # An exact relation shows in any rows, so no more than this are looked at.
_WINDOW = 300  # Columns are searched this many at a time, so that the cost grows only in step with them.
_SPARE_ROWS = 10  # With this many rows beyond two for each part, no fit is exact by chance.
_ROUNDING = 0.1  # of the total's spread: the most that rounding may account for
_LEAST_ITEMS = 4  # What follows the sum of fewer, or has two values, may be a mechanism, such as "either".
# A cut-off has this many rows just above it and just below, and on one side this share of that side's fullest bar.
_LEAST_AT_CUT, _CROWDED = 3, 2 / 3
_NEAR_CUT = 32  # rows in those two bars. A diagnosis that only goes with the sum may leave fewer in order by chance.
_OPPOSED = 0.55  # the variance of the items' sum, as a share of what independent items give
_CUT_ITEMS = range(3, 31)  # how many items a cut-off is looked for in
_VARYING = 0.75  # of the items. A rare symptom may never occur below the limit.
_EXACT_SHARE = 0.95  # of the rows; the rest may have been added up wrongly
_COPY = 0.999  # A squared correlation above this makes a column a copy, and not a part.


def set_aside_totals(table: Columns, places: list[int], notes: list[Note]) -> None:
    """Set aside those of these columns that are a sum, a mean or any exact weighting of several of the others."""
    ordered = [i for i in places if i not in table.unordered or len(table.labels.get(i, ())) == 2]
    values = table.values[:, :: -(-table.rows // _ROWS)]
    width = min(values.shape[1] // 2, _WINDOW)  # With the named scores, a window has a third more.
    if not 3 <= len(ordered) <= _MOST_COLUMNS or width < _SPARE_ROWS:
        return
    # Scores are often put at the end of the file, far from their items.
    named = [i for i in ordered if _TOTAL_NAME.search(table.names[i]) or _SCORE_NAME.search(table.names[i])]
    found = _recodings(table, values, ordered)  # These go first, as a copy of an item would hide its part in a sum.
    for start in range(0, max(len(ordered) - width // 2, 1), width // 2):
        window = sorted({*ordered[start : start + width], *named[-(width // 3) :]} - found.keys())
        while total := _one_total(table, values, window):
            found[total[0]] = total[1]
            window.remove(total[0])
    found |= _ratios(table, values, [i for i in ordered if i not in found])
    found |= exact_ratios(values, [i for i in ordered if i not in found and i not in table.labels])
    for source, parts in list(found.items()):  # Its bands or its cut-off would do the same harm as a total.
        later = (i for i in table.unclaimed(ordered) if i > source and i not in found and i not in parts)
        found |= {i: [source] for i in later if len(parts) > 1 and _follows(values[i], values[source])}
    found |= _cut_offs(table, values, [i for i in ordered if i not in found])
    for i in table.unclaimed(sorted(found)):  # A total that an option keeps is found too, or an item would go for it.
        parts = found[i]
        table.aside[i] = "computed from other columns"
        name, items = table.names[i], table.named(part for part in parts if part not in found) or table.named(parts)
        harm = "link them all to each other" if len(items) > 1 else "take over some of its edges"
        fact = f"Set aside {name}, which is computed from {listed(items)} and would {harm}."
        notes.append(Note("total", fact, [name], Level.FINDING, "To keep it", {"columns": {name: "keep"}}))


def _ratios(table: Columns, values: np.ndarray, places: list[int]) -> dict[int, list[int]]:
    """Columns such as BMI, which are named like ratios and are exact weightings of two others on the log scale."""
    named = [i for i in table.unclaimed(places) if _RATIO_NAME.search(table.names[i])]
    positive = [i for i in places if named and np.fmin.reduce(values[i]) > 0]
    others = np.array([i for i in positive if i not in named], int)
    found = {}
    for i in (i for i in named if i in positive and len(others) > 1):
        logs = _standardised(np.log(values[[i, *others]]))
        with_ratio, between = logs[1:] @ logs[0], logs[1:] @ logs[1:].T
        explained = (with_ratio - between * with_ratio[:, None]) ** 2 / (1 - between**2).clip(1e-3)
        pair = others[list(np.unravel_index(np.argmax(explained + with_ratio[:, None] ** 2), explained.shape))]
        if _exact_parts(np.log(values[i]), np.log(values[pair]), _ROUNDING).all():
            found[i] = sorted(pair.tolist())
    return found


def _cut_offs(table: Columns, values: np.ndarray, places: list[int]) -> dict[int, list[int]]:
    """Columns of two values that say whether the sum of some others, which the table lacks, is above a limit."""
    binary = [i for i in table.unclaimed(places) if len(distinct_values(values[i])) == 2]
    if not binary or len(places) <= _CUT_ITEMS[0]:
        return {}
    standard, found = _standardised(values[places]), dict[int, list[int]]()
    between, columns = standard @ standard.T, np.array(places)
    for i in binary:
        correlations = between[places.index(i)]
        related = np.abs(correlations) * ~np.isin(columns, [i, *found])
        near = np.sort(np.argsort(-related)[: min(2 * _CUT_ITEMS[-1], values.shape[1] // 4)])
        near = near[related[near] > 1 / np.sqrt(values.shape[1])]
        if len(near) < _CUT_ITEMS[0]:
            continue
        slopes = np.linalg.solve(between[np.ix_(near, near)] + 1e-6 * np.eye(len(near)), correlations[near])
        if slopes @ correlations[near] > 1 / 3:  # A cut through a sum leaves it this much in common with its items.
            others = columns[near]
            signs = np.sign(correlations[near])
            items = _items_of_cut(values[i], signs[:, None] * values[others], np.abs(slopes))
            if items.any() and _follows(*_with_total(table, i, others[items], signs[items])):
                found[i] = others[items].tolist()
    return found


def _items_of_cut(column: np.ndarray, others: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A mask of the others whose sum decides a column of two values: the weightiest, or neighbours of the first."""
    places, ranks, first = np.arange(len(others)), np.argsort(np.argsort(-weights)), np.argmax(weights)
    sizes = np.array(_CUT_ITEMS)[:, None]
    offsets = places - np.arange(first + 1)[:, None, None]  # from each column at which a run of neighbours may start
    runs = ((offsets >= 0) & (offsets < sizes)).reshape(-1, len(others))
    sets = np.vstack([ranks < sizes, runs[runs[:, first]]])
    sets = sets[sets.sum(axis=1) >= _CUT_ITEMS[0]]
    for rows in (slice(100), slice(None)):  # The first rows are enough to rule out most sets.
        totals = np.where(1.0 * sets @ np.isnan(others[:, rows]), np.nan, sets @ np.nan_to_num(others[:, rows]))
        below, above = (totals[:, column[rows] == value] for value in distinct_values(column))
        overlap = np.fmax.reduce(below, axis=1, initial=-np.inf) >= np.fmin.reduce(above, axis=1, initial=np.inf)
        sets, below, above = sets[~overlap], below[~overlap], above[~overlap]
    for items, *sides in zip(sets, below, above, strict=True):
        # With one total on a side, the column means "any" or "all", which may be a mechanism.
        graded = all(np.sum(~np.isnan(side)) >= 2 * _SPARE_ROWS and len(distinct_values(side)) > 1 for side in sides)
        cuts = graded and _cuts_through(sides[0], sides[1], harmful=_opposes(column, others[items]))
        summed = cuts and _make_up_for_each_other(column, others[items])
        if summed and not any(_follows(column, item) for item in others[items]):
            return items
    return np.zeros(len(others), bool)


def _make_up_for_each_other(column: np.ndarray, items: np.ndarray) -> bool:
    """Whether most items vary on both sides of the limit, as in a sum. In a mechanism, one of them can settle it."""
    sides = (items[:, column == value] for value in distinct_values(column))
    varying = [np.fmin.reduce(side, axis=1) < np.fmax.reduce(side, axis=1) for side in sides]
    return bool(np.all(varying, axis=0).mean() > _VARYING)


def _opposes(column: np.ndarray, items: np.ndarray) -> bool:
    """Whether the items seem to exclude each other once the column is held fixed. The signs of a disease do not."""
    known = ~np.isnan(column)
    left = residuals(items[:, known], column[None, known])
    return bool((left.sum(axis=0) ** 2).sum() < _OPPOSED * (left**2).sum())


def _cuts_through(below: np.ndarray, above: np.ndarray, harmful: bool) -> bool:
    """Whether a side's totals thin out from the limit on. Two clusters are a cause and its many signs, and no cut.

    Few rows may fall in order by chance, so those count only for a column that is `harmful` to keep.
    """
    below, above = below[~np.isnan(below)], above[~np.isnan(above)]
    totals, limit = np.r_[below, above], (below.max() + above.min()) / 2
    step = np.diff(np.unique(totals)).min()
    width = step * max(round(np.std(totals) / 3 / step), 1)
    bars = [np.bincount((np.abs(side - limit) / width).astype(int)) for side in (below, above)]
    enough = min(each[0] for each in bars) >= _LEAST_AT_CUT and (harmful or sum(each[0] for each in bars) >= _NEAR_CUT)
    return enough and any(each[0] >= _CROWDED * each.max() for each in bars)


def _recodings(table: Columns, values: np.ndarray, places: list[int]) -> dict[int, list[int]]:
    """Other forms of a column that carry its name: q2_r, Zq2, log_age or age_group."""
    by_name = {table.names[i].casefold(): i for i in places}
    found: dict[int, list[int]] = {}
    for i in table.unclaimed(places):
        for source in (by_name[stem] for stem in _stems(table.names[i]) if stem in by_name):
            if source != i and source not in found and _follows(values[i], values[source]):
                found[i] = [source]
                break
    return found


def _stems(name: str) -> list[str]:
    """A name less its first or its last word or letter. No number is cut, as q12 is no form of q1."""
    forms = (r"[a-z]+[ _.-]+(.+)", r"(?:z|r|log|ln)(.+)", r"(.+?)[ _.-]+[a-z]+", r"(.+\d)[a-z]+", r"(.+)(?:cat|group)")
    return [match[1] for form in forms if (match := re.fullmatch(form, name.casefold()))]


def _follows(column: np.ndarray, source: np.ndarray) -> bool:
    """Whether each value of the source gives one value of the column, which rises with it or falls with it."""
    complete = ~np.isnan(column + source)
    column, source = column[complete], source[complete]
    if len(column) < 3 * _SPARE_ROWS or np.sum(column != np.median(column)) < _SPARE_ROWS:
        return False
    order = np.argsort(source)
    steps, tied = np.diff(column[order]), np.diff(source[order]) == 0
    return bool(not steps[tied].any() and ((steps >= 0).all() or (steps <= 0).all()))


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
    suspects = sorted(explained, key=lambda j: (not _TOTAL_NAME.search(table.names[window[j]]), -inflation[j]))
    spreads = np.fmax.reduce(block, axis=1) - np.fmin.reduce(block, axis=1)
    for j in suspects:
        partial = np.abs(precision[j]) / np.sqrt(inflation * inflation[j])
        related = (partial > min(3 / np.sqrt(freedom), 0.3)) & (correlations[j] ** 2 < _COPY)
        others = np.array(window)[related]
        if len(others) > 1 and (used := _exact_parts(values[window[j]], values[others])).sum() > 1:
            return _computed_last(table, values, window[j], others[used].tolist())
        # A rounded mean or a band is no exact weighting, but it follows the plain sum of its items.
        slopes = -precision[j, related] / spreads[related]
        items = np.abs(slopes) > np.abs(slopes).max(initial=0) / 3
        graded = items.sum() >= _LEAST_ITEMS and len(distinct_values(values[window[j]])) > 2
        if graded and _is_banded(*_with_total(table, window[j], others[items], np.sign(slopes[items]))):
            return window[j], others[items].tolist()
    return None


def _with_total(table: Columns, i: int, items: np.ndarray, signs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A column and the sum of some items, on a sample of the rows that hold them all. Gaps may leave those few."""
    both = np.array([table.values[i], signs @ table.values[items]])
    both = both[:, ~np.isnan(both).any(axis=0)]
    column, totals = both[:, :: 1 + both.shape[1] // _ROWS]
    return column, totals


def _is_banded(column: np.ndarray, totals: np.ndarray) -> bool:
    """Whether a column follows the totals and cuts through them. A cause with many sure signs leaves gaps."""
    if not _follows(column, totals):
        return False
    bands = sorted((totals[column == value] for value in distinct_values(column)), key=np.min)
    return any(_cuts_through(below, above, harmful=True) for below, above in pairwise(bands))


def _computed_last(table: Columns, values: np.ndarray, total: int, parts: list[int]) -> tuple[int, list[int]]:
    """One of three columns is as well the difference of the others as their sum. If no name tells, take the last."""
    *first, last = sorted([total, *parts])
    is_mean = np.nanmean(np.abs(values[total] - values[parts].mean(axis=0))) < _ROUNDING * np.nanstd(values[total])
    in_doubt = len(parts) == 2 and not (is_mean or _TOTAL_NAME.search(table.names[total]))
    return (last, first) if in_doubt and _exact_parts(values[last], values[first]).all() else (total, parts)


def _standardised(block: np.ndarray) -> np.ndarray:
    """Rows of mean 0 and length 1, with each missing cell at the mean. A constant row is all 0."""
    seen = ~np.isnan(block)
    block = np.where(seen, block, 0)
    block /= np.abs(block).max(axis=1, keepdims=True).clip(1e-300)
    block -= seen * block.sum(axis=1, keepdims=True) / seen.sum(axis=1, keepdims=True).clip(1)
    lengths = np.linalg.norm(block, axis=1, keepdims=True)
    return block / np.where(lengths > 1e-9, lengths, np.inf)


def _exact_parts(total: np.ndarray, others: np.ndarray, rounding: float | None = None) -> np.ndarray:
    """Which of the others add up to the total, on the rows that hold them all. None of them, if they do not.

    `rounding` is the error to allow, in standard deviations of the total. By default the columns' last digits tell.
    """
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
    error, used = np.quantile(errors, _EXACT_SHARE), np.abs(slopes) > 0.01
    if error > _ROUNDING * spread:
        return nothing
    if rounding is None:  # Smooth curves, such as spectra, come close to determining each other, but not this close.
        digits = [0 if whole(part) else _last_digit(part) for part in others[used]]
        rounding = 0.6 * (_last_digit(total) + np.linalg.norm(slopes[used] * digits))
    if error > (rounding + 1e-5) * target.std():
        return nothing
    # An item is just as exactly its total less the other items, but it has fewer values.
    steps = min(MOST_DISCRETE, max((len(distinct_values(part)) for part in others[used]), default=0))
    return used if len(distinct_values(total)) > steps else nothing


def _last_digit(values: np.ndarray) -> float:
    """The smallest step between two values, in standard deviations."""
    return float(np.diff(np.unique(values)).min() / values.std())
