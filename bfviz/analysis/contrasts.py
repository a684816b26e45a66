"""Each pair's association in each group of rows, as a partial correlation or as a log odds ratio."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bfviz.analysis.effects import information_share
from bfviz.analysis.intervals import fisher_z
from bfviz.analysis.odds import log_odds_ratios
from bfviz.analysis.partial import shared_rows
from bfviz.analysis.stacking import evening_weights, shares_differ
from bfviz.data import Prepared
from bfviz.engine.neighbours import around_both, columns_of, count
from bfviz.engine.scores.regression import make_design
from bfviz.engine.scores.regression_tests import partial_blocks


class Contrasts(NamedTuple):
    """What the groups' estimates say about each of m pairs."""

    statistic: np.ndarray  # chi-squared, if the groups agree
    df: np.ndarray
    information: np.ndarray  # (groups, m): one over the variance of each group's estimate, on Fisher's scale
    estimates: np.ndarray  # (groups, m) on that scale, for pairs of single columns

    @classmethod
    def of(cls, estimates: np.ndarray, information: np.ndarray, widths: np.ndarray | None = None) -> "Contrasts":
        """From each group's estimates, of which a pair has one, or as many as its `widths`."""
        widths = np.ones(information.shape[1], int) if widths is None else widths
        weights, starts = np.repeat(information, widths, axis=1), np.cumsum(widths) - widths
        mean = (weights * estimates).sum(axis=0) / np.maximum(weights.sum(axis=0), 1e-12)
        statistic = np.add.reduceat((weights * (estimates - mean) ** 2).sum(axis=0), starts)
        df = widths * np.maximum((information > 0).sum(axis=0) - 1, 0)
        return cls(statistic, df, information, np.where(widths == 1, estimates[:, starts], np.nan))


def contrasts(
    data: Prepared,
    groups: list[np.ndarray],
    neighbours: np.ndarray,
    pairs: np.ndarray,
    weakening: np.ndarray | None = None,
) -> Contrasts:
    """Compare each pair, given its `neighbours`, between the groups of rows. `data` are centred within groups.

    Pairs with a two-level end are compared by odds ratios, which do not change with its prevalence. The others are
    compared by correlations, less any (groups, m) factors by which ties are `weakening` them.
    """
    design, widths = data.design, data.design.widths[pairs].prod(axis=1)
    given, starts = around_both(neighbours, pairs), np.r_[0, np.cumsum(widths)]
    estimates, information = np.zeros((len(groups), starts[-1])), np.zeros((len(groups), len(pairs)))
    # Correlations with unordered levels change with their shares alone, so unequal shares are weighted to be equal.
    uneven = np.array([design.widths[v] > 1 and shares_differ(data, groups, v) for v in range(data.p)])
    kinds, kind_of = np.unique(np.where(uneven[pairs], pairs, -1), axis=0, return_inverse=True)
    for kind, ends in enumerate(kinds):
        some = np.flatnonzero(kind_of.ravel() == kind)
        for number, weights in enumerate(evening_weights(data, groups, ends[ends >= 0])):
            for places, cells, worth in _correlations(data, groups[number], weights, pairs[some], given[some]):
                estimates[number, starts[some[places], None] + np.arange(cells.shape[1])] = fisher_z(cells)
                information[number, some[places]] = worth
    information *= information_share(design, neighbours, pairs, checked=np.ones(len(pairs), bool))
    if weakening is not None:
        estimates, information = estimates / np.repeat(weakening, widths, axis=1), information * weakening**2
    logistic = (data.levels[pairs] == 2).any(axis=1) & (widths == 1)
    if logistic.any():
        by_odds = odds_contrasts(data, groups, neighbours, pairs[logistic], information[:, logistic])
        estimates[:, starts[:-1][logistic]], information[:, logistic] = by_odds.estimates, by_odds.information
    return Contrasts.of(estimates, information, widths)


def _correlations(
    data: Prepared, rows: np.ndarray, weights: np.ndarray, pairs: np.ndarray, given: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """In one group: the places of some pairs, the partial correlations of their columns, and their information."""
    if not weights.any():
        return
    # Each group takes the pooled columns, so that an indicator stands for the same level in all of them.
    lists = [columns_of(members, data.design.first) for members in (pairs[:, :1], pairs[:, 1:], given)]
    used = np.setdiff1d(np.hstack(lists), -1)
    one, other, held = (np.where(columns < 0, -1, np.searchsorted(used, columns)) for columns in lists)
    values, flags = data.design.columns[np.ix_(used, rows)], np.ones(len(used))
    own = make_design(values, 0 * flags, flags, data.covariates[:, rows], weights)
    free = shared_rows(own, np.c_[one[:, 0], other[:, 0]]) * own.worth - count(held) - count(one) * count(other) - 2
    for places, blocks in partial_blocks(own, one, other, held):
        cells = blocks.reshape(len(places), -1)
        yield places, np.nan_to_num(cells), free[places].clip(0) * ~np.isnan(cells[:, 0])


def odds_contrasts(
    data: Prepared, groups: list[np.ndarray], neighbours: np.ndarray, pairs: np.ndarray, rows: np.ndarray
) -> Contrasts:
    """Compare log odds ratios, on the scale where the groups' information adds up to their (groups, m) `rows`."""
    found = [log_odds_ratios(data, neighbours, pairs, group, fill=True) for group in groups]
    estimates, variances = np.swapaxes(found, 0, 1)
    information = (rows > 0) / variances
    unit = np.sqrt(np.maximum(information.sum(axis=0), 1e-12) / np.maximum(rows.sum(axis=0), 1))
    return Contrasts.of(estimates * unit, information / unit**2)
