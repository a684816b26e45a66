"""Counts of unequal depth in a panel too small to rank. A deep sample has more of everything, which links it all."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bfviz.data.coding import MOST_DISCRETE
from bfviz.data.columns import Columns, whole
from bfviz.data.ranking import LEAST_GENES, rise_together
from bfviz.errors import InputError
from bfviz.io.dataset import listed

NAME = "(depth)"
_LEAST_COLUMNS = 5
_FEW_COLUMNS = 10  # Fewer have to share the depth evenly, as a few real links would look much the same.
_MOSTLY = 0.7  # A table of counts may hold a few other numbers, such as age.
_SAMPLED_ROWS = 500
_FITTED_CELLS = 100_000
_ROUNDS, _NEWTON_STEPS = 25, 6
_TOGETHER = 0.15  # the share of the variance of ranks that all the counts have in common
_SKEWED = 1.03  # In counts of reads the mean is this many times the median, or more. In ratings it is not.
_PROPORTIONAL = 0.8  # the share of the columns that have to grow with the depth
_UNEQUAL = 5  # Some genes or taxa are this many times as abundant as others. Items of a test are not.


@dataclass
class Depth:
    """A model of counts: negative binomial, with means in proportion to a depth whose log is normal.

    A sample's depth is a draw from what the model makes of its counts. The best estimate, like the total, would carry
    the counts' own noise, and holding it fixed would make them seem to exclude each other. Given a draw, unrelated
    counts are as independent as they are given the true depth.
    """

    columns: list[str]
    usual: list[float]  # each column's mean count at a log depth of 0
    dispersions: list[float]  # each column's squared coefficient of variation, beyond Poisson's
    variance: float  # of the log depths

    @classmethod
    def of(cls, table: Columns, places: np.ndarray, expression: bool) -> "Depth | None":
        """The measure of depth, if these columns are counts that rise and fall together."""
        if not _LEAST_COLUMNS <= len(places) < LEAST_GENES:
            return None
        sample = table.values[places, :: -(-table.rows // _SAMPLED_ROWS)]
        counts = np.array([whole(row) and (row > 0).any() and not (row < 0).any() for row in sample], bool)
        if counts.sum() < max(_LEAST_COLUMNS, _MOSTLY * len(places)):
            return None
        places, sample = places[counts], sample[counts]
        if len(np.unique(sample[~np.isnan(sample)])) <= 2 * MOST_DISCRETE:
            return None
        means, medians = np.nanmean(sample, axis=1), np.nanmedian(sample, axis=1)
        few = len(places) < _FEW_COLUMNS
        low, high = np.quantile(means, [0, 1] if few else [0.1, 0.9])
        like_reads = expression or np.mean(means > _SKEWED * medians) > 0.5 and high > _UNEQUAL * low
        # A column that is mostly zeros says little of the depth.
        telling = np.argsort(-means, kind="stable")[: max(int(np.sum(medians > 0)), _FEW_COLUMNS)]
        graded = np.median([len(np.unique(row)) for row in sample[telling[:_FEW_COLUMNS]]]) > MOST_DISCRETE
        if not like_reads or not graded or rise_together(sample[telling]) < _TOGETHER:
            return None
        filled = np.where(np.isnan(sample), means[:, None], sample)[telling]
        growing = _in_proportion(np.log1p(filled))
        if growing.mean() < _PROPORTIONAL or few and not _share_evenly(filled[growing]):
            return None
        places = np.delete(places, telling[~growing])
        return cls._fitted(table.named(places), table.values[places, :: 1 + len(places) * table.rows // _FITTED_CELLS])

    @classmethod
    def _fitted(cls, names: list[str], counts: np.ndarray) -> "Depth":
        """By stochastic EM: depths are drawn, and the model is fitted to them, in turn."""
        rng, seen, filled = np.random.default_rng(0), ~np.isnan(counts), np.nan_to_num(counts).clip(0)
        usual = (filled.sum(axis=1, keepdims=True) + 0.5) / seen.sum(axis=1, keepdims=True).clip(1)
        dispersions, variance = np.zeros_like(usual), 1.0
        for _ in range(_ROUNDS):
            depths = _drawn(counts, usual, dispersions, variance, rng.standard_normal(counts.shape[1:]))
            means, variance = usual * np.exp(depths - depths.mean()), float(depths.var())
            weights = seen / (1 + dispersions * means)
            change = _ratio(weights * filled, weights * means).clip(0.1)
            usual, means = usual * change, means * change
            dispersions = _ratio(weights**2 * ((filled - means) ** 2 - filled), (weights * means) ** 2).clip(0)
            # Without a floor, two columns with a real link could pass for the depth itself.
            dispersions = dispersions.clip(np.quantile(dispersions, 0.5) / 2)
        return cls(names, usual.ravel().tolist(), dispersions.ravel().tolist(), variance)

    def add_to(self, table: Columns) -> int:
        """Add each sample's log depth as a column, and give its place."""
        places = {name: i for i, name in enumerate(table.names) if i not in table.labels}
        known = [j for j, name in enumerate(self.columns) if name in places]
        if len(known) < len(self.columns) / 2:
            lacking = listed(name for name in self.columns if name not in places)
            raise InputError(f"The samples' depth is measured on counts that the new ones lack: {lacking}. Add them.")
        counts = table.values[[places[self.columns[j]] for j in known]]
        usual, dispersions = (np.array(each)[known, None] for each in (self.usual, self.dispersions))
        depths = _drawn(counts, usual, dispersions, self.variance, own_deviates(counts))
        return table.extend([NAME], depths[None])[0]


