"""95% intervals for correlations, signed and unsigned."""

import numpy as np

NORMAL_95 = 1.959964  # A normal variable lies within this many standard deviations 95% of the time,
ONE_SIDED_95 = 1.644854  # and below this many 95% of the time.
_NEARLY_ONE = 1 - 1e-12
_BISECTIONS = 20


def fisher_z(correlation: np.ndarray) -> np.ndarray:
    """Fisher's transform, kept finite for a correlation of 1."""
    return np.arctanh(np.clip(correlation, -_NEARLY_ONE, _NEARLY_ONE))


def signed_interval(correlation: np.ndarray, information: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fisher's interval. `information` is one over the variance of the transform: n - 3 for a plain correlation."""
    centre, reach = fisher_z(correlation), NORMAL_95 / np.sqrt(np.maximum(information, 1e-12))
    return np.minimum(np.tanh(centre - reach), correlation), np.maximum(np.tanh(centre + reach), correlation)


def size_of(z: np.ndarray, n: np.ndarray) -> np.ndarray:
    """The correlation that would give this likelihood-ratio statistic on n rows."""
    return np.sqrt(-np.expm1(-np.maximum(z, 0) / np.maximum(n, 1)))


def size_interval(size: np.ndarray, df: np.ndarray, information: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The interval for an unsigned correlation whose sample value, with all its upward bias, is `size`.

    The square of its transform, times `information`, is close to noncentral chi-squared (Fisher 1928). A value under
    what chance alone would give counts as that much, so that luck never rules out every effect.
    """
    information, df = np.maximum(information, 1e-12), np.maximum(df, 1)
    statistic = information * fisher_z(size) ** 2
    low, high = _root_noncentrality(statistic, df, lower=True), _root_noncentrality(np.maximum(statistic, df), df)
    return np.tanh(low / np.sqrt(information)), np.tanh(high / np.sqrt(information))


def _root_noncentrality(statistic: np.ndarray, df: np.ndarray, lower: bool = False) -> np.ndarray:
    """One limit for the root of the noncentrality, by bisection on Wilson and Hilferty's normal approximation.

    SciPy's exact inverse is a hundred times slower, which a live run with thousands of edges cannot afford.
    """
    below = np.maximum(np.sqrt(np.maximum(statistic - df, 0)) - 4 * df**0.25, 0)
    above = np.sqrt(statistic) + 4
    for _ in range(_BISECTIONS):
        root = (below + above) / 2
        mean = df + root**2
        variance = 2 * (mean + root**2) / (9 * mean**2)
        deviate = (np.cbrt(statistic / mean) - 1 + variance) / np.sqrt(variance)
        # No interval can fall below an effect near zero, so there the lower limit takes all 5% of the misses.
        limit = np.interp(root, [0, 2], [ONE_SIDED_95, NORMAL_95]) if lower else -NORMAL_95
        below, above = np.where(deviate > limit, root, below), np.where(deviate > limit, above, root)
    return below
