"""The Groups page: choose a column, and see on which pairs its groups differ."""

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
import panel_material_ui as pmui
from panel.viewable import Viewable

from bfviz.groups import Groups, compare_groups, grouping_columns
from bfviz.notes import Note
from bfviz.plots import palette
from bfviz.session.jobs import Job
from bfviz.session.origin import Origin
from bfviz.session.workspace import Slot
from bfviz.tuning.comparison import Comparison
from bfviz.views.pages.linked import Arranged, LinkedView
from bfviz.views.widgets import parts
from bfviz.views.widgets.parts import escape, swatch

BY = Slot[str]("groups by")
DIFFERS = 0.5  # the probability from which a pair is marked
_NO_COLUMN = {"Choose a column": ""}
_START = "<b>Does the network differ between groups?</b><span>Choose the column that holds them, such as sex.</span>"
_NO_TABLE = "<b>A saved run holds only prepared data.</b><span>Open the original file to compare groups.</span>"


class GroupsPage(LinkedView):
    """Two groups' networks over the table of all the groups' effects."""

    count = 2
    min_height = 600
    slot = Slot("groups")
    watches = (*LinkedView.watches, "dataset")

    def build(self) -> Viewable:
        self._by = self.on(parts.field(pmui.Select, "Compare by", options=_NO_COLUMN, width=180), self._choose)
        self._origin = self._now
        self._again = parts.button("Compare again", self.safely(self._compare))
        self._sentence, self._legend, self._hint = parts.text(), parts.text(kind="muted"), parts.text()
        self._shown = [self.on(parts.field(pmui.Select, "", sx=parts.SLIM), self.redraw) for _ in self.plots]
        panels = [
            parts.column(menu, picture, sizing_mode="stretch_both", styles={"gap": "0"})
            for menu, picture in zip(self._shown, self.pictures, strict=True)
        ]
        networks = parts.card(
            parts.row(self._by, self._again, self._sentence, margin=(6, 0, 2, 0)),
            parts.hinted(parts.row(*panels, sizing_mode="stretch_both"), self._hint),
            parts.row(self.threshold, self._legend),
            grow=1.9,
        )
        title = "The probability of a difference, and each group's effect"
        return self.dated(networks, parts.card(title, self.listing, tools=[self.download_rows("groups.csv")]))

    def _now(self) -> Origin:
        origin = self.store.origin()
        return replace(origin, options={"by": self.store.get(BY), **origin.options})

    def _choose(self, column: str) -> None:
        self.store.keep(BY, column or None)
        if column:
            self._compare()

    def _compare(self) -> None:
        store = self.store
        store.check_ready()
        store.pause()
        options = store.settings.changed() | {"seconds": None, "updates": None}
        work = partial(_compared, store.dataset, self._by.value, options, store.positions)
        store.compute(self.slot, "Comparing the groups", work, self._now())

    def refresh(self, changed: set[str]) -> None:
        store, arranged = self.store, self.arranged
        if "dataset" in changed:
            columns = grouping_columns(store.dataset) if store.dataset else []
            self._by.param.update(options=_NO_COLUMN | {name: name for name in columns}, disabled=not columns)
        self._by.value = store.get(BY) if store.get(BY) in self._by.options.values() else ""
        self._again.visible = bool(self._by.value)
        self._hint.object = "" if arranged else _START if store.dataset else _NO_TABLE
        for menu in self._shown:
            menu.visible = bool(arranged)
        if arranged:
            self._present(arranged, arranged.comparison)
        else:
            self._sentence.object = self._legend.object = ""
            self.draw(None)
            self.list_rows(pd.DataFrame())

    def cautions(self, arranged: Arranged) -> list[Note]:
        return arranged.comparison.cautions

    def _present(self, arranged: Arranged, groups: Groups) -> None:
        theme, results = palette.theme(self.store.dark), groups.titled
        for i, menu in enumerate(self._shown):
            if list(menu.options) != list(results):
                menu.param.update(options=list(results), value=list(results)[i])
        differing = {frozenset(pair): theme.accent for pair in groups.differences(DIFFERS)[["source", "target"]].values}
        self.draw(arranged, [results[menu.value] for menu in self._shown], differing, ends=True)
        self._sentence.object = escape(groups.sentence(DIFFERS))
        self._legend.object = swatch(theme.accent, "the groups differ") + swatch(theme.signs[0], "no difference shown")
        titles = {f"effect_{level}": f"Effect, {groups.by} = {level}" for level in groups.results}
        if (groups.edges.scale != "correlation").any():
            titles["scale"] = "Scale"
        hidden = [name for name in groups.edges.columns[3:] if name not in titles]
        self.list_rows(groups.edges, hidden, titles)


def _compared(table: Any, by: str, options: dict[str, Any], positions: Any, job: Job) -> Arranged:
    groups = compare_groups(table, by, progress=job.report, **options)
    return Arranged(groups, Arranged.of(Comparison(groups.titled), positions).positions)