def own_deviates(values: np.ndarray) -> np.ndarray:
    """A normal deviate for each sample, seeded by its own values, so that the other samples do not matter."""
    seeds = pd.util.hash_pandas_object(pd.DataFrame(values.T), index=False).to_numpy()
    return ndtri((seeds % 2**32 + 0.5) / 2**32)


def _drawn(
    counts: np.ndarray, usual: np.ndarray, dispersions: np.ndarray, variance: float, deviates: np.ndarray
) -> np.ndarray:
    """Log depths that lie these normal deviates from the mode of each sample's posterior, by Laplace's method."""
    seen, counts = ~np.isnan(counts), np.nan_to_num(counts).clip(0)
    weights = seen / (1 + dispersions * usual)
    depths = np.log(((weights * counts).sum(axis=0) + 1) / ((weights * usual).sum(axis=0) + 1))
    for _ in range(_NEWTON_STEPS):
        means = usual * np.exp(depths)
        weights = seen / (1 + dispersions * means)
        precision = (weights**2 * means * (1 + dispersions * counts)).sum(axis=0) + 1 / variance
        depths += (((weights * (counts - means)).sum(axis=0) - depths / variance) / precision).clip(-1, 1)
    return depths + deviates / np.sqrt(precision)


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above.sum(axis=1, keepdims=True) / below.sum(axis=1, keepdims=True).clip(1e-12)


def _in_proportion(logs: np.ndarray) -> np.ndarray:
    """A mask of the columns in which twice the depth gives roughly twice the count. Scores and ages do not."""
    ratios = logs - logs.mean(axis=1, keepdims=True)
    others = (ratios.sum(axis=0) - ratios) / (len(ratios) - 1)
    slopes = (ratios * others).sum(axis=1) / (others**2).sum(axis=1).clip(1e-12)
    # A count that is mostly 0 or 1 cannot halve, so its log has less of a slope.
    return (slopes > 0.45 * np.mean(1 - np.exp(-logs), axis=1)) & (slopes < 2)


def _share_evenly(counts: np.ndarray) -> bool:
    """Whether all pairs of these columns vary together by about as much. Along a chain of links, that fades."""
    shared = np.cov(counts / counts.mean(axis=1, keepdims=True))[np.triu_indices(len(counts), 1)]
    return bool(np.quantile(shared, 0.1) > 0.57 * np.quantile(shared, 0.75))
