"""A pair's link in each group, seen no more finely than the group with most ties can see it.

A U that lies within one group's floor cannot show there, and a floor squeezes the means of categories unevenly. Latent
correlations allow for neither. Cut at the same quantiles, groups that share one link look alike whatever its shape.
"""

import numpy as np
from scipy.special import ndtri
from scipy.stats import norm

from bfviz.analysis.contrasts import Contrasts

MEDIAN = np.array([0.5])
QUANTILES = np.array([0.2, 0.4, 0.6, 0.8])  # An ordered partner is cut as near to these as its ties allow.


def coarse_contrast(pairs: list[np.ndarray], weights: list[np.ndarray], ordered: bool) -> Contrasts:
    """From each group's (2, rows) values of a variable with an order, and of a partner that may be `ordered`.

    The variable is cut in two. In each class of the partner, the share above the cut is taken to the probit scale,
    where a group's floor moves every class alike.
    """
    seen = [~np.isnan(pair).any(axis=0) & (own > 0) for pair, own in zip(pairs, weights, strict=True)]
    groups = [(*pair[:, rows], own[rows]) for pair, own, rows in zip(pairs, weights, seen, strict=True)]
    rows = np.array([[len(own)] for *_, own in groups], float)
    spans = [[_spans(values, own) for values in (first, second)] for first, second, own in groups if len(own)]
    if len(spans) < 2:
        return Contrasts(np.zeros(1), np.zeros(1), rows, np.full(rows.shape, np.nan))
    groups = [group for group in groups if len(group[0])]
    middle, bounds = (
        _coarsest_cuts([each[end] for each in spans], near) for end, near in enumerate((MEDIAN, QUANTILES))
    )
    bounds, levels = np.r_[0, bounds, 1][:, None], np.unique(np.concatenate([group[1] for group in groups]))
    probits, precisions = [], []
    for (_, partner, own), (span, (low, high)) in zip(groups, spans, strict=True):
        above = span[0] >= _nearest(span, middle)[0]
        # The rows of a level that straddles a bound are shared between its two sides.
        overlaps = (np.minimum(high, bounds[1:]) - np.maximum(low, bounds[:-1])).clip(0) / (high - low)
        members = (overlaps if ordered else partner == levels[:, None]) * own * own.sum() / (own @ own)
        counts = members.sum(axis=1)
        shares = (members @ above + 0.5) / (counts + 1)
        probits.append(ndtri(shares))
        precisions.append(counts * norm.pdf(probits[-1]) ** 2 / (shares * (1 - shares)) * (np.ptp(1 * above) > 0))
    statistic, df = _interaction(np.array(probits), np.array(precisions))
    return Contrasts(np.array([statistic]), np.array([df]), rows, np.full(rows.shape, np.nan))


def _spans(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(2, rows): the quantiles at which each row's value starts and ends."""
    codes = np.unique(values, return_inverse=True)[1]
    ends = np.r_[0, np.bincount(codes, weights).cumsum()] / weights.sum()
    return ends[[codes, codes + 1]]


def _nearest(spans: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """The cuts between values that lie nearest to these. With one value there is only the cut below it."""
    cuts = np.unique(spans[0])
    cuts = cuts[min(len(cuts) - 1, 1) :]
    return np.unique(cuts[np.abs(cuts[:, None] - quantiles).argmin(axis=0)])


def _coarsest_cuts(groups: list[np.ndarray], quantiles: np.ndarray) -> np.ndarray:
    return _nearest(max(groups, key=lambda spans: np.ptp(spans, axis=0).max()), quantiles)


def _interaction(cells: np.ndarray, precisions: np.ndarray) -> tuple[float, int]:
    """Chi-squared and its degrees of freedom, for a table being more than the sum of its rows' and columns' effects."""
    row, column = np.nonzero(precisions > 0)
    roots = np.sqrt(precisions[row, column])
    effects = np.c_[np.eye(len(cells))[row], np.eye(cells.shape[1])[column]] * roots[:, None]
    slopes, _, rank, _ = np.linalg.lstsq(effects, cells[row, column] * roots)
    return float(((cells[row, column] * roots - effects @ slopes) ** 2).sum()), len(row) - int(rank)
