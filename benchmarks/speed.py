"""Updates a second, start-up times, and how soon the hard cases are solved."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations
from multiprocessing import get_context

import numpy as np
import pandas as pd

import bfviz
from benchmarks.common import DATA, Edges, f1, found, needs_data, one_core, show, table_of, truth_of
from benchmarks.hdbcs import gaussian_network
from bfviz.examples import EXAMPLES
from bfviz.examples.simulate import table2, table10
from bfviz.result import Run

PRIORS = ["local", "mom", "imom"]
LARGE = {"random1000": 9, "Golub": 9, "12,000 variables × 150 rows, from a DAG": 55}  # with the seconds to give each


def rates() -> Iterator[list[str]]:
    for name, model in [
        ("likert2800", "pairwise"),
        ("hubs150", "pairwise"),
        ("alarm10k", "dag"),
        ("alarm10k", "graph"),
    ]:
        with one_core():
            results = [bfviz.fit(table_of(name), model=model, prior=prior, chains=1, seconds=2) for prior in PRIORS]
        yield [f"`{name}`", f"`{model}`", *(f"{result.updates / result.seconds / 1e6:.1f}" for result in results)]


def command(*words: str, **environment: str) -> str:
    began = time.perf_counter()
    subprocess.run([sys.executable, *words], check=True, capture_output=True, env=os.environ | environment)
    return f"{time.perf_counter() - began:.2f} s"


def start_up() -> Iterator[list[str]]:
    yield ["`import bfviz`", command("-c", "import bfviz")]
    yield ["`bfviz --help`", command("-m", "bfviz", "--help")]
    for example in ("survey", "alarm"):
        with tempfile.TemporaryDirectory() as folder:
            fit = ["-m", "bfviz", "fit", str(EXAMPLES[example].path), "--out", folder]
            yield [
                f"`bfviz fit` on the `{example}` example, with nothing compiled",
                command(*fit, NUMBA_CACHE_DIR=folder),
            ]
            yield ["The same again, to convergence, with its report", command(*fit, NUMBA_CACHE_DIR=folder)]


def large(name: str) -> str:
    """With no options, in a process of its own for the sake of its peak memory."""
    bfviz.fit(table_of("likert600"), updates=1000)  # loads the compiled code
    if name == "Golub":
        data, truth = DATA / "expression/golub_72.csv.gz", None
    else:
        data, truth = (table_of(name), truth_of(name)) if name == "random1000" else gaussian_network(12_000, 150)
    began, notes = time.perf_counter(), []

    def watch(run: Run) -> bool:
        seconds = time.perf_counter() - began
        if not notes and (edges := found(run.result(resumable=False))):
            notes.append(f"a first network in {time.perf_counter() - began:.1f} s" + _scored(edges, truth))
        return seconds > LARGE[name]

    result = bfviz.fit(data, progress=watch)
    notes.append(f"`{result.model}` after {time.perf_counter() - began:.0f} s" + _scored(found(result), truth))
    return "; ".join([*notes, f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB"])


def _scored(edges: Edges, truth: Edges | None) -> str:
    return f" (F1 {f1(edges, truth):.3f})" if truth else ""


def hard_cases() -> Iterator[list[str]]:
    rng = np.random.default_rng(0)
    xor = pd.DataFrame(rng.integers(2, size=(300, 100))).add_prefix("v")
    xor["v9"] = xor.v40 ^ xor.v71 ^ (rng.random(300) < 0.15)
    xor_edges = [found(bfviz.fit(xor, prior=prior, seconds=1)) for prior in PRIORS]
    exact = sum(edges == set(map(frozenset, combinations(["v9", "v40", "v71"], 2))) for edges in xor_edges)
    yield ["A noisy XOR triple among 100 variables, 1 s", f"found exactly under {exact} of the 3 priors"]
    for name in LARGE:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            yield [name, process.submit(large, name).result()]
    for model, frame in (("graph", table10()), ("cluster", table2())):
        times = [bfviz.fit(frame, model=model, published=True, updates=10**7, chains=k).seconds for k in (2, 1)]
        title = f"10 million published `{model}` updates, {frame.shape[1]:,} variables"
        yield [title, "{:.1f} s in two chains, {:.1f} s in one".format(*times)]
    survey = table_of("likert2800")
    for title, work in (("Three priors compared", bfviz.compare_priors), ("A 12-point sweep", bfviz.sweep)):
        began = time.perf_counter()
        work(survey)
        yield [f"{title} on `likert2800`", f"{time.perf_counter() - began:.1f} s"]


def main() -> None:
    show(["Start-up", "Time"], start_up())
    needs_data()
    show(["Million updates a second on one core", "Model", "Local", "MoM", "iMoM"], rates())
    show(["Case", "Result"], hard_cases())


if __name__ == "__main__":
    main()
