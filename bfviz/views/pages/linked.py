"""Networks side by side on one layout, and what the pages that compare runs have in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
import panel_material_ui as pmui
from panel.viewable import Viewable

from bfviz.export.scene import drawn
from bfviz.export.tables import csv_bytes
from bfviz.plots import palette
from bfviz.plots.layout import Positions, follow
from bfviz.plots.network import NetworkPlot
from bfviz.session.positions import MAX_EDGES_DRAWN
from bfviz.tuning.comparison import Comparison
from bfviz.views.base import View
from bfviz.views.network import threshold_slider
from bfviz.views.store import Store
from bfviz.views.widgets import parts
from bfviz.views.widgets.table import Table

Inks = dict[frozenset[str], str]  # the colours of some edges

MOST_ROWS = 500


@dataclass(frozen=True, eq=False)
class Laid:
    """A comparison with the one layout that all its runs are drawn on."""

    comparison: Any
    positions: Positions

    @classmethod
    def out(cls, comparison: Comparison, fixed: Positions) -> "Laid":
        """It is the layout on screen, `fixed`, unless the runs' other edges would tangle that."""
        _ = comparison.edges  # Worked out here, off the page's thread.
        return cls(comparison, follow(drawn(comparison.results.values()), fixed, {}))

    @property
    def first(self) -> Any:
        return next(iter(self.comparison.results.values()))


class LinkedView(View):
    """A page of `count` linked networks and a table of edges, whose rows and edges highlight each other."""

    count = 1
    watches: Sequence[str] = ("kept", "data", "threshold", "dark")

    def __init__(self, store: Store) -> None:
        self.plots = [NetworkPlot(store.dark, store.threshold)]
        self.plots += [NetworkPlot(store.dark, like=self.plots[0]) for _ in range(self.count - 1)]
        self.chosen: tuple[str, ...] = ()
        self.table = Table(on_pick=self._pick_row)
        self._rows = pd.DataFrame()
        self._dragged: Positions = {}
        for plot in self.plots:
            plot.on_pick(self.pick)
        self.plots[0].on_move(self._dragged.update)
        self.threshold = threshold_slider(self.plots[0], store)
        self._table_hint = parts.text()
        self.listing = parts.hinted(self.table, self._table_hint)
        super().__init__(store)

    def launcher(self, key: str, label: str, doing: str, work: Callable[..., Comparison], seconds: int) -> list[Any]:
        """A time limit, and a button that pauses the live run and has `work` use the data and settings on screen."""
        limits = {f"Up to {limit} s a run": limit for limit in (1, 2, 5, 20, 60)}
        patience = parts.field(pmui.Select, "", options=limits, value=seconds, width=156, sx=parts.SLIM)

        def launch() -> None:
            store = self.store
            store.check_data()
            options = store.settings.changed() | {"seconds": None, "updates": None, "patience": patience.value}
            call, fixed = partial(work, store.data, **options), store.positions
            store.pause()
            store.launch(key, doing, lambda job: Laid.out(call(progress=job.report), fixed))

        return [patience, parts.button(label, self.safely(launch), variant="contained")]

    def kept(self, key: str) -> Laid | None:
        """The job's result, unless it is of other data than those now open."""
        laid = self.store.kept.get(key)
        return laid if laid and laid.first.data is self.store.data else None

    def pick(self, names: tuple[str, ...]) -> None:
        self.chosen = names
        self.redraw()

    def _pick_row(self, label: int) -> None:
        if label in self._rows.index:
            row = self._rows.loc[label]
            names = row["members"] if "members" in row else (row["source"], row["target"])
            self.pick(() if names == self.chosen else names)

    def draw(
        self, laid: Laid | None, results: Sequence[Any] = (), inks: Inks | None = None, ends: bool = False
    ) -> None:
        """Each result in its plot. Edges in `inks` take that colour, as may their `ends`; others are grey."""
        inks, plain = inks or {}, palette.theme(self.store.dark).signs[0]
        store = self.store
        self.plots[0].slider.update(value=store.threshold, visible=bool(laid))
        for plot in self.plots:
            plot.theme(store.dark, 12 if self.count == 1 else 11)
            plot.highlight(self.chosen if laid else ())
            if not laid:
                plot.clear()
        if not laid:
            self._dragged.clear()
            return
        passing = pd.concat([store.drawn(each) for each in laid.comparison.results.values()])
        names = {*passing["source"], *passing["target"]}
        placed = {name: xy for name, xy in (laid.positions | self._dragged).items() if name in names}
        nodes = {name: ink for pair, ink in inks.items() for name in pair} if ends else None
        for plot, result in zip(self.plots, results, strict=True):
            edges = result.edges.head(MAX_EDGES_DRAWN)
            plot.describe(result.measure)
            colours = [inks.get(frozenset(pair), plain) for pair in edges[["source", "target"]].values]
            plot.show(edges.assign(colour=colours), placed, result.arcs, nodes)

    def list_rows(self, rows: pd.DataFrame, hidden: Sequence[str] = ()) -> None:
        """Fill the table with edges or cliques. The `hidden` columns are in its download only."""
        self._rows, shown = rows, rows.head(MOST_ROWS).drop(columns=list(hidden))
        self._download.disabled = rows.empty
        self._table_hint.object = "" if len(rows.columns) else "The edges will be listed here."
        if "members" in shown:
            groups, shown = list(shown["members"]), shown.rename(columns={"members": "clique"})
        elif len(shown.columns):
            groups = list(zip(shown["source"], shown["target"], strict=True))
            shown = shown.drop(columns=["source", "target"])
            shown.insert(0, "edge", [" – ".join(pair) for pair in groups])
        else:
            groups = []
        shown = shown.rename(columns=lambda name: name if name == "iMoM" else name[0].upper() + name[1:])
        self.table.decimals = dict.fromkeys(shown.select_dtypes(float).columns, 2)
        self.table.show(shown, [i for i, group in enumerate(groups) if self.chosen and set(self.chosen) <= set(group)])

    def download_rows(self, filename: str) -> Viewable:
        self._download = self.download("CSV", filename, lambda: csv_bytes(self._rows))
        return self._download
