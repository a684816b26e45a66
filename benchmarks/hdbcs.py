"""HdBCS on wide data: time, peak memory and accuracy, each case in a process of its own."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

import bfviz
from benchmarks.common import DATA, Edges, f1, found, table_of, truth_of


def gaussian_network(p: int, n: int, seed: int = 1) -> tuple[pd.DataFrame, Edges]:
    """Samples of a random DAG, in shuffled columns, and its moral graph.

    Each variable has 0 to 3 parents, with coefficients of 0.4 to 0.9 in size, and noise with its parents' variance.
    """
    rng = np.random.default_rng(seed)
    x, truth = rng.normal(size=(p, n)), set()
    for v in range(1, p):
        parents = rng.choice(v, min(v, rng.integers(4)), replace=False)
        x[v] += (rng.choice([-1, 1], len(parents)) * rng.uniform(0.4, 0.9, len(parents))) @ x[parents]
        x[v] /= x[v].std()
        truth |= {frozenset([f"x{a}", f"x{b}"]) for a, b in combinations([*parents, v], 2)}
    order = rng.permutation(p)
    return pd.DataFrame(x[order].T, columns=[f"x{v}" for v in order]), truth


def _case(name: str) -> str:
    options: dict = {"odds": 1 / 7129} if name.endswith("1/p") else {}
    truth: Edges = set()
    data: pd.DataFrame | Path
    if name == "simulated":
        data, truth = gaussian_network(12_000, 150)
    elif name == "gauss200":
        data, truth = table_of(name), truth_of(name)
    elif name == "West":
        data = DATA / "expression/west2001_intensity.csv.gz"
    else:
        data = pd.DataFrame(np.random.default_rng(1).normal(size=(49, 7129)))
    bfviz.fit(gaussian_network(5, 30)[0], model="hdbcs")  # loads the compiled code
    began, cpu = time.perf_counter(), time.process_time()
    result = bfviz.fit(data, model="hdbcs", **options)
    times = f"{time.perf_counter() - began:.1f} | {time.process_time() - cpu:.1f}"
    edges = found(result)
    accuracy = f"{f1(edges, truth):.3f}" if truth else ""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    return f"| {name} | {result.data.p:,} × {result.data.n} | {times} | {peak} | {len(edges):,} | {accuracy} |"


def main() -> None:
    print("| Data | Variables used × samples | Seconds | CPU seconds | Peak MB | Edges above 0.5 | F1 |")
    print("|---|---|---|---|---|---|---|")
    names = ["simulated", "noise", "noise, odds 1/p"] + ["gauss200", "West"] * DATA.is_dir()
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for row in pool.map(_case, names):
            print(row, flush=True)


if __name__ == "__main__":
    main()
