"""Where variables are drawn. The layout forms with the network, and then stays put."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from bfviz.plots.layout import Positions
    from bfviz.result import Result

FORMING_SECONDS = 3.0
OUTGROWN = 0.05  # the share of edges that a layout was not made for, past which a forming network is laid out again
# The attributes of a Placement that are saved as they are.
_LOOK = ("threshold", "min_effect", "fold", "groups", "annotation")


class Placement:
    """The part of a session that holds which edges are drawn, where, and in which colours."""

    def __init__(self) -> None:
        super().__init__()
        self.threshold = 0.5
        self.min_effect = 0.0  # Edges with a smaller effect are hidden.
        self.fold = True  # whether a very large network is shown by community
        self.positions: Positions = {}  # where each variable is drawn
        self.groups: str | Mapping[str, str] | None = None  # node colours: "community", or each variable's group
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
        """The edges that count at the threshold."""
        return result.sampled_edges[result.counted(self.threshold - 1e-9)]

    def picture_options(self, result: Result) -> dict[str, Any]:
        """What is set on screen, as options of `Result.figure`."""
        groups = self.groups
        if isinstance(groups, Mapping) and groups.keys().isdisjoint(result.data.names):
            groups = None  # Other variables have been chosen since.
        return {"threshold": self.threshold, "min_effect": self.min_effect, "colours": groups}

    def arrange(self, result: Result, afresh: bool = False) -> None:
        """Give a position to each variable that is drawn and has none, or, `afresh`, to all of them."""
        from bfviz.plots.picture import layout_of

        with self._moving:
            if afresh:
                self._dragged = {}
            self._move_to(layout_of([result], self.threshold, {} if afresh else self.positions))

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
    """Follows one run. A layout made for the first, rough graph would stay tangled for good if nothing redid it.

    One that is `settled`, or whose run has had its prior changed, stays: the user is watching for what differs.
    """

    def __init__(self, settled: bool) -> None:
        self._settled = settled
        self._made_for: set[tuple[str, str]] = set()

    def place(self, result: Result, threshold: float, before: Positions, dragged: Positions) -> Positions:
        from bfviz.plots import layout, picture

        edges, also = picture.shaping_edges(result, threshold), picture.always_drawn(result)
        likely = edges[edges["probability"] >= layout.LIKELY]
        pairs = set(zip(likely["source"], likely["target"], strict=True))
        if self._settled or result.retuned or len(pairs - self._made_for) <= OUTGROWN * len(pairs):
            return layout.place(edges, before, also)
        self._made_for = pairs
        if result.seconds <= FORMING_SECONDS:
            return layout.place(edges, dragged, also)
        return layout.follow(edges, before, dragged, also)
