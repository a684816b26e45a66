"""Whether seeds agree, and whether `converged` can be believed."""

from collections.abc import Iterator

import bfviz
from benchmarks.common import gaps, needs_data, show, table_of

SMALL = ["alarm1k", "alarm10k", "hepar2_5k", "tree100", "likert600"]
LARGE = ["tree1000", "andes5k", "pigs2k", "gauss200"]


def seeds() -> Iterator[list[str]]:
    """Ten default runs of each, which stop when converged, against a run of 20 s."""
    for name in SMALL:
        frame = table_of(name)
        runs, long = [bfviz.fit(frame, seed=seed) for seed in range(10)], bfviz.fit(frame, seed=99, seconds=20)
        best = sum(run.log_posterior > long.log_posterior - 0.01 for run in runs)
        # A run is judged whenever it is stopped, so stop some at other lengths too.
        runs += [bfviz.fit(frame, seed=10 + k, updates=int(1e6 * 1.6**k)) for k in range(10)]
        believed = [run for run in runs if run.converged]
        yield [
            f"`{name}`",
            f"`{long.model}`",
            f"{sum(run.converged for run in runs[:10])}, by {max(run.seconds for run in runs[:10]):.1f} s",
            f"{best}, at {long.log_posterior:,.2f}",
            f"{gaps(*runs[:10]).max():.3f}",
            f"{max(gaps(run, long).max() for run in believed):.3f} ({len(believed)} runs)",
        ]


def large() -> Iterator[list[str]]:
    for name in LARGE:
        result = bfviz.fit(table_of(name), seconds=30, chains=2)
        edges = result.edges
        yield [
            f"`{name}`",
            f"`{result.model}`",
            f"{result.log_posterior:,.0f}",
            f"{result.diagnostics.disagreement:.2f}",
            f"{(edges.spread > 0.1).sum()}",
            f"{len(result.found())}",
            "yes" if result.converged else "no",
        ]


def main() -> None:
    needs_data()
    header = ["Data", "Model", "Converged, of 10", "Reached the best graph", "Largest gap between seeds"]
    show([*header, "Largest error of a converged run"], seeds())
    header = [
        "30 s, two chains",
        "Model",
        "Best log posterior",
        "Largest gap between chains",
        "Edges with a gap over 0.1",
    ]
    show([*header, "Edges above 0.5", "Converged"], large())


if __name__ == "__main__":
    main()
