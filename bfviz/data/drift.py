"""A slow drift along the rows of a file that gives no times, as when an instrument ages. It links all that drifts."""

from typing import Literal

import numpy as np
from scipy.fft import dct
from scipy.special import fdtrc

from bfviz.data.covariates import residuals, trend_columns
from bfviz.data.series import grouped_blocks

Verdict = Literal["none", "doubtful", "blocks", "clear"]
NAME = "(row order)"
_LEAST_ROWS = 60
_BY_CHANCE = 1e-3  # the chance that any variable passes for drifting
_HARM = 1.5  # standard errors by which the drift moves a correlation
_LEAST_MOVED = 0.08  # Large surveys have waves of people who differ a little, and move correlations by less.
_ONE_WAY = 0.9  # of its steps: a column that moves one way so often is what the file is sorted by
_CORRELATION_LEFT, _LINK_LEFT = 0.25, 0.4  # Both are 0 if the order is a cause, and near 1 if it is an effect.
_MADE = 0.7  # With more left than this, holding the order fixed has made the links.
_SECOND_CURVE = 0.1  # of the first, in variance
_MOST_STEPS, _ABRUPT, _MOSTLY = 12, 1.1, 0.85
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
    if np.sum(chance < _BY_CHANCE / len(sample)) < 2 or _is_sorted(values[:, rows]):
        return "none"
    # The variables that drift most are compared, with room for some that do not.
    most = np.argsort(left / whole)[: min(_COMPARED, sample.shape[1] // 10)]
    before, after = (each[most] / np.sqrt(whole[most, None]) for each in (before, after))
    moved = np.triu((before - after) @ (before - after).T, 1)
    if np.abs(moved).max() < max(_LEAST_MOVED, _HARM / np.sqrt(values.shape[1])):
        return "none"
    if _in_steps(before, after):
        return "blocks"
    # Sorting moves all variables along one curve. A second one has to be larger than noise would give.
    sizes = np.linalg.svd(before - after, compute_uv=False) ** 2
    noise = (after**2).mean() * (np.sqrt(len(curves)) + np.sqrt(len(before))) ** 2
    several = sizes[1] > max(2 * noise, _SECOND_CURVE * sizes[0])
    correlation, link = _what_is_left(before, after)
    explains = link < _MADE if several else correlation < _CORRELATION_LEFT and link < _LINK_LEFT
    return "clear" if explains else "doubtful"


def _is_sorted(values: np.ndarray) -> bool:
    """Whether one of the variables gives the order of the rows, or their blocks. The network then allows for it."""
    steps = np.diff(values)
    rises, falls = (steps > 0).sum(axis=1), (steps < 0).sum(axis=1)
    return bool((np.maximum(rises, falls) > _ONE_WAY * (rises + falls)).any() or grouped_blocks(values)[-1])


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


def _in_steps(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether a few sudden changes explain most of the drift, and clearly more of it than as many slow waves do.

    The rows are then in blocks, as of species or of experiments, whose differences may be what is studied.
    """
    waves = (dct(before, norm="ortho")[:, 1 : _MOST_STEPS + 1] ** 2).sum(axis=0).cumsum()
    pieces, explained, drift = [before], 0.0, ((before - after) ** 2).sum()
    for by_waves in waves:
        (gain, cut), place = max((_best_cut(piece), j) for j, piece in enumerate(pieces))
        pieces[place : place + 1] = np.split(pieces[place], [cut], axis=1)
        explained += gain - np.log(before.shape[1]) * (after**2).mean()  # less what choosing the cut gains by chance
        if explained > max(_ABRUPT * by_waves, _MOSTLY * drift):
            return True
    return False


def _best_cut(piece: np.ndarray) -> tuple[float, int]:
    """The most of the squares of (p, n) values that one change of their means explains, and the row that it is at."""
    rows = piece.shape[1]
    if rows < 2:
        return 0.0, 0
    sums, sizes = (piece - piece.mean(axis=1, keepdims=True)).cumsum(axis=1)[:, :-1], np.arange(1, rows)
    gains = (sums**2).sum(axis=0) * rows / (sizes * (rows - sizes))
    return float(gains.max()), int(gains.argmax()) + 1
