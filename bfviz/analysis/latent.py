"""Partial correlations of the normal variables that lie behind ratings, counts and numbers with a detection limit.

Ties weaken a correlation, the more so when most rows share the lowest value. By Mehler's formula, two scores whose
latent variables have the correlation rho have the correlation sum(a[k] * b[k] * rho**k), where a and b are the scores'
Hermite coefficients. Solving that for rho estimates the polychoric or polyserial correlation, for any two margins.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermevander
from numpy.polynomial.polynomial import polyder, polyval
from scipy.sparse import csr_array
from scipy.special import factorial, ndtri
from scipy.stats import norm

from bfviz.engine.neighbours import batches, count

TERMS = 30  # of the series
PRIOR_ROWS = 4  # A correlation that the rows say nothing of stays near 0, as if this many more showed no link.
LEAST_EIGENVALUE = 0.02  # Correlations that are estimated one by one need not fit together, so they are made to.
TYPICAL_CORRELATION = 0.5
_BISECTIONS = 16


class Scores(NamedTuple):
    """One group's columns."""

    values: np.ndarray  # (q, rows) with a mean of 0 and a variance of 1, and NaN for a missing cell
    coefficients: np.ndarray  # (q, TERMS + 1) in orthonormal Hermite polynomials of each one's latent variable
    weights: np.ndarray  # (rows,) with a mean of 1


def latent_scores(columns: np.ndarray, ranked: np.ndarray, weights: np.ndarray) -> Scores:
    """Each value of a `ranked` column becomes the mean of its latent variable. Other columns are taken as they are."""
    values, coefficients = np.full(columns.shape, np.nan), np.zeros((len(columns), TERMS + 1))
    coefficients[:, 1] = 1
    for place, column in enumerate(columns):
        seen = ~np.isnan(column) & (weights > 0)
        points, codes = np.unique(column[seen], return_inverse=True)
        if len(points) < 2:
            continue
        shares = np.bincount(codes, weights[seen]) / weights[seen].sum()
        cuts = ndtri(shares.cumsum()[:-1].clip(1e-12, 1 - 1e-12))
        heights = norm.pdf(cuts)
        points = -np.diff(heights, prepend=0, append=0) / shares if ranked[place] else points - shares @ points
        points /= np.sqrt(shares @ points**2)
        values[place, seen] = points[codes]
        if ranked[place]:
            sums = (np.diff(points) * heights) @ hermevander(cuts, TERMS - 1)
            coefficients[place, 1:] = sums / np.sqrt(factorial(np.arange(1, TERMS + 1)))
    return Scores(values, coefficients, weights / weights.mean())


def distortion(coefficients: np.ndarray) -> np.ndarray:
    """From (groups, q, any) coefficients: by how much each column's ties can make a typical correlation differ."""
    powers = np.vander([-TYPICAL_CORRELATION, TYPICAL_CORRELATION], TERMS + 1, increasing=True)
    return np.ptp(np.einsum("gqk,hqk,sk->sqgh", coefficients, coefficients, powers), axis=(2, 3)).max(axis=0)


def latent_partials(scores: Scores, sets: np.ndarray, subjects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For padded rows of columns: the latent correlation of the first two given the others, and its information.

    That is one over its variance on Fisher's scale, from each subject's influence on all the correlations involved.
    """
    q, rows = scores.values.shape
    seen = ~np.isnan(scores.values)
    sets = np.where(seen.any(axis=1)[sets], sets, -1)
    sets[(sets[:, :2] < 0).any(axis=1)] = -1
    sets = np.take_along_axis(sets, np.argsort(sets < 0, axis=1, kind="stable"), axis=1)
    sizes, effect, information = count(sets), np.zeros(len(sets)), np.zeros(len(sets))
    parts = [(places, sets[places, :size]) for places, (size,) in batches(sizes, cells=sizes * rows) if size]
    if not parts:
        return effect, information
    needed = np.unique(np.concatenate([np.unique(_entries(members, q)) for _, members in parts]))
    correlations = _correlations(scores, *np.divmod(needed, q))
    values, present = np.nan_to_num(scores.values).astype(np.float32), seen.astype(np.float32)
    by_subject = csr_array((scores.weights, (subjects, np.arange(rows))))
    for places, members in parts:
        observed, latent, slope, shared = correlations[:, np.searchsorted(needed, _entries(members, q))]
        effect[places], gradient = _partial(latent)
        pull, x = (gradient / (slope * shared)).astype(np.float32), values[members]
        own = (pull * observed).astype(np.float32)
        own = own.sum(axis=2, keepdims=True) if seen.all() else own @ present[members]
        influence = by_subject @ ((pull @ x - own * x) * x).sum(axis=1).T
        variance = (influence**2).sum(axis=0) / (1 - effect[places] ** 2) ** 2
        # Rare values that never met would seem to leave no doubt, so no pair is worth more than in normal data.
        most = shared[:, 0, 1] * np.minimum(slope[:, 0, 1], 1) ** 2
        free = max(1 - (members.shape[1] + 1) / rows, 0) * (1 - 1 / by_subject.shape[0])
        information[places] = np.minimum(1 / np.maximum(variance, 1e-12), most) * free * (shared[:, 0, 1] > 3)
    return effect, information


def _entries(members: np.ndarray, q: int) -> np.ndarray:
    """(m, k, k): a number for each entry of the sets' correlation matrices, the same either way round."""
    one, other = members[:, :, None], members[:, None, :]
    return np.minimum(one, other) * q + np.maximum(one, other)


def _correlations(scores: Scores, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """(4, m): the scores' correlation, the latent one, the slope of the first in the second, and the rows shared."""
    observed, shared = np.zeros(len(one)), np.zeros(len(one))
    for places, _ in batches(np.zeros(len(one), int), cells=len(scores.weights)):
        x, y = scores.values[one[places]], scores.values[other[places]]
        both = ~np.isnan(x + y)
        shared[places] = total = np.maximum(both @ scores.weights, 1e-9)
        x, y = (np.where(both, each, 0) for each in (x, y))
        x, y = ((each - (each @ scores.weights / total)[:, None]) * both for each in (x, y))
        spread = np.sqrt((x**2 @ scores.weights) * (y**2 @ scores.weights))
        observed[places] = (x * y) @ scores.weights / np.maximum(spread, 1e-9)
    series = (scores.coefficients[one] * scores.coefficients[other]).T
    derivative, latent = polyder(series), np.zeros(len(one))
    for step in 0.5 ** np.arange(1, _BISECTIONS + 1):
        pull = (observed - polyval(latent, series, tensor=False)) * polyval(latent, derivative, tensor=False)
        latent += step * np.sign(shared * pull - PRIOR_ROWS * latent * (1 - observed**2) ** 2)
    slope = polyval(latent, derivative, tensor=False).clip(1e-3)
    return np.array([observed, np.where(one == other, 1, latent), slope, shared])


def _partial(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first two columns' partial correlation in (m, k, k) matrices, and its gradient in their entries."""
    sizes, directions = np.linalg.eigh(matrices)
    precision = (directions[:, :2] / sizes.clip(LEAST_EIGENVALUE)[:, None]) @ directions.mT
    u, v = (precision[:, end, :, None] / np.sqrt(precision[:, end, end, None, None]) for end in (0, 1))
    partial = -precision[:, 0, 1] / np.sqrt(precision[:, 0, 0] * precision[:, 1, 1])
    gradient = (u * v.mT + v * u.mT + partial[:, None, None] * (u * u.mT + v * v.mT)) / 2
    return partial, gradient * (1 - np.eye(matrices.shape[1]))
