"""Counts as noisy measures of a rate. The lower its mean, the more of a count is noise, and the weaker its links."""

import numpy as np
from numpy.polynomial.hermite_e import hermevander
from scipy.special import factorial, softmax
from scipy.stats import poisson

from bfviz.analysis.latent import TERMS, Scores
from bfviz.data import Prepared

NOISELESS = 50  # Counts with a higher mean measure their rates well enough.
UNEQUAL = 1.5  # So do those whose means are within this factor in all the groups, as their noise is alike.
_GRID = np.linspace(-6, 6, 241)  # of the latent variable
_CHANCES = softmax(-(_GRID**2) / 2)
_POLYNOMIALS = hermevander(_GRID, TERMS) / np.sqrt(factorial(np.arange(TERMS + 1)))
_SPREADS = np.geomspace(0.2, 3, 30)  # of the log rate


def noisy_counts(data: Prepared, parts: list[Prepared], scores: list[Scores]) -> dict[int, np.ndarray]:
    """For each count whose noise differs between the `parts`, their Hermite coefficients in its log rate."""
    rates = {}
    for v, (name, column) in enumerate(zip(data.names, data.design.first, strict=False)):
        counts = [values for part in parts if (values := _counts(part, name)) is not None]
        means = [np.nanmean(values) for values in counts]
        varies = len(counts) == len(parts) and not any(np.isnan(own.values[column]).all() for own in scores)
        if varies and UNEQUAL * min(means) < max(means) and min(means) < NOISELESS:
            rates[v] = np.array([own.coefficients[column] for own in scores])
            for number in np.flatnonzero(np.less(means, NOISELESS)):
                rates[v][number] = _in_rate(counts[number], scores[number].values[column], scores[number].weights)
    return rates


def _counts(part: Prepared, name: str) -> np.ndarray | None:
    """A variable's own values if they could be counts: whole, from 0 up, and more spread than Poisson's."""
    if name not in part.names:
        return None
    place = part.names.index(name)
    coding, points = part.codings[place], np.array(part.codings[place].points)
    if coding.is_text or points.min() < 0 or (points % 1).any():
        return None
    values = part.decode(place, part.values[place]).round()
    return values if np.nanvar(values) > np.nanmean(values) else None


def _in_rate(counts: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The Hermite coefficients of the counts' `scores` in the log rate, under the likeliest Poisson-lognormal law."""
    seen = ~np.isnan(counts + scores)
    values, first, codes = np.unique(counts[seen], return_index=True, return_inverse=True)
    shares = np.bincount(codes, weights[seen]) / weights[seen].sum()
    # The highest value stands for all that are higher, and each other for those down to the one before it.
    tops = np.r_[-1, values[:-1], np.inf][:, None]

    def chances(spread: float) -> np.ndarray:
        return np.diff(poisson.cdf(tops, shares @ values * np.exp(spread * _GRID - spread**2 / 2)), axis=0)

    best = max(map(chances, _SPREADS), key=lambda given: shares @ np.log(given @ _CHANCES + 1e-300))
    centred = scores[seen][first] - best @ _CHANCES @ scores[seen][first]
    return (centred @ best * _CHANCES) @ _POLYNOMIALS / np.sqrt(best @ _CHANCES @ centred**2)
