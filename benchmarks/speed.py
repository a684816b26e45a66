"""Updates a second, start-up times, and how soon the hard cases are solved."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

import numpy as np
import pandas as pd

import bfviz
from benchmarks.common import f1, found, needs_data, one_core, show, table_of, truth_of
from bfviz.examples import EXAMPLES
from bfviz.examples.simulate import table2, table10

PRIORS = ["local", "mom", "imom"]


def rates() -> Iterator[list[str]]:
    cases = [("alarm10k", "graph"), ("tree1000", "graph"), ("alarm10k", "dag"), ("gauss200", "dag")]
    for name, model in [*cases, ("gauss200", "graph"), ("gauss200", "pairwise")]:
        with one_core():
            results = [bfviz.fit(table_of(name), model=model, prior=prior, chains=1, seconds=3) for prior in PRIORS]
        yield [f"`{name}`", f"`{model}`", *(f"{result.updates / result.seconds / 1e6:.1f}" for result in results)]


def command(*words: str, **environment: str) -> str:
    began = time.perf_counter()
    subprocess.run([sys.executable, *words], check=True, capture_output=True, env=os.environ | environment)
    return f"{time.perf_counter() - began:.2f} s"


def start_up() -> Iterator[list[str]]:
    yield ["`import bfviz`", command("-c", "import bfviz")]
    yield ["`bfviz --help`", command("-m", "bfviz", "--help")]
    with tempfile.TemporaryDirectory() as folder:
        fit = ["-m", "bfviz", "fit", str(EXAMPLES["figure6"].path), "--out", folder]
        yield ["`bfviz fit` on 120 × 20, the first time: compiles", command(*fit, NUMBA_CACHE_DIR=folder)]
        yield ["The same again, to convergence, with its report", command(*fit, NUMBA_CACHE_DIR=folder)]


def hard_cases() -> Iterator[list[str]]:
    rng = np.random.default_rng(0)
    xor = pd.DataFrame(rng.integers(2, size=(300, 100))).add_prefix("v")
    xor["v9"] = xor.v40 ^ xor.v71 ^ (rng.random(300) < 0.15)
    cliques = [
        bfviz.fit(xor, model="graph", prior=prior, seconds=1).cliques.set_index("members").probability
        for prior in PRIORS
    ]
    least = min(probabilities.to_dict().get(("v9", "v40", "v71"), 0) for probabilities in cliques)
    yield [
        "XOR triple among 100 variables, `graph`, 1 s: its lowest probability under the three priors",
        f"{least:.3f}",
    ]
    yield ["`tree1000`, 3 s: F1", f"{f1(found(bfviz.fit(table_of('tree1000'), seconds=3)), truth_of('tree1000')):.3f}"]
    for model, frame in (("graph", table10()), ("cluster", table2())):
        times = [bfviz.fit(frame, model=model, published=True, updates=10**7, chains=k).seconds for k in (2, 1)]
        title = f"10 million published `{model}` updates, {frame.shape[1]:,} variables"
        yield [title, "{:.1f} s in two chains, {:.1f} s in one".format(*times)]
    alarm = table_of("alarm10k")
    for title, work in (("Three priors compared", bfviz.compare_priors), ("A 12-point sweep", bfviz.sweep)):
        began = time.perf_counter()
        work(alarm)
        yield [f"{title} on `alarm10k`", f"{time.perf_counter() - began:.1f} s"]


def main() -> None:
    show(["Start-up", "Time"], start_up())
    needs_data()
    show(["Million updates a second on one core", "Model", "Local", "MoM", "iMoM"], rates())
    show(["Case", "Result"], hard_cases())


if __name__ == "__main__":
    main()
