"""Which part of the network the live view shows: all of it, its communities, one of those, or one neighbourhood."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bfviz.io.dataset import counted
from bfviz.plots.folding import Folding
from bfviz.plots.layout import Positions
from bfviz.plots.picture import MOST_EDGES, always_drawn, drawable_edges, folding_of, look_of, scene_of
from bfviz.plots.scene import Scene
from bfviz.views.store import Store

if TYPE_CHECKING:
    from bfviz.result import Result


class Framing:
    """Follows the store's selection and the user's clicks.

    A part of a large network gets a layout of its own, which leaves the store's positions as they are.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self.crowded = False  # whether the network is large enough to be folded
        self._folding: Folding | None = None  # while its overview is shown
        self._opened: tuple[str, list[str]] | None = None  # a fold's name and its variables
        self._own: Positions | None = None  # the layout of the part on show, if it has its own
        self._own_for: object = None

    @property
    def part(self) -> str | None:
        """The variable whose neighbourhood is shown, or the fold that is open."""
        return self.store.focus or (self._opened[0] if self._opened else None)

    def pick(self, names: tuple[str, ...]) -> None:
        """Answer a click on a node, on an edge or on the background. The last goes back one step."""
        store = self.store
        if self._folding:
            if len(names) == 1 and names[0] in self._folding.members:
                self._opened = names[0], self._folding.members[names[0]]
        elif names:
            store.selection = names
        elif store.focus and store.selection != (store.focus,):
            store.selection = (store.focus,)
        elif store.selection:
            store.selection = ()
        else:
            self._opened = None

    def show_all(self) -> None:
        self.store.selection, self._opened = (), None

    def move(self, positions: Positions) -> None:
        """Keep dragged nodes where they were dropped."""
        if self._own is None:
            self.store.move(positions)
        else:
            self._own |= positions

    def tidy(self) -> None:
        """Lay out what is shown afresh."""
        if self._own is None:
            self.store.arrange(self.store.latest(), afresh=True)
        self._own_for = None

    def scene(self, result: Result) -> Scene:
        """What to paint now."""
        store = self.store
        look = look_of(result, dark=store.dark, **store.picture_options(result))
        folding = folding_of(result, look.threshold)
        variables = self._variables(result, folded=bool(folding and store.fold))
        self.crowded, self._folding = bool(folding), folding if store.fold and variables is None else None
        if not self._folding and (variables is None or always_drawn(result)):
            self._own = None
            store.arrange(result)
            return scene_of(result, look, store.positions, variables)
        # Communities keep their names as they change, so their layout holds only while their members do.
        own_for = self._folding.members if self._folding else self.part
        kept = (self._own or {}) if own_for == self._own_for else {}
        if self._folding:
            scene = self._folding.overview(drawable_edges(result), look, kept)
        else:
            scene = scene_of(result, look, kept, variables)
        self._own, self._own_for = kept | scene.positions, own_for
        return scene

    def _variables(self, result: Result, folded: bool) -> list[str] | None:
        """Those of the part to show, or None for all. An edge or clique inside a neighbourhood leaves it on show."""
        store, chosen = self.store, self.store.selection
        edges = store.passing(result)
        if not folded:
            self._opened = None

        def around(name: str) -> list[str]:
            own = edges[(edges["source"] == name) | (edges["target"] == name)]
            return sorted({name, *own["source"], *own["target"]})

        if len(chosen) == 1:
            store.focus = chosen[0]
        elif not (chosen and store.focus and set(chosen) <= set(around(store.focus))):
            in_sight = not folded or (self._opened and set(chosen) <= set(self._opened[1]))
            store.focus = chosen[0] if chosen and not in_sight else None
        if store.focus:
            return around(store.focus)
        return self._opened[1] if self._opened else None

    def caption(self, result: Result, scene: Scene) -> str:
        """How much is shown. The false discovery rate is that of the whole network, so a part has none."""
        store, edges = self.store, self.store.passing(result)
        weak = 0 if scene.folded else len(scene.edges) - len(scene.shown_edges)
        hidden = f" {weak:,} weak {'one is' if weak == 1 else 'ones are'} hidden." if weak else ""
        nodes = len(scene.shown_nodes)
        if store.focus:
            among = counted(len(scene.edges), "edge")
            return f"{store.focus} and its {counted(nodes - 1, 'neighbour')}, with {among} among them.{hidden}"
        if self._opened:
            return f"{self._opened[0]}: {counted(len(scene.edges), 'edge')} on {counted(nodes, 'variable')}.{hidden}"
        said = f"{counted(len(edges), 'edge')} on {counted(len({*edges['source'], *edges['target']}), 'variable')}"
        if len(edges) > MOST_EDGES and not scene.folded:
            said += f" (the first {MOST_EDGES:,} are drawn)"
        if result.measure != "probability":
            said += f", by {result.measure}, which is no probability"
        elif len(edges):
            rate = f"Expected FDR {result.fdr(store.threshold):.1%}"
            said += f". {rate}, if the model holds" if result.converged else f". {rate} (provisional)"
        return f"{said}.{hidden}"
