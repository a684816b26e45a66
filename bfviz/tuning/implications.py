"""What a prior and its scale imply, before any sampling (Joshi 2010, sections 2.5 and 2.6).

An effect is standardised, about a correlation when small. With effect e in each of d directions, the statistic Z from
n rows is chi-square on d degrees of freedom with non-centrality n d e^2.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from bfviz.data import Prepared
from bfviz.errors import InputError
from bfviz.priors import log_bayes_factor
from bfviz.priors import matched_scales as matched_scales
from bfviz.settings import PRIOR_NAMES, SCALE_RANGE, Settings

Curve = tuple[np.ndarray, np.ndarray]

_SHAPE = {"local": 0.5, "mom": 1.5}  # effect^2 / (2 scale) has a gamma distribution of this shape
_POINTS = 160


def prior_density(prior: str, scale: float, effect: ArrayLike) -> np.ndarray:
    """The prior's density at each effect, in one dimension (the dissertation's Figure 1)."""
    ratio = np.maximum(np.square(effect) / scale, 1e-12)
    if prior == "imom":
        return np.exp(-1 / ratio) / ratio / math.sqrt(math.pi * scale)
    return (ratio if prior == "mom" else 1) * np.exp(-ratio / 2) / math.sqrt(2 * math.pi * scale)


def prior_densities(scales: Mapping[str, float], reach: float) -> dict[str, Curve]:
    """Each prior's density for effects within `reach` of 0."""
    half = reach * np.linspace(0, 1, _POINTS) ** 2
    effect = np.concatenate([-half[:0:-1], half])
    return {prior: (effect, prior_density(prior, scale, effect)) for prior, scale in scales.items()}


def effect_below(prior: str, scale: float, probability: float) -> float:
    """The size that an effect stays under with this prior probability (equations 2.21 and 2.22, inverted)."""
    if prior == "imom":
        return math.sqrt(scale) / float(special.erfcinv(probability))
    return math.sqrt(2 * scale * special.gammaincinv(_SHAPE[prior], probability))


def mode(prior: str, scale: float) -> float:
    """The most likely size of an effect."""
    return math.sqrt(scale * {"local": 0, "mom": 2, "imom": 1}[prior])


def scale_from_mode(prior: str, effect: float) -> float:
    if prior == "local":
        raise InputError("The local prior always peaks at no effect. Choose MoM or iMoM, or another statement.")
    _check(effect, "The effect", math.inf)
    return _in_range((effect / mode(prior, 1.0)) ** 2)


def scale_from_probability(prior: str, effect: float, probability: float) -> float:
    """The scale at which effects under `effect` have this prior probability."""
    _check(effect, "The effect", math.inf)
    _check(probability, "The probability", 1)
    return _in_range((effect / effect_below(prior, 1.0, probability)) ** 2)


def scale_from_false_positives(prior: str, rate: float, n: int, df: float = 1, log_odds: float = 0.0) -> float:
    """The scale at which an unrelated pair's log Bayes factor passes `log_odds` at this rate.

    A scale near 0 also passes nothing, as it cannot tell the hypotheses apart. This is the larger solution.
    """
    _check(rate, "The false-positive rate", 1)
    z = special.chdtri(df, rate)

    def excess(log_scale: ArrayLike) -> np.ndarray:
        return log_bayes_factor(z, df, n, prior, np.exp(log_scale)) - log_odds

    grid = np.log(np.geomspace(*SCALE_RANGE, 400))
    passing = np.flatnonzero(excess(grid) > 0)
    if not len(passing):
        raise InputError(f"Every scale gives a false-positive rate under {rate:g} here. Ask for a lower rate.")
    if passing[-1] == len(grid) - 1:
        raise InputError(f"No scale gives a false-positive rate as low as {rate:g} here. Ask for a higher rate.")
    return math.exp(optimize.brentq(excess, grid[passing[-1]], grid[passing[-1] + 1]))


def log_odds_against(settings: Settings, p: int, links: int = 0, edge_weight: float = 1.0) -> float:
    """The log Bayes factor at which an edge that joins two components is as likely as not, beside `links` others."""
    model = settings.model_spec.shown_first(settings)
    return max(-model.graph_prior(settings, p, edge_weight).log_odds(links), 0.0)


def usual_df(levels: np.ndarray) -> int:
    """The degrees of freedom of a table of two variables with the median number of levels."""
    return max(int(np.median(levels)) - 1, 1) ** 2


def usual_test(data: Prepared) -> tuple[int, int]:
    """The sample size and degrees of freedom of a typical pair's test, for the data as a model scores them."""
    if data.gaussian:
        return max(round(data.design.n), 1), usual_df(data.design.widths + 1)
    return data.n, usual_df(data.levels)


