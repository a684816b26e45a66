"""When the live network's layout may change. It forms with the network, and then stays put."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from bfviz.layout import Positions
    from bfviz.result import Result

FORMING_SECONDS = 3.0
OUTGROWN = 0.05  # the share of edges that a layout was not made for, past which a forming network is laid out again


class LiveLayout:
    """Follows one run. A layout made for the first, rough graph would stay tangled for good if nothing redid it."""

    def __init__(self, formed: bool) -> None:
        self._formed = formed
        self._made_for: set[tuple[str, str]] = set()

    def place(self, result: Result, edges: pd.DataFrame, before: Positions, dragged: Positions) -> Positions:
        from bfviz import layout

        if self._formed:
            return layout.follow(edges, before, dragged) if result.diagnostics.warming else layout.place(edges, before)
        self._formed = result.seconds > FORMING_SECONDS
        pairs = set(zip(edges.source, edges.target, strict=True))
        if len(pairs - self._made_for) > OUTGROWN * len(pairs):
            self._made_for, before = pairs, dragged
        return layout.place(edges, before)
