"""Write sample runs in the present format, once, when a release first has it: `python -m tests.saved.make`."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from bfviz.runs.migrations import FORMAT
from tests.runs.test_saved import KINDS, POSITIONS, partway

COLUMNS = ["source", "target", "probability", "z", "log_bf"]


def main(folder):
    folder.mkdir()  # A released format's files stay as they are for good.
    edges = []
    for kind in KINDS:
        result = replace(partway(kind), positions=POSITIONS)
        result.save(folder / f"{kind}.bfviz")
        edges.append(result.edges[COLUMNS].head(12).assign(kind=kind))
    pd.concat(edges).to_csv(folder / "edges.csv", index=False, float_format="%.8g")


if __name__ == "__main__":
    main(Path(__file__).with_name(f"format{FORMAT}"))
