"""The pages that compare the three priors, and any two runs."""

from functools import partial
from typing import Any

import pandas as pd
import panel_material_ui as pmui
from panel.viewable import Viewable

from bfviz.io.dataset import counted
from bfviz.plots import palette
from bfviz.session.jobs import Job
from bfviz.session.library import KeptRun
from bfviz.session.origin import Origin
from bfviz.session.workspace import Slot
from bfviz.tuning.comparison import Comparison, compare_priors, compare_runs
from bfviz.tuning.implications import probability_density
from bfviz.views.pages.linked import Arranged, LinkedView
from bfviz.views.pages.runs import COMPARED, keeping_tools, kept_at
from bfviz.views.widgets import parts
from bfviz.views.widgets.choice import Choice
from bfviz.views.widgets.curves import Curves, Line
from bfviz.views.widgets.parts import escape, swatch


class _SideBySide(LinkedView):
    """A network for each run, over a table with a column for each."""

    def assemble(self, controls: list[Viewable], hint: str, *beside: Viewable) -> Viewable:
        self._hint, self._overlay = hint, parts.text()
        self._titles = [parts.text(kind="caption", min_height=18) for _ in self.plots]
        self._legend = parts.text(kind="muted")
        self._kind = Choice({kind: kind for kind in ("Differences", "All edges", "Cliques")}, title="Rows")
        self._heading = parts.text(kind="title")
        panels = [
            parts.column(title, picture, sizing_mode="stretch_both", styles={"gap": "0"})
            for title, picture in zip(self._titles, self.pictures, strict=True)
        ]
        picture = parts.hinted(parts.row(*panels, sizing_mode="stretch_both"), self._overlay)
        networks = parts.card(
            parts.row(*controls, margin=(6, 0, 2, 0)), picture, parts.row(self.threshold, self._legend), grow=1.75
        )
        table = parts.card(
            self._heading,
            self.listing,
            tools=[self.on(self._kind, self.redraw), self.download_rows("comparison.csv")],
            grow=1.7,
        )
        return parts.column(networks, parts.row(table, *beside, sizing_mode="stretch_both"), sizing_mode="stretch_both")

    def present(self, arranged: Arranged | None, captions: list[str], inks: dict[str, str], keys: str) -> None:
        """`inks` colours the edges that differ, by their kind of change."""
        self._overlay.object = "" if arranged else self._hint
        for i, title in enumerate(self._titles):
            title.object = captions[i] if arranged else ""
        if not arranged:
            self._legend.object, self._heading.object = "", "Differences"
            self.draw(None)
            self.list_rows(pd.DataFrame())
            return
        comparison, plain = arranged.comparison, palette.theme(self.store.dark).signs[0]
        differences = comparison.differences(self.store.threshold)
        changes = {frozenset((row.source, row.target)): inks[row.change] for row in differences.itertuples()}
        self.draw(arranged, list(comparison.results.values()), changes, ends=True)
        self._legend.object = keys + swatch(plain, "the runs agree")
        self._heading.object = counted(len(differences), "difference")
        if self._kind.value == "Differences":
            rows = differences.drop(columns="change") if self.count > 2 else differences
        else:
            rows = comparison.cliques if self._kind.value == "Cliques" else comparison.edges
        self.list_rows(rows)

    def count_edges(self, result: Any) -> str:
        return counted(len(self.store.passing(result)), "edge")


class PriorsPage(_SideBySide):
    count = 3
    slot = Slot("priors")

    def build(self) -> Viewable:
        launcher = self.launcher("Run all three priors", "Comparing the priors", compare_priors, 20, ignoring=["prior"])
        about = parts.text(
            "Each runs at the same multiple of its default scale, or at its own automatic scale.", "muted"
        )
        self._densities = Curves(
            "Probability of the cliques above 0.05", "Each prior will be a curve here.", y_axis=False
        )
        hint = (
            "<b>How much does the prior matter?</b><span>Run all three on these data, and see where they differ.</span>"
        )
        densities = parts.card("Clique probabilities", self._densities.layout)
        return self.dated(self.assemble([*launcher, about], hint, densities))

    def refresh(self, changed: set[str]) -> None:
        arranged, theme = self.arranged, palette.theme(self.store.dark)
        results = arranged.comparison.results if arranged else {}
        captions, lines = [], []
        for label, result in results.items():
            colour = theme.priors[result.settings.prior]
            captions.append(
                f'<b style="color:{colour}">{label}</b> · scale {result.scale:.3g} · {self.count_edges(result)}'
            )
            lines.append(Line(*probability_density(result.cliques["probability"]), colour))
        inks = dict.fromkeys(("gained", "lost", "changed"), theme.accent)
        self.present(arranged, captions, inks, swatch(theme.accent, "the priors differ"))
        self._densities.show(lines, xlim=(0, 1), ylim=(0, None))


class CompareRunsPage(_SideBySide):
    """Any two runs of the library, by default the newest. They are compared again whenever either is written to."""

    count = 2
    slot = Slot("runs")
    watches = (*_SideBySide.watches, "runs")

    def build(self) -> Viewable:
        self._asked: list[tuple] = []
        self._menus = [self.on(parts.field(pmui.Select, label), self._choose) for label in ("First run", "Second run")]
        hint = (
            "<b>Keep two runs to compare them.</b><span>Keep this one, change the prior, the model or the data, run "
            "again, and keep that too.</span>"
        )
        page = self.assemble([*self._menus, *keeping_tools(self)], hint)
        return parts.column(self.notes, page, sizing_mode="stretch_both")

    def _choose(self, _: Any) -> None:
        first, second = (menu.value for menu in self._menus)
        self.store.keep(COMPARED, (first, second))

    def _pair(self) -> list[KeptRun]:
        store = self.store
        chosen = [run for key in store.get(COMPARED) or () if (run := store.library.find(key))]
        return chosen if len(chosen) == 2 else list(reversed(store.runs[:2]))

    def _compare(self, pair: list[KeptRun], job: Job) -> Arranged:
        (first, look), (second, _) = map(self.store.library.open, pair)
        results = compare_runs(first, second).results.values()
        # The numbers keep two runs of one name apart, and apart from the table's other columns.
        names = [f"{number}. {run.name}" for number, run in enumerate(pair, 1)]
        positions = {name: (x, y) for name, (x, y) in look.get("positions", {}).items()}
        return Arranged.of(Comparison(dict(zip(names, results, strict=True))), positions)

    def refresh(self, changed: set[str]) -> None:
        store, pair, theme = self.store, self._pair(), palette.theme(self.store.dark)
        options = {f"{run.name} · {kept_at(run)}": run.key for run in store.runs}
        for i, menu in enumerate(self._menus):
            offered, value = (options, pair[i].key) if i < len(pair) else ({"No run": ""}, "")
            menu.param.update(options=offered, value=value, disabled=len(pair) < 2)
        if (versions := [(run.key, run.name, run.saved_at) for run in pair]) != self._asked:
            self._asked = versions
            store.cancel(self.slot.name)
            store.keep(self.slot, None)
            if len(pair) == 2:
                store.compute(self.slot, "Comparing the runs", partial(self._compare, pair), Origin(pair, "two runs"))
        arranged = self.arranged
        captions = [
            f"<b>{escape(name)}</b> · {self.count_edges(result)} · {result.data.n:,} samples"
            for name, result in (arranged.comparison.results.items() if arranged else ())
        ]
        inks = {"gained": theme.priors["mom"], "lost": theme.signs[-1], "changed": theme.priors["imom"]}
        self.present(arranged, captions, inks, "".join(swatch(colour, change) for change, colour in inks.items()))
