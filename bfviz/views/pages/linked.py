"""Networks side by side on one layout, and what the pages that compare runs have in common."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
import panel_material_ui as pmui
from panel.viewable import Viewable

from bfviz.export.tables import csv_bytes
from bfviz.plots import palette
from bfviz.plots.colouring import Colouring
from bfviz.plots.layout import Positions, follow
from bfviz.plots.network import NetworkPlot
from bfviz.plots.picture import MOST_EDGES, drawable_edges, shaping_edges
from bfviz.plots.scene import LEAST_THRESHOLD, Look, compose
from bfviz.session.origin import Origin, Outcome
from bfviz.session.words import worded
from bfviz.session.workspace import Slot
from bfviz.tuning.comparison import Comparison
from bfviz.views.base import View
from bfviz.views.network import store_slider
from bfviz.views.store import Store
from bfviz.views.widgets import parts
from bfviz.views.widgets.origin import OriginLine
from bfviz.views.widgets.table import Table

Inks = dict[frozenset[str], str]  # the colours of some edges

MOST_ROWS = 500


@dataclass(frozen=True, eq=False)
class Arranged:
    """A comparison with the one layout that all its runs are drawn on."""

    comparison: Any
    positions: Positions

    @classmethod
    def of(cls, comparison: Comparison, fixed: Positions) -> "Arranged":
        """It is the layout on screen, `fixed`, unless the runs' other edges would tangle that."""
        _ = comparison.edges  # Worked out here, off the page's thread.
        edges = pd.concat(shaping_edges(result, LEAST_THRESHOLD) for result in comparison.results.values())
        return cls(comparison, follow(edges, fixed, {}))


class LinkedView(View):
    """A page of `count` linked networks and a table of edges, whose rows and edges highlight each other."""

    count = 1
    min_height = 520
    slot: Slot[Outcome[Arranged]]
    watches: Sequence[str] = ("kept", "threshold", "dark")

    def __init__(self, store: Store) -> None:
        self.plots = [NetworkPlot(store.dark, store.threshold)]
        self.plots += [NetworkPlot(store.dark, like=self.plots[0]) for _ in range(self.count - 1)]
        self.pictures = [parts.plot_pane(plot.figure) for plot in self.plots]
        self.chosen: tuple[str, ...] = ()
        self.table = Table(on_pick=self._pick_row)
        self._rows = pd.DataFrame()
        self._dragged: Positions = {}
        for plot in self.plots:
            plot.on_pick(self.pick)
        self.plots[0].on_move(self._dragged.update)
        self.threshold = store_slider(self.plots[0].slider, store, "threshold")
        self._table_hint = parts.text()
        self.notes = parts.text(kind="muted", visible=False, styles={"flex": "none"})
        self.listing = parts.hinted(self.table, self._table_hint)
        super().__init__(store)

    def launcher(
        self, label: str, doing: str, work: Callable[..., Comparison], seconds: int, ignoring: Sequence[str]
    ) -> list[Any]:
        """A button that pauses the live run and has `work` use the data and settings on screen, and a time limit.

        `ignoring` are the options that the work goes through by itself, so that a change to them does not date it.
        """
        store = self.store
        limits = {f"Up to {limit} s a run": limit for limit in (1, 2, 5, 20, 60)}
        patience = parts.field(pmui.Select, "", options=limits, value=seconds, width=156, sx=parts.SLIM)
        self._origin: Callable[[], Origin] = partial(store.origin, ignoring)

        def launch() -> None:
            if store.busy(self.slot):
                return  # The second click of a double click must not begin it again.
            options = store.settings.changed() | {"seconds": None, "updates": None, "patience": patience.value}
            call, fixed = partial(work, store.check_ready(), **options), store.positions
            store.pause()
            store.compute(self.slot, doing, lambda job: Arranged.of(call(progress=job.report), fixed), self._origin())

        self.launch = self.safely(launch)
        return [parts.button(label, self.launch, variant="contained"), patience]

    def dated(self, *layouts: Viewable) -> Viewable:
        """The page, under a line that names what the launcher's result was made from."""
        line = OriginLine(self.store, self.slot, self._origin, fades=[*self.pictures, self.listing])
        return parts.column(self.add(line), self.notes, *layouts, sizing_mode="stretch_both", styles={"gap": "6px"})

    @property
    def arranged(self) -> Arranged | None:
        outcome = self.store.get(self.slot)
        return outcome.value if outcome else None

    def cautions(self, arranged: Arranged) -> Sequence[str]:
        """The notes that stand above the page."""
        return arranged.comparison.notes

    def pick(self, names: tuple[str, ...]) -> None:
        self.chosen = names
        self.redraw()

    def _pick_row(self, label: int) -> None:
        if label in self._rows.index:
            row = self._rows.loc[label]
            names = row["members"] if "members" in row else (row["source"], row["target"])
            self.pick(() if names == self.chosen else names)

    def draw(
        self, arranged: Arranged | None, results: Sequence[Any] = (), inks: Inks | None = None, ends: bool = False
    ) -> None:
        """Each result in its plot. Edges in `inks` take that colour, as may their `ends`; others are grey."""
        inks, plain = inks or {}, palette.theme(self.store.dark).signs[0]
        store = self.store
        notes = " ".join(map(worded, self.cautions(arranged))) if arranged else ""
        self.notes.param.update(object=f'<span class="warn">{parts.escape(notes)}</span>', visible=bool(notes))
        self.plots[0].slider.update(value=store.threshold, visible=bool(arranged))
        for plot in self.plots:
            plot.theme(store.dark)
            plot.highlight(self.chosen if arranged else ())
            if not arranged:
                plot.clear()
        if not arranged:
            self._dragged.clear()
            return
        passing = pd.concat([store.passing(each) for each in arranged.comparison.results.values()])
        linked, positions = {*passing["source"], *passing["target"]}, arranged.positions | self._dragged
        nodes = Colouring({name: ink for pair, ink in inks.items() for name in pair} if ends else {})
        look = Look(store.threshold, colouring=nodes, dark=store.dark)
        for plot, result in zip(self.plots, results, strict=True):
            edges = drawable_edges(result, store.threshold).head(MOST_EDGES)
            colours = [inks.get(frozenset(pair), plain) for pair in edges[["source", "target"]].values]
            edges = edges.assign(colour=colours, stressed=[colour != plain for colour in colours])
            plot.show(compose(edges, positions, look, always=linked), result.measure)

    def list_rows(
        self, rows: pd.DataFrame, hidden: Sequence[str] = (), titles: Mapping[str, str] | None = None
    ) -> None:
        """Show edges or cliques, with some columns under other `titles`. The `hidden` are in the download only."""
        self._rows, shown = rows, rows.head(MOST_ROWS).drop(columns=list(hidden)).rename(columns=titles or {})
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
        shown = shown.rename(columns=lambda name: name.capitalize() if name.isalpha() and name.islower() else name)
        self.table.decimals = dict.fromkeys(shown.select_dtypes(float).columns, 2)
        self.table.show(shown, [i for i, group in enumerate(groups) if self.chosen and set(self.chosen) <= set(group)])

    def download_rows(self, filename: str) -> Viewable:
        self._download = self.download("CSV", filename, lambda: csv_bytes(self._rows))
        return self._download
