"""With no options: where a few variables drive all the rest, the edges found with them and the false ones elsewhere."""

import time
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit

import bfviz
from benchmarks.common import found, show

SIZES = ((100, 20), (200, 1000), (2000, 300))
FEW, SMALL, SEEDS = (6, 12, 20), 100, range(500, 516)  # followers, rows, and the tables of each kind
Drawn = tuple[np.ndarray, dict[str, np.ndarray]]  # the followers' (rows, count) values, and the hubs


def slopes(causes: int, count: int, rng: np.random.Generator) -> np.ndarray:
    return rng.uniform(0.7, 1.5, (causes, count)) * rng.choice([-1, 1], (causes, count))


def numbers(rows: int, count: int, rng: np.random.Generator) -> Drawn:
    hubs = rng.normal(size=(rows, 3))
    return rng.normal(hubs @ slopes(3, count, rng)), dict(zip(("age", "dose", "weight"), hubs.T, strict=True))


def tissues(rows: int, count: int, rng: np.random.Generator) -> Drawn:
    tissue = rng.integers(4, size=rows)
    return rng.normal(slopes(4, count, rng)[tissue]), {"tissue": np.array([*"abcd"])[tissue]}


def waves(rows: int, count: int, rng: np.random.Generator) -> Drawn:
    dose = rng.random(rows)
    return rng.normal(1.5 * np.sin(5 * dose[:, None] + rng.uniform(0, 6, count))), {"dose": dose}


def symptoms(rows: int, count: int, rng: np.random.Generator) -> Drawn:
    severity = rng.normal(size=rows)
    return 1 * (rng.random((rows, count)) < expit(1.5 * severity - 2)[:, None]), {"severity": severity}


KINDS: dict[str, Callable[[int, int, np.random.Generator], Drawn]] = {
    "Three numbers": numbers,
    "Four tissues": tissues,
    "A dose, over which each rises and falls": waves,
    "A severity, with symptoms": symptoms,
}


def drawn(kind: str, rows: int, count: int, seed: int) -> tuple[pd.DataFrame, set[str]]:
    """A table, and the names of its hubs."""
    values, hubs = KINDS[kind](rows, count, np.random.default_rng(seed))
    return pd.DataFrame(values).add_prefix("v").assign(**hubs), set(hubs)


def outcome(kind: str, rows: int, count: int) -> str:
    table, hubs = drawn(kind, rows, count, 11)
    start = time.perf_counter()
    result = bfviz.fit(table)
    seconds = time.perf_counter() - start
    ends = np.bincount([len(edge & hubs) for edge in found(result)], minlength=3)
    took = f"{seconds:.1f} s" if result.converged else "not converged"
    return f"{ends[1] / count / len(hubs):.0%}, {ends[0] + ends[2]} false, {took}"


def false_links(kind: str, count: int) -> str:
    """Between followers, in each of several small tables."""
    counts = []
    for seed in SEEDS:
        table, hubs = drawn(kind, SMALL, count, seed)
        edges = found(bfviz.fit(table))
        counts.append(sum(edge.isdisjoint(hubs) for edge in edges))
    return f"{np.mean(counts):.1f} ({max(counts)})"


def main() -> None:
    print("The share of the hubs' edges that are found, the false edges, and the time.\n")
    header = ["Hubs", *(f"{count:,} followers on {rows:,} rows" for rows, count in SIZES)]
    show(header, ([kind, *(outcome(kind, *size) for size in SIZES)] for kind in KINDS))
    print(f"False links between followers on {SMALL} rows: the mean of {len(SEEDS)} tables, and the most.\n")
    header = ["Hubs", *(f"{count} followers" for count in FEW)]
    show(header, ([kind, *(false_links(kind, count) for count in FEW)] for kind in KINDS))


if __name__ == "__main__":
    main()
