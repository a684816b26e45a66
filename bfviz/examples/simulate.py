"""The simulations of Joshi (2010), and samples from a Bayesian network."""

import re
from graphlib import TopologicalSorter

import numpy as np
import pandas as pd
from scipy.special import xlogy

SAMPLES = 120
# The published counts of each cluster's cells. The first variable changes fastest, then the second, and so on.
_QUADRUPLE = [43, 1, 1, 1, 1, 1, 6, 6, 6, 6, 1, 1, 1, 1, 1, 43]
_PAIR = [50, 10, 10, 50]
_TRIPLE_OF_TABLE_2 = [54, 2, 2, 2, 2, 2, 2, 54]
_TRIPLE_OF_TABLE_10 = [18, 7, 17, 18, 3, 32, 22, 3]  # the last is misprinted as 33; the cells sum to 120
CLUSTERS = [("x1", "x2", "x3", "x4"), ("x5", "x6"), ("x7", "x8", "x9")]
# The edges of Figure 6, with the likelihood-ratio statistics that Table 12 gives them.
FIGURE_6 = {
    ("x1", "x2"): 10.94,
    ("x1", "x3"): 13.83,
    ("x1", "x4"): 21.49,
    ("x2", "x5"): 24.53,
    ("x2", "x6"): 7.32,
    ("x2", "x7"): 10.75,
    ("x3", "x8"): 8.80,
    ("x3", "x9"): 11.42,
    ("x3", "x10"): 15.13,
}


def table2(p: int = 1000, seed: int = 1) -> pd.DataFrame:
    """Three clusters with exactly the counts of Table 2, among `p` binary variables."""
    return _clusters([_QUADRUPLE, _PAIR, _TRIPLE_OF_TABLE_2], p, seed)


def table10(p: int = 100, seed: int = 1) -> pd.DataFrame:
    """Table 2's data for the same seed, with the stronger three-way interaction of Table 10."""
    return _clusters([_QUADRUPLE, _PAIR, _TRIPLE_OF_TABLE_10], p, seed)


def figure6(seed: int = 1) -> pd.DataFrame:
    """A tree on 10 of 20 binary variables. Its tables were not published, so each is the nearest to its statistic."""
    rng = np.random.default_rng(seed)
    frame = _noise(20, rng)
    frame["x1"] = rng.permutation(SAMPLES) % 2
    for (parent, child), z in FIGURE_6.items():
        groups = [np.flatnonzero(frame[parent] == level) for level in (0, 1)]
        sizes = [len(rows) for rows in groups]
        low, high = np.indices((sizes[0] + 1, sizes[1] + 1))  # the child's ones in each group
        statistic = 2 * (_log_likelihood(low, sizes[0]) + _log_likelihood(high, sizes[1]))
        statistic -= 2 * _log_likelihood(low + high, SAMPLES)
        allowed = (abs(low + high - SAMPLES / 2) <= 12) & (high * sizes[0] > low * sizes[1])
        ones = np.unravel_index(np.where(allowed, abs(statistic - z), np.inf).argmin(), low.shape)
        chosen = np.concatenate([rng.permutation(rows)[:count] for rows, count in zip(groups, ones, strict=True)])
        frame[child] = np.isin(np.arange(SAMPLES), chosen).astype(int)
    return frame


def read_network(bif: str) -> tuple[dict[str, list[str]], dict[str, list[str]], dict[str, np.ndarray]]:
    """Each variable's levels, parents and table of probabilities, whose axes are the parents and then itself."""
    states = {name: _items(text) for name, text in re.findall(r"variable (\S+) \{[^{]*\{([^}]*)\}", bif)}
    parents, tables = {}, {}
    for name, heading, body in re.findall(r"probability \( ?([^\s|)]+) ?\|?([^)]*)\) \{([^}]*)\}", bif):
        parents[name] = _items(heading)
        tables[name] = np.empty([len(states[variable]) for variable in (*parents[name], name)])
        for given, row in re.findall(r"(?:\(([^)]*)\)|table)([^;]*);", body):
            cell = [states[parent].index(level) for parent, level in zip(parents[name], _items(given), strict=True)]
            tables[name][tuple(cell)] = np.array(_items(row), float)
    return states, parents, tables


def sample_network(bif: str, n: int, seed: int = 1) -> pd.DataFrame:
    """`n` forward samples of the network in this BIF text, with its names for the levels."""
    rng = np.random.default_rng(seed)
    states, parents, tables = read_network(bif)
    codes: dict[str, np.ndarray] = {}
    for name in TopologicalSorter(parents).static_order():
        thresholds = tables[name][tuple(codes[parent] for parent in parents[name])].cumsum(axis=-1)[..., :-1]
        codes[name] = (rng.random((n, 1)) >= thresholds).sum(axis=1)
    return pd.DataFrame({name: np.array(levels)[codes[name]] for name, levels in states.items()})


def _items(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _log_likelihood(ones: np.ndarray, size: int) -> np.ndarray:
    return xlogy(ones, ones / size) + xlogy(size - ones, 1 - ones / size)


def _noise(p: int, rng: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(rng.integers(2, size=(p, SAMPLES)).T, columns=[f"x{i + 1}" for i in range(p)])


def _clusters(tables: list[list[int]], p: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    cells = [rng.permutation(np.repeat(np.arange(len(counts)), counts)) for counts in tables]
    frame = _noise(p, rng)
    for names, cell in zip(CLUSTERS, cells, strict=True):
        for bit, name in enumerate(names):
            frame[name] = cell >> bit & 1
    return frame
