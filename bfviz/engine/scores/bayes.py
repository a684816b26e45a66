"""Log Bayes factors from a likelihood-ratio statistic (Joshi 2010, equations 2.15, 2.17 and 2.20)."""

import math

import numpy as np

from bfviz.engine.jit import helper, kernel

PRIORS = ("local", "mom", "imom")
LOCAL, MOM, IMOM = range(3)
LOCAL_SCALE = 2.0  # the local prior's default, and the largest that is chosen automatically
# A few edges say little about the size of effects, and a small scale lets chance make edges. So an automatic scale has
# a prior that grows as this power of it, which takes as much as three edges to overcome.
SCALE_POWER = 1.5
_SERIES_TERMS = 200


@helper
def log_bf(prior: int, spread: float, z: float, d: float) -> float:
    """Alternative over null for statistic `z` on `d` degrees of freedom. `spread` is n times the prior's scale."""
    if prior == IMOM:
        return _imom(spread * d * (d + 1) / 2, z, d / 2)
    g = spread if prior == LOCAL else spread * d
    shrunk = z * g / (1 + g)
    local = (shrunk - d * math.log1p(g)) / 2
    return local if prior == LOCAL else local + math.log((1 + shrunk / d) / (1 + g))


@helper
def _imom(g: float, z: float, b: float) -> float:
    """Integrate 0F1's power series term by term: the integrals are Bessel functions that obey a recurrence."""
    root = math.sqrt(2 * g)
    step = z / (4 * b)
    before, term = 1.0, step * root
    total = before + term
    if z < 2 * (b + _SERIES_TERMS):
        for k in range(1, _SERIES_TERMS):
            carried = 2 * g * step * before
            step = z / (4 * (k + 1) * (b + k))
            before, term = term, step * ((2 * k - 1) * term + carried)
            total += term
            if total > 1e250:
                break
            if before + term < 1e-11 * total and 2 * (b + k) > z:
                return math.log(total) - root
    return _imom_peak(g, z, b)


@helper
def _imom_peak(g: float, z: float, b: float) -> float:
    """Where the series is long the integrand is one narrow peak in log lambda: sum it on a grid around the peak."""
    order = b - 1
    lam = max(math.sqrt(2 * g), z - 2 * b)
    curvature = 1.0
    for _ in range(200):
        s = math.sqrt(order * order + lam * z)
        slope = g / lam - (1 + lam - lam * z / (s + order)) / 2
        curvature = max(g / lam + lam / 2 - lam * z / (4 * s), 1.0)
        lam *= math.exp(min(max(slope / curvature, -1.0), 1.0))
        if slope * slope < 1e-3 * curvature:
            break
    width = 0.85 / math.sqrt(curvature)
    peak = _log_integrand(lam, g, z, order)
    total = 1.0
    for ratio in (math.exp(width), math.exp(-width)):
        at = lam
        for _ in range(40):
            at *= ratio
            height = _log_integrand(at, g, z, order) - peak
            total += math.exp(min(height, 50.0))
            if height < -17:
                break
    return peak + math.log(total * width) + math.log(g / math.pi) / 2 + math.lgamma(b)


@helper
def _log_integrand(lam: float, g: float, z: float, order: float) -> float:
    """Without its constants, and with 0F1 from Debye's uniform expansion of the Bessel function I."""
    s = math.sqrt(order * order + lam * z)
    t = (order / s) ** 2
    correction = (3 - 5 * t) / (24 * s) + (81 - 462 * t + 385 * t * t) / (1152 * s * s)
    bessel = s - order * math.log((order + s) / 2) + math.log((1 + correction) / math.sqrt(2 * math.pi * s * lam))
    return bessel - g / lam - lam / 2


@kernel
def fill_log_bf(prior: int, spread: np.ndarray, z: np.ndarray, d: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = log_bf(prior, spread[i], z[i], d[i])
