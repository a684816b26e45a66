"""Spacing the temperatures so that neighbours swap equally often (Syed et al. 2022)."""

import numpy as np
from scipy.special import erfinv

STEP = 0.6  # of the barrier between neighbours: about 45% of swaps are accepted


def first_ladder(hottest: float, most: int) -> np.ndarray:
    return np.geomspace(1, hottest, 2 + int(-2 * np.log(hottest)))[:most]


def respace(betas: np.ndarray, rejected: np.ndarray, hottest: float, most: int) -> np.ndarray:
    """Inverse temperatures from 1 towards `hottest`, as far as `most` rungs reach.

    `rejected` is the share of swaps refused between each of `betas` and the next. It saturates at 1, so it is turned
    into a barrier as for normally distributed scores.
    """
    heat, top = -np.log(betas), -np.log(hottest)
    climbed = np.r_[0, np.cumsum(2 / np.sqrt(np.pi) * erfinv(rejected.clip(1e-3, 0.99)))]
    if top > heat[-1]:
        heat, climbed = np.r_[heat, top], np.r_[climbed, climbed[-1] * top / heat[-1]]
    total = min(np.interp(top, heat, climbed), (most - 1) * STEP)
    return np.exp(-np.interp(np.linspace(0, total, 1 + int(np.ceil(total / STEP - 1e-9))), climbed, heat))
