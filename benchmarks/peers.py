"""Accuracy and time beside pyAgrum, and bnlearn and BDgraph where R has them. Linux only, as each is pinned to a core.

`RSCRIPTS` lists the Rscript programs to try, separated as in PATH.
"""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import bfviz
from benchmarks.common import DATA, Edges, f1, found, needs_data, one_core, show, table_of, truth_of

NAMES = ["alarm1k", "alarm10k", "hepar2_5k", "andes5k", "pigs2k", "tree100", "gauss200"]
AGRUM = {"hill climbing": "useGreedyHillClimbing", "tabu": "useLocalSearchWithTabuList", "MIIC": "useMIIC"}
PATIENCE = 40  # seconds, after which a peer in R is stopped
Learnt = tuple[str, float, Edges]


def agrum(name: str) -> Iterator[Learnt]:
    import pyagrum

    frame = table_of(name)
    for title, method in AGRUM.items():
        if name == "gauss200" or (title == "MIIC" and frame.shape[1] > 100):
            continue
        learner = pyagrum.BNLearner(frame.astype(str))
        learner.setNumberOfThreads(1)
        getattr(learner, method)()
        began = time.perf_counter()
        dag = learner.learnDAG()
        seconds = time.perf_counter() - began
        yield f"pyAgrum {title}", seconds, {frozenset(map(learner.nameFromId, e)) for e in dag.moralGraph().edges()}


@cache
def rscript_with(package: str) -> str | None:
    for program in filter(shutil.which, os.environ.get("RSCRIPTS", "Rscript").split(os.pathsep)):
        if subprocess.run([program, "-e", f"library({package})"], capture_output=True, check=False).returncode == 0:
            return program
    return None


def in_r(name: str) -> Iterator[Learnt]:
    """BDgraph is told the true density, which is its best setting and more than bfviz knows."""
    p = table_of(name).shape[1]
    density = len(truth_of(name)) / (p * (p - 1) / 2)
    settings = [("bnlearn", "tabu bic"), ("bnlearn", "hc ebic")]
    iterations = {"alarm1k": 50_000, "tree100": 300_000, "gauss200": 1_000_000}  # on the others it barely starts
    for package, setting in settings + [("BDgraph", str(iterations.get(name)))] * (name in iterations):
        if program := rscript_with(package):
            script, data = Path(__file__).with_suffix(".R"), DATA / f"benchmarks/{name}.csv.gz"
            words = [program, script, package, setting, data, str(density)]
            try:
                seconds, *edges = subprocess.check_output(words, text=True, timeout=PATIENCE).split()
            except subprocess.TimeoutExpired:
                print(f"<!-- {package} {setting} was stopped on {name} after {PATIENCE} s -->")
                continue
            title = "BDgraph rjmcmc" if package == "BDgraph" else f"{package} {setting}"
            yield title, float(seconds), {frozenset(edge.split(",")) for edge in edges}


def compare(name: str) -> list[str]:
    frame, truth = table_of(name), truth_of(name)
    options = {"model": "dag", "scale": "auto", "data_type": "gaussian" if name == "gauss200" else "categorical"}
    bfviz.fit(frame, updates=1000, **options)  # loads the compiled code
    full = f1(found(bfviz.fit(frame, seconds=15, **options)), truth)
    with one_core():
        peers = [(f1(edges, truth), -seconds, title) for title, seconds, edges in (*agrum(name), *in_r(name))]
        if not peers:
            return [f"`{name}`", "none installed", "", "", f"{full:.3f}"]
        score, seconds, title = max(peers)
        began = time.perf_counter()
        quick = bfviz.fit(frame, seconds=max(-0.4 * seconds, 0.25), **options)
        took = time.perf_counter() - began
    ours = f"{f1(found(quick), truth):.3f} in {took:.2f} s"
    return [f"`{name}`", title, f"{score:.3f} in {-seconds:.2f} s", ours, f"{full:.3f}"]


def main() -> None:
    needs_data()
    header = ["Data", "Most accurate peer", "Its F1, one core", "bfviz, one core", "bfviz, 15 s on two cores"]
    show(header, map(compare, NAMES))


if __name__ == "__main__":
    main()
