"""The pages that compare the three priors, and any two runs."""

from dataclasses import replace
from typing import Any

import pandas as pd
import panel_material_ui as pmui
from panel.viewable import Viewable

import bfviz
from bfviz.export.report import prior_in_words
from bfviz.io.dataset import counted
from bfviz.plots import palette
from bfviz.tuning.comparison import compare_priors, compare_runs
from bfviz.tuning.implications import probability_density
from bfviz.views.pages.linked import Laid, LinkedView
from bfviz.views.widgets import parts
from bfviz.views.widgets.choice import Choice
from bfviz.views.widgets.curves import Curves, Line
from bfviz.views.widgets.parts import escape, swatch
from bfviz.views.widgets.upload import Upload

MOST_PINS = 8


class _SideBySide(LinkedView):
    """A network for each run, over a table with a column for each."""

    def assemble(self, controls: list[Viewable], hint: str, *beside: Viewable) -> Viewable:
        self._hint, self._overlay = hint, parts.text()
        self._titles = [parts.text(kind="caption single", height=18) for _ in self.plots]
        self._legend = parts.text(kind="muted")
        self._kind = Choice({kind: kind for kind in ("Differences", "All edges", "Cliques")})
        self._heading = parts.text(kind="title")
        panels = [
            parts.column(title, parts.plot_pane(plot.figure), sizing_mode="stretch_both", styles={"gap": "0"})
            for title, plot in zip(self._titles, self.plots, strict=True)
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

    def present(self, laid: Laid | None, captions: list[str], inks: dict[str, str], keys: str) -> None:
        """`inks` colours the edges that differ, by their kind of change."""
        self._overlay.object = "" if laid else self._hint
        for i, title in enumerate(self._titles):
            title.object = captions[i] if laid else ""
        if not laid:
            self._legend.object, self._heading.object = "", "Where the runs differ"
            self.draw(None)
            self.list_rows(pd.DataFrame())
            return
        comparison, plain = laid.comparison, palette.theme(self.store.dark).signs[0]
        differences = comparison.differences(self.store.threshold)
        changes = {frozenset((row.source, row.target)): inks[row.change] for row in differences.itertuples()}
        self.draw(laid, list(comparison.results.values()), changes, ends=True)
        notes = "".join(f' <span class="warn">{escape(note)}</span>' for note in comparison.notes)
        self._legend.object = keys + swatch(plain, "the runs agree") + notes
        self._heading.object = f"The runs differ on {counted(len(differences), 'edge')}"
        if self._kind.value == "Differences":
            rows = differences.drop(columns="change") if self.count > 2 else differences
        else:
            rows = comparison.cliques if self._kind.value == "Cliques" else comparison.edges
        self.list_rows(rows)

    def count_edges(self, result: Any) -> str:
        return counted(len(self.store.passing(result)), "edge")


class PriorsPage(_SideBySide):
    count = 3

    def build(self) -> Viewable:
        limit, start = self.launcher("priors", "Run all three priors", "Comparing the priors", compare_priors, 5)
        about = parts.text(
            "Each runs at the same multiple of its default scale, or at its own automatic scale.", "muted"
        )
        self._densities = Curves(
            "Probability of the cliques above 0.05", "Each prior will be a curve here.", y_axis=False
        )
        hint = (
            "<b>How much does the prior matter?</b><span>Run all three on these data, and see where they differ.</span>"
        )
        controls = [start, limit, about]
        return self.assemble(controls, hint, parts.card("Clique probabilities", self._densities.layout))

    def refresh(self, changed: set[str]) -> None:
        laid, theme = self.kept("priors"), palette.theme(self.store.dark)
        results = laid.comparison.results if laid else {}
        captions, lines = [], []
        for label, result in results.items():
            colour = theme.priors[result.settings.prior]
            captions.append(
                f'<b style="color:{colour}">{label}</b> · scale {result.scale:.3g} · {self.count_edges(result)}'
            )
            lines.append(Line(*probability_density(result.cliques["probability"]), colour))
        inks = dict.fromkeys(("gained", "lost", "changed"), theme.accent)
        self.present(laid, captions, inks, swatch(theme.accent, "the priors differ"))
        self._densities.show(lines, xlim=(0, 1), ylim=(0, None))


class RunsPage(_SideBySide):
    count = 2

    def build(self) -> Viewable:
        self._choices = [
            self.on(parts.field(pmui.Select, label), self._choose) for label in ("First run", "Second run")
        ]
        controls = [
            parts.button("Pin the current run", self.safely(lambda: self.pin(self._current())), variant="contained"),
            Upload(self.store, "Pin a saved run", self._pin_saved, multiple=False),
            *self._choices,
        ]
        hint = (
            "<b>Pin two runs to compare them.</b><span>Pin this one, change the prior, the model or the data (another "
            "group of samples, say), run again, and pin that too.</span>"
        )
        return self.assemble(controls, hint)

    def _current(self) -> Any:
        return replace(self.store.latest(), positions=self.store.positions)

    def _pin_saved(self, files: list) -> None:
        self.store.launch("pinning", "Opening the saved run", lambda _job: self.pin(bfviz.open_run(files[0])))

    def pin(self, result: Any) -> None:
        """Keep the newest few, and compare the last two."""
        pins = self.store.kept.get("pins", {})
        number = max(pins, default=0) + 1
        pins = dict(list(pins.items())[1 - MOST_PINS :]) | {number: replace(result, state=None)}
        self.store.keep("pins", pins)
        self._compare(list(pins)[-2:])

    def _choose(self, _: Any) -> None:
        self._compare([choice.value for choice in self._choices])

    def _compare(self, numbers: list[int]) -> None:
        pins = self.store.kept["pins"]
        self.store.keep("pinned pair", numbers)
        self.store.keep("runs", None)
        if len(numbers) == 2 and all(number in pins for number in numbers):
            first, second = (pins[number] for number in numbers)
            self.store.launch(
                "runs", "Comparing the runs", lambda _job: Laid.out(compare_runs(first, second), first.positions)
            )

    def refresh(self, changed: set[str]) -> None:
        kept, theme = self.store.kept, palette.theme(self.store.dark)
        pins, pair, laid = kept.get("pins", {}), kept.get("pinned pair", []), kept.get("runs")
        options = {
            f"{i}. {run.data.source or 'Table'} · {run.model} · {prior_in_words(run)}": i for i, run in pins.items()
        }
        for i, choice in enumerate(self._choices):
            offered = options if i < len(pair) else {"Nothing pinned": 0}
            choice.param.update(options=offered, value=pair[i] if i < len(pair) else 0, disabled=len(pins) < 2)
        results = laid.comparison.results.values() if laid else []
        captions = [
            f"<b>{self.count_edges(result)}</b> · {result.data.n:,} samples · {result.data.p:,} variables"
            for result in results
        ]
        inks = {"gained": theme.priors["mom"], "lost": theme.signs[-1], "changed": theme.priors["imom"]}
        self.present(laid, captions, inks, "".join(swatch(colour, change) for change, colour in inks.items()))
