"""The Plots page: effects with their intervals, the evidence on each pair, and centrality."""

from functools import partial
from typing import Any

import panel as pn
from panel.viewable import Viewable

from bfviz.session.workspace import Slot
from bfviz.views.base import View
from bfviz.views.widgets import parts
from bfviz.views.widgets.choice import Choice

PLOT = Slot[tuple[Any, Any]]("plot")  # what was asked for, and its HoloViews object
_ABOUT = {
    "effects": "The strength of each edge on the scale of a correlation, with both ends' neighbours held fixed.",
    "evidence": "How far the data count for or against an edge between each pair. Absent means that a sizeable direct "
    "link is unlikely, and not that the two are unrelated.",
    "centrality": "Strength adds up the sizes of a variable's effects, and expected influence does so with their "
    "signs. Predictability is the share of its variation that the others explain. Lines are 95% intervals.",
}


class PlotsPage(View):
    watches = ("result", "threshold", "min_effect", "groups", "dark", "kept")
    period = 5.0

    def build(self) -> Viewable:
        self._kind = Choice({kind: kind.capitalize() for kind in _ABOUT}, title="Plot")
        self.on(self._kind, self.redraw)
        self._about, self._hint = parts.text(kind="muted"), parts.text()
        self._pane = pn.pane.HoloViews(None, backend="bokeh", linked_axes=False, margin=0)
        self._asked: Any = None
        self._downloads = [
            self.download(ending.upper(), f"effects.{ending}", partial(self._file, ending))
            for ending in ("svg", "png", "pdf")
        ]
        scrolling = parts.column(self._pane, sizing_mode="stretch_both", styles={"overflow": "auto"})
        heading = parts.row(self._kind)
        return parts.card(heading, self._about, parts.hinted(scrolling, self._hint), tools=self._downloads)

    def _options(self, result: Any) -> dict[str, Any]:
        options = self.store.picture_options(result)
        return {"kind": self._kind.value, "dark": self.store.dark} | options

    def _file(self, ending: str) -> bytes:
        from bfviz.export.figures import figure_of
        from bfviz.export.images import image

        result = self.store.latest()
        return image(figure_of(result, **self._options(result)), ending)

    def refresh(self, changed: set[str]) -> None:
        store, result, kind = self.store, self.store.result, self._kind.value
        self._about.object = parts.escape(_ABOUT[kind])
        for button in self._downloads:
            button.param.update(disabled=result is None, filename=f"{kind}.{button.label.lower()}")
        if result is None:
            self._pane.object, self._asked = None, None
            self._hint.object = "<b>The plots will show here.</b><span>Press Start.</span>"
            return
        asked = result, self._options(result)
        # A plot's arrival asks for no other, or a live run would keep this page busy.
        if asked != self._asked and (changed - {"kept", "result"} or "kept" not in changed or store.state != "running"):
            self._asked = asked
            store.launch(PLOT, "Drawing the plot", lambda job: (asked, _chart(*asked)))
        (made_from, options), plot = store.get(PLOT) or (asked, None)
        current = plot is not None and made_from.data is result.data and options["kind"] == kind
        self._pane.object = plot if current else None
        self._hint.object = "" if current else "<span>Drawing…</span>"


def _chart(result: Any, options: dict[str, Any]) -> Any:
    from bfviz.plots.charts import chart  # HoloViews takes seconds to import.

    return chart(result, **options)
