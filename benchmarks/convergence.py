"""With no options and every core: how soon each table converges, and whether another seed agrees.

Arguments name the data sets to run, by default all.
"""

import sys
import time

import bfviz
from benchmarks.common import DATA, DIRECTED, UNDIRECTED, f1, found, gaps, needs_data, show, table_of, truth_of
from bfviz.examples import EXAMPLES

REAL = {
    "bfi": DATA / "tables/bfi.csv",
    "asthma": DATA / "snp/asthma.csv",
    "sachs_continuous": DATA / "tables/sachs_continuous.tsv",
    "mushroom": DATA / "tables/mushroom.csv.gz",
    "pbmc": EXAMPLES["pbmc"].path,
    "survey": EXAMPLES["survey"].path,
    "alarm": EXAMPLES["alarm"].path,
}


def row(name: str) -> list[object]:
    """A run that does not converge is not repeated."""
    data = bfviz.load(REAL[name]) if name in REAL else table_of(name)
    began = time.perf_counter()
    result = bfviz.fit(data)
    seconds = time.perf_counter() - began
    if result.converged:
        outcome = [f"{seconds:.1f} s", f"{gaps(result, bfviz.fit(data, seed=2)).max():.3f}"]
    else:
        unsettled = len(result.diagnostics.unsettled)
        outcome = [f"no: chains differ on {unsettled} edges, by up to {result.diagnostics.disagreement:.2f}", ""]
    accuracy = "" if name in REAL else f"{f1(found(result), truth_of(name)):.3f}"
    return [f"`{name}`", f"{result.data.n:,} × {result.data.p:,}", f"`{result.model}`", accuracy, *outcome]


def main() -> None:
    needs_data()
    for name in ("likert_gaps", "child500", "gauss200"):  # to load the compiled code
        bfviz.fit(table_of(name), updates=300_000)
    names = sys.argv[1:] or [*REAL, *UNDIRECTED, "random1000", *DIRECTED, "tree1000"]
    show(["Data", "Rows × variables", "Model", "F1", "Converged in", "Gap to a second seed"], map(row, names))


if __name__ == "__main__":
    main()