def power(z: float, n: int, df: float, effect: ArrayLike) -> np.ndarray:
    """The chance that the statistic exceeds `z` when the true effect is this."""
    return 1 - special.chndtr(z, df, n * df * np.square(effect))


@dataclass(frozen=True)
class Implications:
    """How one pair fares when it needs a log Bayes factor of `log_odds`. Rates use the chi-square approximation."""

    z: float  # the statistic that it needs
    effect: float  # the observed effect that gives that statistic
    false_positive_rate: float


def implications(prior: str, scale: float, n: int, df: float, log_odds: float = 0.0) -> Implications:
    def excess(z: float) -> float:
        return log_bayes_factor(z, df, n, prior, scale) - log_odds

    high = 10.0 * df
    while excess(high) < 0:
        high *= 4
    z = optimize.brentq(excess, 0, high) if excess(0) < 0 else 0.0
    return Implications(z, math.sqrt(z / (n * df)), float(special.chdtrc(df, z)))


def meaning(prior: str, scale: float) -> str:
    """What this scale says about real effects, in a sentence."""
    if prior == "local":
        half, most = (effect_below(prior, scale, q) for q in (0.5, 0.95))
        return f"Expects half of real effects to be under {half:.2g} and 95% under {most:.2g}; tiny ones count too."
    peak, least = mode(prior, scale), effect_below(prior, scale, 0.01)
    return f"{PRIOR_NAMES[prior]} expects real effects near {peak:.2g}, and only 1% of them under {least:.2g}."


def sampling_densities(scales: Mapping[str, float], n: int, df: float, effect: float) -> dict[str, Curve]:
    """The density of each prior's log Bayes factor when the true effect is this; 0 is the null (Figure 2)."""
    z = _quantiles(float(df), n * df * effect**2)
    return {prior: density(log_bayes_factor(z, df, n, prior, scale)) for prior, scale in scales.items()}


def edge_densities(
    scales: Mapping[str, float], n: int, z: ArrayLike, df: ArrayLike, weights: ArrayLike
) -> dict[str, Curve]:
    """The weighted density of these tests' log Bayes factors under each prior.

    Real edges span orders of magnitude, so x is arcsinh(log Bayes factor): put the tick for v at arcsinh(v).
    """
    return {
        prior: density(np.arcsinh(log_bayes_factor(z, df, n, prior, scale)), weights, least_width=0.12)
        for prior, scale in scales.items()
    }


def probability_density(probabilities: ArrayLike) -> Curve:
    """The density of the probabilities above 0.05, reflected at its bounds (Figure 5)."""
    values = np.asarray(probabilities, float)
    values, grid = values[values > 0.05], np.linspace(0.05, 1, _POINTS)
    if not len(values):
        return values, values
    x, height = density(values, least_width=0.04)
    return grid, np.interp([grid, 0.1 - grid, 2 - grid], x, height, 0, 0).sum(axis=0)


def density(values: ArrayLike, weights: ArrayLike | None = None, least_width: float = 1e-6) -> Curve:
    """A binned Gaussian kernel estimate, with Silverman's width. Empty if there is nothing to count."""
    x = np.asarray(values, float)
    w = np.ones(len(x)) if weights is None else np.asarray(weights, float)
    if not w.sum() > 0:
        return np.empty(0), np.empty(0)
    w = w / w.sum()
    spread = math.sqrt(w @ (x - w @ x) ** 2)
    width = max(0.9 * spread * (w @ w) ** 0.2, np.ptp(x) / _POINTS, least_width)
    mass, edges = np.histogram(x, _POINTS, (x.min() - 3 * width, x.max() + 3 * width), weights=w)
    grid = (edges[1:] + edges[:-1]) / 2
    return grid, np.exp(-0.5 * ((grid[:, None] - grid) / width) ** 2) @ mass / (width * math.sqrt(2 * math.pi))


@lru_cache(maxsize=64)
def _quantiles(df: float, noncentrality: float) -> np.ndarray:
    levels = (np.arange(400) + 0.5) / 400
    if noncentrality > 1e3:  # Nearly normal, and the exact quantiles are slow.
        return df + noncentrality + math.sqrt(2 * df + 4 * noncentrality) * special.ndtri(levels)
    return special.chndtrix(levels, df, noncentrality) if noncentrality else special.chdtri(df, levels)


def _in_range(scale: float) -> float:
    return min(max(scale, SCALE_RANGE[0]), SCALE_RANGE[1])


def _check(value: float, what: str, below: float) -> None:
    if not 0 < value < below:
        raise InputError(f"{what} must be above 0{' and under 1' * (below == 1)}, not {value:g}.")
