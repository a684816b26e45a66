"""Each variable's place in the network, with its uncertainty, and the posterior draws that this comes from."""

from collections.abc import Iterator
from itertools import islice, pairwise

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bfviz.analysis.communities import find_communities, stays_with
from bfviz.analysis.effects import Effects
from bfviz.analysis.forecasts import TAILS
from bfviz.analysis.intervals import fisher_z, size_interval
from bfviz.analysis.missed import MissedEdges
from bfviz.analysis.network import Network
from bfviz.analysis.partial import regress, residuals, shared_rows
from bfviz.engine.neighbours import ROWS_A_COLUMN, columns_of, count, places_among
from bfviz.engine.scores.regression_tests import steadied
from bfviz.errors import InputError

DRAWS = 400  # for the intervals
COMMUNITY_WORK = 15_000  # Communities are found again in as many draws as hold this many edges,
FEWEST_PARTITIONS, MOST_PARTITIONS = 5, 100  # within these limits.
MOST_CORRELATED = 200  # Up to this many variables, the errors of effects are drawn together, and beyond, one by one.
MOST_DRAWN_CELLS = 10**8


def node_table(network: Network) -> pd.DataFrame:
    """A row for each variable: see `Result.nodes`."""
    p, effects = network.data.p, network.effects

    def centralities(pairs: np.ndarray, effect: np.ndarray, signed: np.ndarray, share: ArrayLike = 1) -> np.ndarray:
        by_edge = np.array([np.ones(len(pairs)), np.abs(effect), effect * signed]) * share
        return np.array([np.bincount(pairs.ravel(), np.repeat(row, 2), p) for row in by_edge])

    pairs, drawn_effects, graphs = _sampled(network)
    edges = max(sum(map(len, graphs)) / len(graphs), 1)
    partitions = int(np.clip(COMMUNITY_WORK // edges, FEWEST_PARTITIONS, MOST_PARTITIONS))
    drawn, fuller, stays = [], [], []
    missed, rng = MissedEdges(network, pairs), np.random.default_rng(1)
    for number, (held, effect) in enumerate(islice(_draws(network, pairs, drawn_effects, graphs, seed=0), DRAWS)):
        drawn.append(centralities(pairs[held], effect, drawn_effects.signed[held]))
        fuller.append(drawn[-1] + centralities(*missed.draw(held, rng)))
        if number < partitions:
            stays.append(stays_with(network.communities, find_communities(p, pairs[held], np.abs(effect), starts=1)))
    means = centralities(network.pairs, effects.effect, effects.signed, network.probability)
    limits = np.quantile([drawn, fuller], TAILS, axis=1, method="inverted_cdf")
    lows, highs = limits[0].min(axis=0), limits[1].max(axis=0)
    columns: dict[str, object] = {"variable": network.data.names}
    for name, mean, low, high in zip(("degree", "strength", "influence"), means, lows, highs, strict=True):
        columns |= {name: mean, f"{name}_low": np.minimum(low, mean), f"{name}_high": np.maximum(high, mean)}
    names = ("predictability", "predictability_low", "predictability_high")
    columns |= dict(zip(names, _predictability(network), strict=True))
    return pd.DataFrame(columns | {"community": network.communities, "community_probability": np.mean(stays, axis=0)})


def draw_table(network: Network, draws: int, seed: int) -> pd.DataFrame:
    """A row for each edge of each draw: see `Result.draws`."""
    pairs, effects, graphs = _sampled(network)
    most = MOST_DRAWN_CELLS // 4 // max(max(map(len, graphs)), 1)
    if not (isinstance(draws, int | np.integer) and 1 <= draws <= most):
        raise InputError(f"count cannot be {draws!r}. Use a whole number from 1 to {most:,}.")
    held, effect = zip(*islice(_draws(network, pairs, effects, graphs, seed), draws), strict=True)
    ends = np.array(network.data.names, object)[pairs[np.concatenate(held)]]
    number = np.repeat(np.arange(draws), [len(each) for each in held])
    return pd.DataFrame({"draw": number, "source": ends[:, 0], "target": ends[:, 1], "effect": np.concatenate(effect)})


def _sampled(network: Network) -> tuple[np.ndarray, Effects, list[np.ndarray]]:
    """The pairs that any sampled graph holds, their effects, and each graph as places among them."""
    pairs = np.unique(np.sort(np.concatenate(network.graphs), axis=1), axis=0)
    places = places_among(np.concatenate(network.graphs), pairs)
    return pairs, network.effects_of(pairs), np.split(places, np.cumsum([len(each) for each in network.graphs])[:-1])


def _draws(
    network: Network, pairs: np.ndarray, effects: Effects, graphs: list[np.ndarray], seed: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Without end: a sampled graph's places among `pairs`, and an effect for each that is drawn around its estimate."""
    rng = np.random.default_rng(seed)
    centre, spread = fisher_z(effects.effect), 1 / np.sqrt(np.maximum(effects.information, 1))
    root = _error_root(network)
    while True:
        for number in rng.permutation(len(graphs)):
            held = graphs[number]
            errors = rng.normal(size=len(held)) if root is None else _errors(root, pairs[held], rng)
            effect = np.tanh(centre[held] + spread[held] * errors)
            yield held, np.where(effects.signed[held], effect, np.abs(effect))


def _error_root(network: Network) -> np.ndarray | None:
    """A square root of the precision matrix that the effects imply, scaled to ones on its diagonal."""
    if network.data.p > MOST_CORRELATED:
        return None
    precision = np.zeros((network.data.p,) * 2)
    precision[tuple(network.pairs.T)] = -network.probability * network.effects.effect * network.effects.signed
    sizes, directions = np.linalg.eigh(precision + precision.T + np.eye(len(precision)))
    root = directions * np.sqrt(sizes.clip(0.01))
    return root / np.linalg.norm(root, axis=1, keepdims=True)


def _errors(root: np.ndarray, pairs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Standard normal errors, correlated as those of partial correlations are when the precision is Wishart.

    Two neighbours that are alike compete for one variable, so its strength varies less than its edges suggest.
    """
    noise = rng.normal(size=root.shape)
    change, (a, b) = root @ (noise + noise.T) @ root.T / np.sqrt(2), pairs.T
    r = (root[a] * root[b]).sum(axis=1)
    return (change[a, b] - r * (change[a, a] + change[b, b]) / 2) / (1 - r**2)


def _predictability(network: Network) -> np.ndarray:
    """(3, p): the share of each variable's variance that the others explain, less chance, with its interval.

    Weak links that the network misses add up, so all the others are used if the rows allow, and else its neighbours.
    """
    design, everyone = network.data.design, np.arange(network.data.p)
    width, rows = design.first[-1], shared_rows(design, np.c_[everyone, everyone]) * design.worth
    n = rows * rows.mean() / (design.values.shape[1] * design.worth)  # Gaps in the others cost something too.
    if width * ROWS_A_COLUMN <= n.min() and len(design.correlations.matrix):
        precision, columns = np.linalg.inv(steadied(design, np.arange(width)[None])[0]), width - design.widths
        blocks = (precision[start:end, start:end] for start, end in pairwise(design.first))
        left = np.concatenate([np.linalg.inv(block).diagonal() for block in blocks])
    else:
        around = columns_of(network.predictors, design.first)
        left, columns = regress(design, np.arange(width), np.repeat(around, design.widths, axis=0)).left, count(around)
    for v in np.intersect1d(network.run.interactions.triples, np.arange(design.p)):
        left[design.first[v] : design.first[v + 1]] *= _left_by_products(network, v)
    explained = 1 - np.add.reduceat(left, design.first[:-1]) / design.widths
    adjusted = np.maximum(1 - (1 - explained) * (n - 1) / np.maximum(n - 1 - columns, 1), 0)
    low, high = np.square(size_interval(np.sqrt(explained.clip(0)), columns, n - 1 - columns / 2))
    return np.array([adjusted, np.minimum(low, adjusted), np.maximum(high, adjusted)]) * (columns > 0)


def _left_by_products(network: Network, v: int) -> np.ndarray:
    """For each of a variable's columns: of what its neighbours leave, the share that its interactions leave too."""
    design, terms = network.data.design, network.run.interactions.terms()
    own, seen = np.arange(*design.first[v : v + 2]), ~np.isnan(design.values[v])
    around = np.repeat(columns_of(network.predictors[[v]], design.first), len(own), axis=0)
    roots = np.ones(seen.sum()) if design.weights is None else np.sqrt(design.weights[seen])
    before = (residuals(design, own, around)[:, seen] * roots).T
    products = (np.nan_to_num(np.vstack([design.term(a, b) for _, a, b in terms[terms[:, 0] == v]]))[:, seen] * roots).T
    after = before - products @ np.linalg.lstsq(products, before)[0]
    return (after**2).sum(axis=0) / (before**2).sum(axis=0).clip(1e-12)
