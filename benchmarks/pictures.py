"""How long a network takes to lay out, draw and report."""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import bfviz
from benchmarks.common import needs_data, show, table_of
from bfviz.plots.picture import layout_of, look_of, scene_of


def rows(folder: Path) -> Iterator[list[object]]:
    for name in ("likert2800", "hubs150", "random1000"):
        result = bfviz.fit(table_of(name), seconds=5)
        positions = layout_of([result], 0.5)
        steps = (
            partial(layout_of, [result], 0.5),
            partial(scene_of, result, look_of(result), positions),
            partial(result.figure, folder / "network.svg"),
            partial(result.figure, folder / "effects.svg", kind="effects"),
            partial(result.report, folder / "report.html"),
        )
        seconds = []
        for step in steps:
            step()  # The first call imports libraries, and works out the result's tables.
            began = time.perf_counter()
            step()
            seconds.append(f"{time.perf_counter() - began:.2f} s")
        yield [name, f"{result.data.p:,}", f"{len(result.found()):,}", *seconds]


if __name__ == "__main__":
    needs_data()
    with tempfile.TemporaryDirectory() as scratch:
        header = ["Data", "Variables", "Edges", "Layout", "Routes and labels", "Figure", "Effects plot", "Report"]
        show(header, rows(Path(scratch)))
