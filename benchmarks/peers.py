"""bfviz with no options, beside pyAgrum and, where R has them, qgraph, BDgraph and bnlearn. Linux only.

Everything is pinned to one core and timed in CPU seconds. `RSCRIPTS` lists the Rscript programs to try, separated as in
PATH. Arguments name the data sets to run, by default all.
"""

import os
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import cache
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd
from scipy.special import ndtri

import bfviz
from benchmarks.common import DIRECTED, UNDIRECTED, Edges, f1, found, needs_data, one_core, show, table_of, truth_of

AGRUM = {"hill climbing": "useGreedyHillClimbing", "tabu": "useLocalSearchWithTabuList", "MIIC": "useMIIC"}
# Each setting in R, with the most variables that it is tried on. One of each package's is tried on all.
IN_R = {
    "qgraph": {"EBICglasso": 1000, "EBICglasso, thresholded": 250, "ggmModSelect": 25},
    "BDgraph": {"prior 1/2": 100, "prior 1/5": 150, "prior 3/p": 1000},
    "bnlearn": {"tabu bic": 250, "hc ebic": 1000},
}
PEERS = [*IN_R, "pyAgrum"]
PATIENCE = 30  # CPU seconds, after which a peer is stopped
MOST_LEVELS = 12  # Data with no more in any column are given to bnlearn and pyAgrum as tables.


class Learnt(NamedTuple):
    f1: float
    seconds: float
    setting: str

    def __str__(self) -> str:
        return f"{self.f1:.3f} in {self.seconds:.2g} s"


def agrum(frame: pd.DataFrame) -> Iterator[tuple[Edges, float, str]]:
    import pyagrum

    for title, method in AGRUM.items():
        if title != "MIIC" or frame.shape[1] <= 100:
            learner = pyagrum.BNLearner(frame.astype(str))
            learner.setNumberOfThreads(1)
            getattr(learner, method)()
            learner.setMaxTime(PATIENCE)
            began = time.process_time()
            dag = learner.learnDAG()
            seconds = time.process_time() - began
            yield {frozenset(map(learner.nameFromId, edge)) for edge in dag.moralGraph().edges()}, seconds, title


@cache
def rscript_with(package: str) -> str | None:
    for program in filter(shutil.which, os.environ.get("RSCRIPTS", "Rscript").split(os.pathsep)):
        if subprocess.run([program, "-e", f"library({package})"], capture_output=True, check=False).returncode == 0:
            return program
    return None


def _limit_cpu() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (PATIENCE, PATIENCE))


def in_r(package: str, frame: pd.DataFrame, kind: str) -> Iterator[tuple[Edges, float, str]]:
    program = rscript_with(package)
    with TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder, "data.csv"), index=False)
        for setting, most in IN_R[package].items() if program else ():
            if frame.shape[1] > most:
                continue
            words = [program, Path(__file__).with_suffix(".R"), package, setting, path, kind]
            try:
                output = subprocess.check_output(words, text=True, preexec_fn=_limit_cpu, stderr=subprocess.DEVNULL)
            except subprocess.SubprocessError as failure:
                print(f"{package} with {setting} gave no result: {type(failure).__name__}", file=sys.stderr)
                continue
            seconds, *edges = output.rpartition("RESULT")[2].split()
            yield {frozenset(edge.split(",")) for edge in edges}, float(seconds), setting


def best_of_peers(frame: pd.DataFrame, truth: Edges, ordered: bool) -> dict[str, Learnt]:
    """Each peer's most accurate setting. Those that take numbers get normal scores, with text coded alphabetically."""
    frame = frame.loc[:, frame.nunique() > 1]
    scores = ndtri(frame.rank() / (frame.count() + 1))
    as_tables = frame.nunique().max() <= MOST_LEVELS and frame.notna().all(axis=None)
    runs = {package: in_r(package, scores, "numbers") for package in IN_R}
    if as_tables:
        by_levels = chain(in_r("bnlearn", frame, "levels"), runs["bnlearn"] if ordered else ())
        runs |= {"bnlearn": by_levels, "pyAgrum": agrum(frame)}
    learnt = {peer: [Learnt(f1(edges, truth), *rest) for edges, *rest in each] for peer, each in runs.items()}
    return {peer: max(each, key=lambda one: (one.f1, -one.seconds)) for peer, each in learnt.items() if each}


def ours(frame: pd.DataFrame, truth: Edges, **options: object) -> tuple[bfviz.Result, Learnt]:
    began = time.process_time()
    result = bfviz.fit(frame, **options)
    seconds = time.process_time() - began
    return result, Learnt(f1(found(result), truth), seconds, result.model)


def compare(name: str) -> list[object]:
    """The last column gives bfviz 40% of the most accurate peer's time, or of BDgraph's on an undirected network."""
    frame, truth = table_of(name), truth_of(name)
    with one_core():
        peers = best_of_peers(frame, truth, ordered=name in UNDIRECTED)
        print(name, {peer: learnt.setting for peer, learnt in peers.items()}, file=sys.stderr)
        result, full = ours(frame, truth)
        hurried: object = ""
        if name in UNDIRECTED and "BDgraph" in peers:
            hurried = ours(frame, truth, model="pairwise", seconds=0.4 * peers["BDgraph"].seconds)[1]
        elif peers:
            rival = max(peers.values(), key=lambda one: (one.f1, -one.seconds))
            hurried = ours(frame, truth, model=result.model, seconds=max(0.4 * rival.seconds, 0.001))[1]
    unsettled = "" if result.converged else ", not converged"
    return [f"`{name}`", *(peers.get(peer, "") for peer in PEERS), f"{full} (`{result.model}`{unsettled})", hurried]


def main() -> None:
    needs_data()
    for name in ("likert_gaps", "child500", "gauss200"):  # to load the compiled code
        bfviz.fit(table_of(name), updates=300_000)
    names = sys.argv[1:] or [*UNDIRECTED, "random1000", *DIRECTED, "tree1000"]
    show(["Data", *PEERS, "bfviz, until converged", "bfviz, in a hurry"], map(compare, names))


if __name__ == "__main__":
    main()
