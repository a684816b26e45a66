"""What a predictor says about new samples, before the names and units are put back."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, stdtr, stdtrit

TAILS = (0.025, 0.975)


class NumberForecast(NamedTuple):
    """Student's t distribution for each sample's normal score."""

    centre: np.ndarray
    scale: np.ndarray
    freedom: np.ndarray

    def quantile(self, share: float) -> np.ndarray:
        return self.centre + self.scale * stdtrit(self.freedom, share)

    def between(self, cuts: np.ndarray) -> np.ndarray:
        """(samples, cuts + 1): the probability of each range that these scores mark off."""
        below = stdtr(self.freedom[:, None], (cuts - self.centre[:, None]) / self.scale[:, None])
        return np.diff(below, axis=1, prepend=0, append=1)


class LevelForecast(NamedTuple):
    """The probability of each level for each sample, and how unsure the training data leave that probability."""

    probabilities: np.ndarray  # (samples, levels)
    variances: np.ndarray

    def interval(self, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For one level of each sample, the 95% interval of the beta distribution with this mean and variance."""
        mean, variance = (np.take_along_axis(table, levels[:, None], axis=1)[:, 0] for table in self)
        inside = mean.clip(1e-9, 1 - 1e-9)
        count = (inside * (1 - inside) / np.maximum(variance, 1e-18) - 1).clip(1, 1e9)
        low, high = (betaincinv(inside * count, (1 - inside) * count, tail) for tail in TAILS)
        return np.minimum(low, mean), np.maximum(high, mean)

    def quantile(self, share: float) -> np.ndarray:
        """For ordered levels, the first at which the probabilities add up to `share`."""
        return (self.probabilities.cumsum(axis=1)[:, :-1] < share).sum(axis=1)
