"""Where variables are drawn. The layout forms with the network, and then stays put."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from bfviz.plots.layout import Positions
    from bfviz.result import Result

MAX_EDGES_DRAWN = 5_000
FORMING_SECONDS = 3.0
OUTGROWN = 0.05  # the share of edges that a layout was not made for, past which a forming network is laid out again
_LOOK = ("threshold", "groups", "annotation")  # the attributes of a Placement that are saved as they are


class Placement:
    """The part of a session that holds which edges are drawn, where, and in which colours."""

    def __init__(self) -> None:
        super().__init__()
        self.threshold = 0.5
        self.positions: Positions = {}  # where each variable is drawn
        self.groups: str | Mapping[str, str] | None = None  # node colours: "cluster", or each variable's group
        self.annotation: Mapping[str, str] | None = None  # the groups that the user has uploaded
        self._dragged: Positions = {}
        self._moving = threading.RLock()

    def look(self) -> dict[str, Any]:
        """All of this as plain JSON values, which go with a run into the library and into a second tab."""
        return {name: getattr(self, name) for name in _LOOK} | {"positions": self.positions, "dragged": self._dragged}

    def restore_look(self, look: Mapping[str, Any]) -> None:
        """Take up what `look` gave, or any part of it."""
        for name in look.keys() & _LOOK:
            setattr(self, name, look[name])
        placed, self._dragged = (
            {name: (x, y) for name, (x, y) in look.get(part, {}).items()} for part in ("positions", "dragged")
        )
        self._move_to(placed)

    def forget_look(self) -> None:
        """Drop whatever names the variables of data that are no longer open."""
        self.groups = self.groups if isinstance(self.groups, str) else None
        self.annotation, self._dragged, self.positions = None, {}, {}

    def clear_positions(self) -> None:
        """Leave only the variables that the user has dragged, as for a new run."""
        self.positions = dict(self._dragged)

    def passing(self, result: Result) -> pd.DataFrame:
        """The edges at or above the threshold."""
        return result.edges[result.edges.probability >= self.threshold - 1e-9]

    def drawn(self, result: Result) -> pd.DataFrame:
        return self.passing(result).head(MAX_EDGES_DRAWN)

    def arrange(self, result: Result, afresh: bool = False) -> None:
        """Give a position to each variable that is drawn and has none, or, `afresh`, to all of them."""
        from bfviz.plots.layout import place

        if afresh:
            self._dragged = {}
        self._move_to(place(self.drawn(result), {} if afresh else self.positions))

    def move(self, positions: Mapping[str, tuple[float, float]]) -> None:
        """Pin variables where the user has dragged them."""
        with self._moving:
            self._dragged = self._dragged | dict(positions)
            self._move_to(self.positions)

    def _move_to(self, positions: Positions) -> None:
        with self._moving:
            if (positions := positions | self._dragged) != self.positions:
                self.positions = positions


class LiveLayout:
    """Follows one run. A layout made for the first, rough graph would stay tangled for good if nothing redid it."""

    def __init__(self, formed: bool) -> None:
        self._formed = formed
        self._made_for: set[tuple[str, str]] = set()

    def place(self, result: Result, edges: pd.DataFrame, before: Positions, dragged: Positions) -> Positions:
        from bfviz.plots import layout

        if self._formed:
            return layout.follow(edges, before, dragged) if result.diagnostics.warming else layout.place(edges, before)
        self._formed = result.seconds > FORMING_SECONDS
        pairs = set(zip(edges.source, edges.target, strict=True))
        if len(pairs - self._made_for) > OUTGROWN * len(pairs):
            self._made_for, before = pairs, dragged
        return layout.place(edges, before)
