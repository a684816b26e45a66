"""What every export of the network draws: the edges worth drawing, and where their variables are."""

from collections.abc import Iterable

import pandas as pd

from bfviz.plots.layout import Positions, place
from bfviz.plots.network import LEAST_THRESHOLD
from bfviz.result import Result


def visible(result: Result, threshold: float = LEAST_THRESHOLD) -> pd.DataFrame:
    return result.edges[result.edges["probability"] >= threshold]


def drawn(results: Iterable[Result], threshold: float = LEAST_THRESHOLD) -> pd.DataFrame:
    """The edges that a layout shared by these runs must place."""
    return pd.concat([visible(result, min(threshold, LEAST_THRESHOLD)) for result in results])


def positions(results: Iterable[Result], threshold: float = LEAST_THRESHOLD) -> Positions:
    """One layout for these runs. It keeps the positions that the first of them holds."""
    runs = list(results)
    return place(drawn(runs, threshold), runs[0].positions)
