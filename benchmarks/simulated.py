"""Data from networks whose effects are known, for the benchmarks and the tests."""

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri, softmax


def partial_correlations(p: int, rng: np.random.Generator) -> np.ndarray:
    """(p, p): a ring with some chords, whose effects are of either sign and of size 0.1 to 0.3."""
    while True:
        linked = np.triu(rng.random((p, p)) < 1 / p, 1) | np.eye(p, k=1, dtype=bool) | np.eye(p, k=p - 1, dtype=bool)
        effects = linked * rng.uniform(0.1, 0.3, (p, p)) * rng.choice([1, -1], (p, p), p=[0.7, 0.3])
        if np.linalg.eigvalsh(effects + effects.T)[-1] < 0.9:
            return effects + effects.T


def normal_rows(effects: np.ndarray, n: int, rng: np.random.Generator) -> pd.DataFrame:
    """Normal data with these partial correlations."""
    covariance = np.linalg.inv(np.eye(len(effects)) - effects)
    return _named(rng.normal(size=(n, len(effects))) @ np.linalg.cholesky(covariance).T)


def binary_rows(couplings: np.ndarray, thresholds: np.ndarray, n: int, rng: np.random.Generator) -> pd.DataFrame:
    """An Ising model's zeros and ones, by Gibbs sampling. The couplings are log odds ratios."""
    values = np.zeros((n, len(couplings)))
    for _ in range(40):
        for v, row in enumerate(couplings):
            values[:, v] = rng.random(n) < expit(thresholds[v] + values @ row)
    return _named(values.astype(int))


def rated_rows(
    effects: np.ndarray, n: int, rng: np.random.Generator, shift: float = 0, levels: int = 4
) -> pd.DataFrame:
    """Ratings of `normal_rows`. The levels are equally common unless a `shift`, in standard deviations, moves them."""
    latent = normal_rows(effects, n, rng)
    return _named(np.digitize(latent / latent.std() + shift, ndtri(np.arange(1, levels) / levels)))


def ordinal_rows(couplings: np.ndarray, thresholds: np.ndarray, n: int, rng: np.random.Generator) -> pd.DataFrame:
    """An ordinal Markov random field, with a threshold for each level. The couplings are log odds ratios for a step."""
    values, levels = np.zeros((n, len(couplings))), np.arange(len(thresholds))
    for _ in range(40):
        for v, row in enumerate(couplings):
            chances = softmax(thresholds + np.outer(values @ row, levels), axis=1)
            values[:, v] = (rng.random((n, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    return _named(values.astype(int))


def with_gaps(frame: pd.DataFrame, share: float, rng: np.random.Generator) -> pd.DataFrame:
    return frame.mask(rng.random(frame.shape) < share)


def in_groups(*frames: pd.DataFrame) -> pd.DataFrame:
    """One table, whose column `arm` says "a" for the rows of the first, "b" for the second, and so on."""
    return pd.concat([frame.assign(arm=chr(ord("a") + i)) for i, frame in enumerate(frames)], ignore_index=True)


def true_values(matrix: np.ndarray, pairs: pd.DataFrame) -> np.ndarray:
    """The entry of `matrix` for each row of a table of pairs."""
    return matrix[pairs.source.str[1:].astype(int), pairs.target.str[1:].astype(int)]


def _named(values: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(values).add_prefix("v")
