"""Spacing the temperatures so that neighbours swap equally often (Syed et al. 2022)."""

import numpy as np
from scipy.special import erfinv

MOST_RUNGS = 48
STEP = 0.6  # of the barrier between neighbours: about 45% of swaps are accepted


def first_ladder(hottest: float) -> np.ndarray:
    return np.geomspace(1, hottest, 2 + int(-2 * np.log(hottest)))


def barrier(rejected: np.ndarray) -> np.ndarray:
    """The barrier from the coldest rung to each. Rejection rates saturate, so they are read as for normal energies."""
    return np.r_[0, np.cumsum(2 / np.sqrt(np.pi) * erfinv(rejected.clip(1e-3, 0.99)))]


def respace(betas: np.ndarray, rejected: np.ndarray, hottest: float) -> np.ndarray:
    """Inverse temperatures from 1 to `hottest`, from the share of swaps rejected between each of `betas` and the next."""
    heat, climbed = -np.log(betas), barrier(rejected)
    top = -np.log(hottest)
    if top > heat[-1]:
        heat, climbed = np.r_[heat, top], np.r_[climbed, climbed[-1] * top / heat[-1]]
    total = np.interp(top, heat, climbed)
    rungs = int(np.clip(np.ceil(total / STEP) + 1, 2, MOST_RUNGS))
    return np.exp(-np.interp(np.linspace(0, total, rungs), climbed, heat))
