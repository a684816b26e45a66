"""The Export page: the report, figures, tables and saved run, and the text that describes and repeats the run."""

from collections.abc import Callable
from io import BytesIO
from typing import Any

import panel as pn
from panel.viewable import Viewable

from bfviz.errors import InputError
from bfviz.export.report import report_html
from bfviz.export.reproduce import as_command, as_python
from bfviz.export.tables import csv_bytes
from bfviz.runs.saved import write_run
from bfviz.views.base import View
from bfviz.views.widgets import parts
from bfviz.views.widgets.parts import escape

# Pages served over plain HTTP from another computer have no navigator.clipboard.
_COPY = """
const area = Object.assign(document.createElement("textarea"), {value: source.value})
document.body.append(area)
area.select()
document.execCommand("copy")
area.remove()
"""
_TEXTS = {"Methods paragraph": "Copy methods", "Python": "Copy as Python", "Command line": "Copy as command"}


class ExportPage(View):
    watches = ("result", "threshold")
    min_height = 600

    def build(self) -> Viewable:
        store = self.store
        self._downloads: dict[str, Any] = {}

        def group(title: str, about: str, *buttons: Viewable) -> Viewable:
            row = parts.row(*buttons, margin=(4, 0), styles={"flex-wrap": "wrap"})
            return parts.card(title, parts.text(about, "muted"), row, sizing_mode="stretch_width")

        def table(name: str) -> Viewable:
            return self._download(f"{name.capitalize()} CSV", f"{name}.csv", lambda run: csv_bytes(getattr(run, name)))

        left = parts.column(
            group(
                "Report",
                "One file that opens offline, with the findings in plain words, the network, tables and methods. "
                "It holds no sample's values.",
                self._download(
                    "Download report",
                    "report.html",
                    lambda run: report_html(run, fold=store.fold, **store.picture_options(run)).encode(),
                    variant="contained",
                ),
            ),
            group(
                "Figure",
                "The whole network, with the edges, positions, colours and theme on screen. Plots has others.",
                *(
                    self._download(kind.upper(), f"network.{kind}", self._figure(kind))
                    for kind in ("svg", "png", "pdf")
                ),
            ),
            group(
                "Tables",
                "CSV for a spreadsheet. GraphML for Cytoscape, with probabilities, effects, communities and positions.",
                *map(table, ("edges", "nodes", "cliques", "arcs")),
                self._download("GraphML", "network.graphml", self._graphml),
            ),
            group(
                "Saved run",
                "To open and resume later, here or with <code>bfviz resume</code>. "
                '<b class="warn">It contains the data</b>, so share it only with those who may see them.',
                self._download("Save run", "run.bfviz", self._saved),
            ),
            sizing_mode="stretch_both",
        )
        self._texts = {
            title: (parts.text(), pn.widgets.TextAreaInput(visible=False, max_length=10**8)) for title in _TEXTS
        }
        self._copies, cards = [], []
        for (title, label), grow in zip(_TEXTS.items(), (1.6, 1.4, 0.7), strict=True):
            shown, source = self._texts[title]
            self._copies.append(copy := parts.button(label, lambda: store.say("Copied to the clipboard.")))
            copy.js_on_click(args={"source": source}, code=_COPY)
            cards.append(parts.card(title, shown, source, tools=[copy], grow=grow))
        return parts.row(left, parts.column(*cards, sizing_mode="stretch_both", grow=1.4), sizing_mode="stretch_both")

    def _download(
        self, label: str, filename: str, content: Callable[[Any], bytes], variant: str = "outlined"
    ) -> Viewable:
        self._downloads[filename] = self.download(label, filename, lambda: content(self.store.snapshot()), variant)
        return self._downloads[filename]

    def _figure(self, kind: str) -> Callable[[Any], bytes]:
        def draw(result: Any) -> bytes:
            from bfviz.export.images import image
            from bfviz.export.network_figure import network_figure

            store = self.store
            return image(
                network_figure(result, fold=store.fold, dark=store.dark, **store.picture_options(result)), kind
            )

        return draw

    def _graphml(self, result: Any) -> bytes:
        from bfviz.export.graphml import graphml

        return graphml(result, self.store.threshold)

    def _saved(self, result: Any) -> bytes:
        if result.state is None:
            raise InputError("This run stopped on an error before it could be kept. Its tables can still be exported.")
        write_run(result, content := BytesIO())
        self.store.say("The saved run contains the data. The report does not.")
        return content.getvalue()

    def refresh(self, changed: set[str]) -> None:
        store, result = self.store, self.store.result
        for button in (*self._downloads.values(), *self._copies):
            button.disabled = result is None
        self._downloads["arcs.csv"].visible = bool(result and result.model_spec.directed)
        texts = (result.methods(store.threshold), as_python(result), as_command(result)) if result else ("",) * 3
        for (shown, source), text, tag in zip(self._texts.values(), texts, ("p", "pre", "pre"), strict=True):
            source.value = text
            shown.object = f"<{tag}>{escape(text)}</{tag}>" if text else '<span class="muted">Press Start first.</span>'
