"""Over networks simulated afresh, with no options: of the edges given a probability, how many are true?"""

from collections import Counter
from collections.abc import Callable
from itertools import combinations, pairwise, product

import networkx as nx
import numpy as np
import pandas as pd

import bfviz
from benchmarks.common import Edges, f1, found, show
from benchmarks.simulated import binary_rows, normal_rows, with_gaps

VARIABLES, ROWS, EDGES_A_VARIABLE = (15, 40), (200, 800, 3000), (1, 2.5)
BINS = [0.05, 0.2, 0.4, 0.6, 0.8, 0.9, 1.0]
UPDATES = 600_000  # At this length the Monte Carlo error is small beside the width of a range.
Simulated = tuple[pd.DataFrame, Edges]


def strengths(p: int, density: float, rng: np.random.Generator) -> tuple[np.ndarray, Edges]:
    """A random graph with no regard for chords. Its effects have either sign, and some are too small to see."""
    graph = nx.gnm_random_graph(p, int(density * p), seed=int(rng.integers(2**31)))
    effects = np.triu(nx.to_numpy_array(graph) * rng.choice([-1, 1], (p, p)) * rng.uniform(0.03, 0.3, (p, p)))
    effects += effects.T
    return effects * min(1, 0.9 / np.linalg.eigvalsh(effects)[-1]), {
        frozenset((f"v{a}", f"v{b}")) for a, b in graph.edges
    }


def numbers(p: int, n: int, density: float, rng: np.random.Generator) -> Simulated:
    effects, truth = strengths(p, density, rng)
    return np.exp(normal_rows(effects, n, rng)), truth


def items_with_gaps(p: int, n: int, density: float, rng: np.random.Generator) -> Simulated:
    """Normal variables cut into five-point items, with a tenth of the answers missing."""
    effects, truth = strengths(p, density, rng)
    rows = normal_rows(effects, n, rng)
    return with_gaps((rows / rows.std() * 1.2).round().clip(-2, 2) + 3, 0.1, rng), truth


def symptoms(p: int, n: int, density: float, rng: np.random.Generator) -> Simulated:
    effects, truth = strengths(p, density, rng)
    return binary_rows(4 * effects, -2 * effects.sum(axis=1) - rng.uniform(0, 1, p), n, rng), truth


def directed_tables(p: int, n: int, density: float, rng: np.random.Generator) -> Simulated:
    """Two or three levels, and tables drawn from a Dirichlet(1)."""
    levels, x, truth = rng.integers(2, 4, p), np.zeros((n, p), int), set()
    for v in range(p):
        parents = rng.choice(v, min(v, rng.integers(int(density) + 2)), replace=False) if v else np.zeros(0, int)
        table = rng.dirichlet(np.ones(levels[v]), tuple(levels[parents]))
        x[:, v] = (rng.random((n, 1)) > table[tuple(x[:, parents].T)].cumsum(axis=-1)).sum(axis=1)
        truth |= {frozenset((f"x{a}", f"x{b}")) for a, b in combinations([*parents, v], 2)}
    return pd.DataFrame(x).add_prefix("x"), truth


def directed_numbers(p: int, n: int, density: float, rng: np.random.Generator) -> Simulated:
    """Slopes of either sign, and of size 0.03 to 0.7."""
    x, truth = rng.normal(size=(n, p)), set()
    for v in range(1, p):
        parents = rng.choice(v, min(v, rng.integers(int(density) + 2)), replace=False)
        x[:, v] += x[:, parents] @ (rng.choice([-1, 1], len(parents)) * rng.uniform(0.03, 0.7, len(parents)))
        x[:, v] /= x[:, v].std()
        truth |= {frozenset((f"x{a}", f"x{b}")) for a, b in combinations([*parents, v], 2)}
    return pd.DataFrame(x).add_prefix("x"), truth


KINDS: dict[str, Callable[..., Simulated]] = {
    "Undirected, skewed numbers": numbers,
    "Undirected, five-point items with gaps": items_with_gaps,
    "Undirected, yes or no": symptoms,
    "Directed, tables": directed_tables,
    "Directed, numbers": directed_numbers,
}


def ranges(pairs: pd.DataFrame) -> list[str]:
    bins = pairs.true.groupby(pd.cut(pairs.probability, BINS), observed=False).agg(["mean", "size"])
    return [f"{share:.3f} ({count})" if count else "" for share, count in bins.itertuples(index=False)]


def main() -> None:
    rows, everything = [], []
    for number, (kind, simulate) in enumerate(KINDS.items()):
        pairs, scores, models = [], [], Counter()
        for seed, shape in enumerate(product(VARIABLES, ROWS, EDGES_A_VARIABLE)):
            frame, truth = simulate(*shape, np.random.default_rng([number, seed]))
            result = bfviz.fit(frame, updates=UPDATES)
            pairs += [
                (row.probability, frozenset((row.source, row.target)) in truth) for row in result.edges.itertuples()
            ]
            scores.append(f1(found(result), truth))
            models[result.model] += 1
        everything.append(pd.DataFrame(pairs, columns=["probability", "true"]))
        chosen = ", ".join(f"`{model}` {count}" for model, count in models.most_common())
        rows.append([kind, chosen, f"{np.mean(scores):.3f}", *ranges(everything[-1])])
    rows.append(["All", "", "", *ranges(pd.concat(everything, ignore_index=True))])
    show(["Networks", "Chosen", "F1", *(f"{low}–{high}" for low, high in pairwise(BINS))], rows)


if __name__ == "__main__":
    main()
