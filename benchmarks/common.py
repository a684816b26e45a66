"""The benchmark data, which sits beside the checkout, and what the benchmarks share."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

import bfviz

DATA = Path(__file__).parents[2] / "shared" / "data"
Edges = set[frozenset[str]]
UNDIRECTED = [
    *("random100", "modules60", "hubs150", "grid49", "tight20", "curved24", "likert600", "likert2800", "likert_gaps"),
    *("symptoms1500", "symptoms20k", "mixed40"),
]
DIRECTED = [
    *("alarm1k", "alarm10k", "hepar2_5k", "andes5k", "pigs2k", "tree100", "child500", "water4k", "hailfinder3k"),
    "gauss200",
]


def table_of(name: str) -> pd.DataFrame:
    return pd.read_csv(DATA / f"benchmarks/{name}.csv.gz")


def truth_of(name: str) -> Edges:
    return set(map(frozenset, pd.read_csv(DATA / f"benchmarks/{name}_moral.csv").to_numpy()))


def needs_data() -> None:
    if not DATA.is_dir():
        print("Skipped: the benchmark data is not in ../shared/data.")
        sys.exit()


def found(result: bfviz.Result) -> Edges:
    return set(map(frozenset, result.edges.query("probability > 0.5")[["source", "target"]].to_numpy()))


def f1(edges: Edges, truth: Edges) -> float:
    return 2 * len(edges & truth) / (len(edges) + len(truth))


def gaps(*results: bfviz.Result) -> pd.Series:
    """For each edge, the largest difference in probability between any two results."""
    columns = [result.edges.set_index(["source", "target"]).probability for result in results]
    table = pd.concat(columns, axis=1).fillna(0)
    return table.max(axis=1) - table.min(axis=1)


def show(header: list[str], rows: Iterable[Iterable[object]]) -> None:
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()


@contextmanager
def one_core() -> Iterator[None]:
    """Pin this thread, and the threads and processes that it starts. Linear algebra has its threads already."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        with threadpool_limits(1):
            yield
    finally:
        os.sched_setaffinity(0, allowed)
