"""The automatic scale, by empirical Bayes: that at which all pairs' tests are likeliest, whatever share are edges."""

import math

import numpy as np
from scipy.special import logsumexp

from bfviz.engine.pairwise.brackets import log_bayes_factors
from bfviz.engine.scores.bayes import IMOM, SCALE_POWER

SCALES_A_DECADE = 12
DENSITIES = 60  # on the grid that the share of edges is summed over
FEWEST_ROWS = 10  # The least scale makes the prior as wide as the default's would be on this many rows.
# On few rows that rules out ordinary effects, so it may be halved, as far as this share of the default.
ORDINARY = 0.05
# But it needs this many edges a variable, or a slight dependence among all the variables would pass for weak edges.
FEWEST_EDGES = 0.1


def tally_tests(z: np.ndarray, freedom: np.ndarray, terms: np.ndarray, untested: int) -> np.ndarray:
    """(any, 4): each distinct statistic, degrees of freedom and handicap, once rounded, and how many pairs have it.

    A handicap is minus a pair's own log prior. The `untested` pairs, which no screen picked, get a chance statistic.
    """
    rounded = np.column_stack([np.round(20 * np.sqrt(z)), 2 * freedom, np.round(4 * -terms.clip(-50, 0))]).astype(int)
    shape = rounded.max(axis=0, initial=0) + 1
    kinds, counts = np.unique(np.ravel_multi_index(rounded.T, shape), return_counts=True)
    root, halves, quarters = np.unravel_index(kinds, shape)
    return np.r_[np.column_stack([(root / 20) ** 2, halves / 2, quarters / 4, counts]), [[1, 1, 0, untested]]]


def best_scale(tests: np.ndarray, shared: float, n: float, prior: int, largest: float, edges: float) -> float:
    """Up to `largest`, for a graph with this many `edges` a variable.

    `shared` is how far the regressions' statistics exceed the sum of their neighbours' own.
    """
    z, freedom, handicap, counts = tests.T
    if not counts.sum():
        return largest
    span = max(n / FEWEST_ROWS, 1)
    if edges >= FEWEST_EDGES:
        span = max(span, min(2 * span, 1 / ORDINARY))
    grid = np.geomspace(largest / span, largest, 2 + int(SCALES_A_DECADE * math.log10(span)))
    scales = np.array([float(f"{scale:.2g}") for scale in grid]).clip(None, largest)
    scales[-1] = largest
    density = np.geomspace(0.1 / counts.sum(), 0.5, DENSITIES)[:, None]
    fits = SCALE_POWER * np.log(scales) + shared / 2 * (1.0 if prior == IMOM else n * scales / (1 + n * scales))
    for place, scale in enumerate(scales):
        log_bf = log_bayes_factors(prior, n * scale, z, freedom) - handicap
        top = log_bf.clip(0)
        by_density = np.log((1 - density) * np.exp(-top) + density * np.exp(log_bf - top)) @ counts
        fits[place] += top @ counts + logsumexp(by_density, b=density[:, 0])
    return float(scales[np.argmax(fits)])
