"""Over networks simulated afresh: of the edges given a probability, how many are true?"""

from itertools import combinations, product

import networkx as nx
import numpy as np
import pandas as pd
from scipy.special import softmax

import bfviz
from benchmarks.common import Edges, show
from benchmarks.hdbcs import gaussian_network

P, SIZES, REPEATS = 30, (150, 600, 3000), 3
BINS = [0.05, 0.2, 0.4, 0.6, 0.8, 0.9, 1.0]


def categorical_dag(n: int, rng: np.random.Generator) -> tuple[np.ndarray, Edges]:
    """Two or three levels, up to three parents, and tables drawn from a Dirichlet(1)."""
    levels, x, truth = rng.integers(2, 4, P), np.zeros((n, P), int), set()
    for v in range(P):
        parents = rng.choice(v, min(v, rng.integers(4)), replace=False) if v else np.zeros(0, int)
        table = rng.dirichlet(np.ones(levels[v]), tuple(levels[parents]))
        x[:, v] = (rng.random((n, 1)) > table[tuple(x[:, parents].T)].cumsum(axis=-1)).sum(axis=1)
        truth |= {frozenset((f"x{a}", f"x{b}")) for a, b in combinations([*parents, v], 2)}
    return x, truth


def undirected(n: int, rng: np.random.Generator, gaussian: bool) -> tuple[np.ndarray, Edges]:
    """A random graph with cycles and no regard for chords: a Gaussian field, or an Ising model by Gibbs sampling."""
    graph = nx.gnm_random_graph(P, P, seed=int(rng.integers(2**31)))
    weights = np.triu(nx.to_numpy_array(graph) * rng.choice([-1, 1], (P, P)) * rng.uniform(0.3, 0.7, (P, P)))
    weights += weights.T
    if gaussian:
        precision = weights + np.diag(0.2 + np.abs(weights).sum(axis=1))
        x = rng.multivariate_normal(np.zeros(P), np.linalg.inv(precision), n)
    else:
        x = rng.choice([-1, 1], (n, P))
        for _, v in product(range(200), range(P)):
            x[:, v] = np.where(rng.random(n) < softmax(np.outer(x @ weights[v], [1, -1]), axis=1)[:, 0], 1, -1)
    return x, {frozenset((f"x{a}", f"x{b}")) for a, b in graph.edges}


def calibrate(network: str, data: str, model: str) -> list[str]:
    pairs = []
    for seed, n in enumerate(SIZES * REPEATS):
        rng = np.random.default_rng(seed)
        if network == "directed" and data != "categorical":
            frame, truth = gaussian_network(P, n, seed)
        else:
            x, truth = categorical_dag(n, rng) if network == "directed" else undirected(n, rng, data != "categorical")
            frame = pd.DataFrame(x).add_prefix("x")
        options = {"model": model, "data_type": "gaussian" if data == "Gaussian" else "categorical"}
        edges = bfviz.fit(frame, scale="auto" if model == "dag" else None, updates=5_000_000, **options).edges
        pairs += [(row.probability, frozenset((row.source, row.target)) in truth) for row in edges.itertuples()]
    table = pd.DataFrame(pairs, columns=["probability", "true"])
    bins = table.true.groupby(pd.cut(table.probability, BINS), observed=False).agg(["mean", "size"])
    return [f"`{model}`", network, data, *(f"{share:.2f} ({count})" for share, count in bins.itertuples(index=False))]


def main() -> None:
    cases = product(["dag", "graph"], ["directed", "undirected"], ["categorical", "Gaussian", "cut into levels"])
    header = ["Model", "Network", "Data", *(f"{low}–{high}" for low, high in zip(BINS, BINS[1:], strict=False))]
    show(header, (calibrate(network, data, model) for model, network, data in cases))


if __name__ == "__main__":
    main()
