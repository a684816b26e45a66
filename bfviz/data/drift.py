"""A slow drift along the rows of a file that gives no times, as when an instrument ages. It links all that drifts."""

from typing import Literal

import numpy as np
from scipy.special import fdtrc

from bfviz.data.covariates import residuals, trend_columns

Verdict = Literal["none", "doubtful", "clear"]
NAME = "(row order)"
_LEAST_ROWS, _LEAST_UNUSUAL = 60, 15
_BY_CHANCE = 1e-3  # the chance that any variable passes for drifting
_HARM = 1.5  # standard errors by which the drift moves a correlation
_LEAST_MOVED = 0.08  # Large surveys have waves of people who differ a little, and move correlations by less.
_CORRELATION_LEFT, _LINK_LEFT = 0.25, 0.4  # Both are 0 if the order is a cause, and near 1 if it is an effect.
_MADE = 0.7  # With more left than this, holding the order fixed has made the links.
_SECOND_CURVE = 0.1  # of the first, in variance
_SAMPLED_VARIABLES, _SAMPLED_ROWS, _COMPARED = 200, 5000, 30


def drift_of(values: np.ndarray, ordered: np.ndarray, covariates: np.ndarray) -> Verdict:
    """Whether the `ordered` among these (p, n) variables drift by enough to look linked.

    What a file is sorted by may have been left out of it. If that is a total or an effect of the variables, holding
    the order fixed would make links or hide them. So a drift that sorting could give is only doubtful.
    """
    if values.shape[1] < _LEAST_ROWS or ordered.sum() < 2:
        return "none"
    rows = slice(None, None, -(-values.shape[1] // _SAMPLED_ROWS))
    sample, held = (
        values[np.flatnonzero(ordered)[:: 1 + ordered.sum() // _SAMPLED_VARIABLES], rows],
        covariates[:, rows],
    )
    before = residuals(sample, held)
    curves = trend_columns(before)
    after = residuals(sample, np.vstack([held, curves]))
    whole, left = ((each**2).sum(axis=1).clip(1e-12) for each in (before, after))
    freedom = ((~np.isnan(sample)).sum(axis=1) - len(held) - len(curves) - 1).clip(1)
    chance = fdtrc(len(curves), freedom, (whole / left - 1).clip(0) * freedom / len(curves))
    # The few rows of a rare answer lie together by chance far more often than that test allows.
    common = (np.abs(sample - np.nanmedian(sample, axis=1, keepdims=True)) > 0).sum(axis=1) >= _LEAST_UNUSUAL
    if np.sum(common & (chance < _BY_CHANCE / len(sample))) < 2:
        return "none"
    # The variables that drift most are compared, with room for some that do not.
    most = np.argsort(left / whole)[: min(_COMPARED, sample.shape[1] // 10)]
    before, after = (each[most] / np.sqrt(whole[most, None]) for each in (before, after))
    moved = np.triu((before - after) @ (before - after).T, 1)
    if np.abs(moved).max() < max(_LEAST_MOVED, _HARM / np.sqrt(values.shape[1])):
        return "none"
    # Sorting moves all variables along one curve. A second one has to be larger than noise would give.
    sizes = np.linalg.svd(before - after, compute_uv=False) ** 2
    noise = (after**2).mean() * (np.sqrt(len(curves)) + np.sqrt(len(before))) ** 2
    several = sizes[1] > max(2 * noise, _SECOND_CURVE * sizes[0])
    correlation, link = _what_is_left(before, after)
    explains = link < _MADE if several else correlation < _CORRELATION_LEFT and link < _LINK_LEFT
    return "clear" if explains else "doubtful"


def _what_is_left(before: np.ndarray, after: np.ndarray) -> tuple[float, float]:
    """The correlations, and the direct links, once the order is held fixed, as shares of what that changes in them."""
    alone, given = (each @ each.T + 1e-4 * np.eye(len(before)) for each in (before, after))
    return abs(_left(alone, given)), abs(_left(np.linalg.inv(alone), np.linalg.inv(given)))


def _left(alone: np.ndarray, given: np.ndarray) -> float:
    """The median over pairs of what is `given` as a share of its change, weighted by that change."""
    pairs = np.triu_indices(len(alone), 1)
    change = (given - alone)[pairs]
    shares = np.divide(given[pairs], change, out=np.zeros_like(change), where=change != 0)
    order = np.argsort(shares)
    weights = np.abs(change[order]).cumsum()
    return float(shares[order][np.searchsorted(weights, weights[-1] / 2)])
