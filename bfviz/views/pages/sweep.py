"""The Sweep page: each edge's probability over the scale, and the network at any point of it."""

from typing import Any

import numpy as np
import pandas as pd
import panel as pn
from bokeh.models import CustomJSTickFormatter
from bokeh.models.annotations.geometry import Span
from bokeh.models.widgets.sliders import Slider
from panel.viewable import Viewable

from bfviz.io.dataset import counted
from bfviz.plots import palette
from bfviz.session.workspace import Slot
from bfviz.settings import PRIOR_NAMES
from bfviz.tuning.sweeping import POINTS, sweep
from bfviz.views.pages.linked import MOST_ROWS, Arranged, LinkedView
from bfviz.views.widgets import parts
from bfviz.views.widgets.curves import Curves, Line
from bfviz.views.widgets.parts import swatch

_HINT = "<b>Which edges depend on the scale?</b><span>Run the sweep, then drag through its scales.</span>"


class SweepPage(LinkedView):
    slot = Slot("sweep")

    def build(self) -> Viewable:
        self._scrubbed: Arranged | None = None
        self._slider = Slider(
            start=0, end=POINTS - 1, value=0, step=1, show_value=False, sizing_mode="stretch_width", name="scrub"
        )
        self._slider.update(stylesheets=[parts.CSS], margin=(0, 10))
        self._slider.on_change("value", lambda attr, old, new: self._scrub())
        self._here, self._automatic = (
            Span(dimension="height", line_width=2),
            Span(dimension="height", line_dash="dashed"),
        )
        self._overlay, self._caption = parts.text(), parts.text(kind="single")
        self._legend, self._keys = parts.text(kind="muted"), parts.text(kind="muted")
        self._use = parts.button("Use this scale", self.safely(self._adopt), variant="text")
        controls = self.launcher("Run the sweep", "Sweeping the scale", sweep, seconds=5, ignoring=["scale"])
        self._curves = Curves("Scale", "Each edge will be a curve here.", self._mark)
        slider = pn.pane.Bokeh(self._slider, margin=0, sizing_mode="stretch_width")
        self._scrubber = parts.column(parts.row(self._caption, self._use), slider, styles={"gap": "0"})
        picture = parts.hinted(self.pictures[0], self._overlay)
        network = parts.card(
            "Network",
            self._scrubber,
            picture,
            parts.row(self.threshold, self._legend),
            tools=controls,
            grow=1.2,
        )
        curves = parts.card("Edge probabilities", self._curves.layout, self._keys, grow=1.15)
        table = parts.card("Robust or prior-sensitive", self.listing, tools=[self.download_rows("sweep.csv")])
        right = parts.column(curves, table, sizing_mode="stretch_both")
        return self.dated(parts.row(network, right, sizing_mode="stretch_both"))

    def _mark(self, figure: Any) -> None:
        """The axis holds the scale's logarithm."""
        figure.xaxis.formatter = CustomJSTickFormatter(code="return String(+(10 ** tick).toPrecision(2))")
        figure.xaxis[0].ticker.update(min_interval=1, desired_num_ticks=6)
        figure.add_layout(self._here)
        figure.add_layout(self._automatic)

    def _point(self) -> Any:
        return list(self._scrubbed.comparison.results.values())[int(self._slider.value)] if self._scrubbed else None

    def _adopt(self) -> None:
        point = self._point()
        self.store.configure(prior=point.settings.prior, scale=float(f"{point.scale:.3g}"))

    def refresh(self, changed: set[str]) -> None:
        arranged, theme = self.arranged, palette.theme(self.store.dark)
        self._overlay.object = "" if arranged else _HINT
        self._scrubber.visible = bool(arranged)
        if not arranged:
            self._scrubbed, self._legend.object, self._keys.object = None, "", ""
            self.draw(None)
            self.list_rows(pd.DataFrame())
            self._curves.show([])
            return
        swept, threshold = arranged.comparison, self.store.threshold
        if arranged is not self._scrubbed:
            self._scrubbed = None
            self._slider.value = swept.scales.index(swept.automatic) if swept.automatic else 0
            self._scrubbed = arranged
        classes = swept.classes(threshold).sort_values(["verdict", "highest"], ascending=[True, False], kind="stable")
        self.list_rows(classes, hidden=list(swept.results))
        inks = {"prior-sensitive": theme.signs[-1], "robust": theme.signs[1]}
        self._inks = {frozenset((row.source, row.target)): inks[row.verdict] for row in classes.itertuples()}
        self._show_curves(swept, classes.head(MOST_ROWS)[::-1], inks, theme)
        counts = classes["verdict"].value_counts()
        self._keys.object = "".join(swatch(colour, f"{counts.get(name, 0):,} {name}") for name, colour in inks.items())
        self._keys.object += (
            swatch(theme.text, f"automatic, {swept.automatic:.3g}", "dashed") if swept.automatic else ""
        )
        self._legend.object = f"A robust edge stays at {threshold:.2f} or more at every scale."
        self._scrub()

    def _show_curves(self, swept: Any, rows: pd.DataFrame, inks: dict[str, str], theme: palette.Theme) -> None:
        lines, x = [], np.log10(swept.scales)
        for row, curve in zip(rows.itertuples(), rows[list(swept.results)].to_numpy(), strict=True):
            lit = bool(self.chosen) and set(self.chosen) <= {row.source, row.target}
            opacity = "FF" if lit else "20" if self.chosen else "99"
            lines.append(Line(x, curve, inks[row.verdict] + opacity))
        self._curves.show(lines, xlim=(x[0] - 0.1, x[-1] + 0.1), ylim=(-0.02, 1.02))
        self._automatic.update(
            location=np.log10(swept.automatic or 1), visible=bool(swept.automatic), line_color=theme.text
        )
        self._here.line_color = theme.accent

    def _scrub(self) -> None:
        if not self._scrubbed:
            return
        point = self._point()
        self.draw(self._scrubbed, [point], self._inks)
        self._here.location = np.log10(point.scale)
        chosen = " (automatic)" if point.scale == self._scrubbed.comparison.automatic else ""
        edges = counted(len(self.store.passing(point)), "edge")
        self._caption.object = (
            f"<b>{PRIOR_NAMES[point.settings.prior]} prior, scale {point.scale:.3g}</b>{chosen} · {edges}"
        )
