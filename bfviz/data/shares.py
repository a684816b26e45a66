"""Shares of a whole, such as relative abundances. When one rises the others must fall, which links them all."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

from bfviz.data.coding import MOST_DISCRETE
from bfviz.data.columns import Columns
from bfviz.data.depth import own_deviates
from bfviz.errors import InputError
from bfviz.io.dataset import listed
from bfviz.notes import Level, Note

LEAST_PARTS = 5  # The ratios of fewer cannot tell real links from the whole.
_LEAST_ROWS, _SAMPLED_ROWS = 20, 500
_MOST_OTHERS = 50  # columns of numbers that may stand beside the shares
_ROUNDING = 0.015  # of the whole
_LISTED = 0.8  # Rare parts may have been left out of the table, down to this much of a whole of 1, 100 or a million.
_LEAST_SPREAD = 0.25  # In that case a column is a share only if its standard deviation is this much of its mean.
_STEADY = 0.2  # the variance of the sum, beside what unrelated columns would give it
_MOST_MEASURES = 100
_ROUNDS = 30


@dataclass
class Shares:
    """Turns shares back into amounts, by multiplying each sample's by a seeded draw of its unknown total.

    The total is drawn from what the shares say of it, if the logs of the amounts are normal and most pairs unrelated.
    Those then come back unrelated. Dividing by their mean instead, as centred log-ratios do, would leave them opposed.
    """

    columns: list[str]
    measures: list[str]  # the commoner of those, by which the total is measured
    means: list[float]  # of their logs
    weights: list[float]  # how much each says of the total. They add up to the precision of its log.

    @classmethod
    def of(cls, table: Columns, places: list[int], notes: list[Note]) -> "Shares | None":
        """The shares among these columns of numbers, if there are enough."""
        parts = np.array(places, int)[_parts(table.values[places, :: -(-table.rows // _SAMPLED_ROWS)])]
        values = table.values[parts, :: -(-table.rows // (10 * _SAMPLED_ROWS))]
        present = (values > 0).mean(axis=1)
        common = np.argsort(-present, kind="stable")[: np.clip(np.sum(present > 0.8), LEAST_PARTS, _MOST_MEASURES)]
        if len(parts) < LEAST_PARTS:
            return None
        logs = np.log(np.where(values[common] > 0, values[common], np.nan))
        means = np.nanmean(logs, axis=1)
        weights = _weights(logs - means[:, None])
        fact = (
            f"{len(parts):,} columns are shares of one whole, and would seem to exclude each other. They were turned "
            f"back into amounts, by a seeded draw of each sample's total: {listed(table.named(parts))}."
        )
        undo = "To keep them as shares", {"rank_samples": False}
        notes.append(Note("shares", fact, table.named(parts), Level.FINDING, *undo))
        return cls(table.named(parts), table.named(parts[common]), means.tolist(), weights.tolist())

    def apply(self, table: Columns) -> None:
        """Overwrite the shares with amounts."""
        places = {name: i for i, name in enumerate(table.names) if i not in table.labels}
        parts = [places[name] for name in self.columns if name in places]
        known = [j for j, name in enumerate(self.measures) if name in places]
        if parts and len(known) < len(self.measures) / 2:
            lacking = listed(name for name in self.measures if name not in places)
            raise InputError(f"The samples' total is measured on shares that the new ones lack: {lacking}. Add them.")
        if not parts:
            return
        values = table.values[[places[self.measures[j]] for j in known]]
        weights = np.array(self.weights)[known, None] * (values > 0)
        excess = np.log(np.where(values > 0, values, 1)) - np.array(self.means)[known, None]
        precision = weights.sum(axis=0).clip(np.mean(self.weights))
        log_totals = own_deviates(values) / np.sqrt(precision) - (weights * excess).sum(axis=0) / precision
        table.values[parts] *= np.exp(log_totals)


def _parts(sample: np.ndarray) -> np.ndarray:
    """The places of the rows of `sample` that are finely measured shares of one whole."""
    none, filled = np.zeros(0, int), np.nan_to_num(sample)
    kept = np.flatnonzero((filled.min(axis=1) >= 0) & (filled.max(axis=1) < 1e100))
    if len(kept) < LEAST_PARTS or sample.shape[1] < _LEAST_ROWS:
        return none
    kept = kept[_steadiest(filled[kept])]
    sums = filled[kept].sum(axis=0)
    low, middle, high = np.quantile(sums, [0.05, 0.5, 0.95])
    if len(kept) < LEAST_PARTS or middle <= 0:
        return none
    whole = 10 ** np.ceil(np.log10(high * (1 - _ROUNDING)))
    complete = high - low <= (2 * _ROUNDING if whole - middle < _ROUNDING * whole else 1e-6) * middle
    if not complete and (middle < _LISTED * whole or whole not in (1, 100, 10**6)):
        return none
    usual = filled[kept][:, (low <= sums) & (sums <= high)]
    if not _one_whole(usual):
        return none
    graded = np.array([len(np.unique(row)) > MOST_DISCRETE for row in usual])
    return kept[graded & (complete | (usual.std(axis=1) > _LEAST_SPREAD * usual.mean(axis=1)))]


def _steadiest(values: np.ndarray) -> np.ndarray:
    """A mask of the columns that are left when those whose absence steadies the sum are dropped in turn."""
    centred = values - values.mean(axis=1, keepdims=True)
    squares, sums = (centred**2).sum(axis=1), centred.sum(axis=0)
    kept = squares > 0
    for _ in range(_MOST_OTHERS):
        gains = (2 * centred @ sums - squares) * kept
        if gains.max() <= 0.01 * sums @ sums:
            break
        kept[gains.argmax()] = False
        sums = sums - centred[gains.argmax()]
    return kept


def _one_whole(values: np.ndarray) -> bool:
    """Whether it takes many of these columns to make a steady sum. Pairs of opposites are no shares of one whole."""
    largest = values[np.argsort(-values.var(axis=1), kind="stable")[: values.shape[1] // 2]]
    few = largest[: LEAST_PARTS - 1].sum(axis=0)
    if values.sum(axis=0).var() >= min(_STEADY * values.var(axis=1).sum(), few.var() / 2):
        return False
    return bool(np.linalg.eigvalsh(np.corrcoef(largest[:30]))[1] > 0.005)


def _weights(logs: np.ndarray) -> np.ndarray:
    """The row sums of the amounts' precision matrix, from the centred logs of their shares.

    Shares give the variance of the log of each ratio. For the many pairs that are unrelated, that is the sum of the two
    amounts' variances. EM starts from there, and allows for the clear links by a forest.
    """
    seen, filled = 1.0 * ~np.isnan(logs), np.nan_to_num(logs)
    squares = filled**2 @ seen.T
    ratios = (squares + squares.T - 2 * filled @ filled.T) / (seen @ seen.T).clip(1)
    apart = np.where(np.eye(len(logs)), np.nan, ratios)
    variances = np.nanmedian(apart, axis=1) / 2
    for _ in range(_ROUNDS):
        variances = (variances + np.nanmedian(apart - variances, axis=1)) / 2
    least = max(np.median(variances) / 10, 1e-6)
    weights = 1 / variances.clip(least)
    for _ in range(_ROUNDS):
        centring = np.eye(len(logs)) - weights / weights.sum()
        covariances = 1 / weights.sum() - centring @ ratios @ centring.T / 2
        weights = _by_forest(covariances, least, logs.shape[1]).clip(1e-3 * weights.mean())
    return weights


def _by_forest(covariances: np.ndarray, least_variance: float, rows: int) -> np.ndarray:
    """The row sums of the precision matrix of the best forest of clear correlations."""
    spreads = np.sqrt(covariances.diagonal().clip(least_variance))
    correlations = (covariances / np.outer(spreads, spreads)).clip(-0.98, 0.98)
    clear = rows * correlations**2 > 2 * np.log(len(spreads)) + np.log(rows)
    forest = minimum_spanning_tree(-np.triu(clear * correlations**2, 1)).toarray() < 0
    linked = correlations * (forest | forest.T)
    slopes = linked / (1 - linked**2)
    return (np.diag(1 + (linked * slopes).sum(axis=1)) - slopes) @ (1 / spreads) / spreads
