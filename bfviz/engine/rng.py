"""SplitMix64 (Steele, Lea and Flood 2014). The state is one uint64 in an array, so a chain can own and save it."""

import math

import numpy as np

from bfviz.engine.jit import inline

U = np.uint64


def seeded(*path: int) -> np.ndarray:
    """An independent stream for each sequence of numbers, such as (seed, chain)."""
    return np.random.SeedSequence(path[0], spawn_key=path[1:]).generate_state(1, U)


@inline
def scramble(x: int) -> int:
    """A 64-bit hash of `x`."""
    z = U(x) * U(0x9E3779B97F4A7C15)
    z = (z ^ (z >> U(30))) * U(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> U(27))) * U(0x94D049BB133111EB)
    return np.int64(z ^ (z >> U(31)))  # type: ignore[return-value]


@inline
def bits(rng: np.ndarray) -> int:
    rng[0] += U(1)
    return scramble(rng[0])


@inline
def below(rng: np.ndarray, n: int) -> int:
    """Uniform on 0 .. n - 1."""
    return ((bits(rng) & 0xFFFFFFFFFF) * n) >> 40


@inline
def uniform(rng: np.ndarray) -> float:
    return (bits(rng) & (2**53 - 1)) * 2.0**-53


@inline
def normal(rng: np.ndarray) -> float:
    return math.sqrt(-2 * math.log(1 - uniform(rng))) * math.cos(2 * math.pi * uniform(rng))
