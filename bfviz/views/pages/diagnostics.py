"""The Diagnostics page: whether to trust the probabilities yet, and what to try if not."""

import math

import numpy as np
import pandas as pd
from bokeh.models import ColumnDataSource, HoverTool, Range1d
from bokeh.plotting import figure
from panel.viewable import Viewable

from bfviz.io.dataset import counted
from bfviz.plots import palette
from bfviz.plots.network import tooltip
from bfviz.session.words import worded
from bfviz.views.base import View
from bfviz.views.widgets import parts
from bfviz.views.widgets.parts import escape
from bfviz.views.widgets.table import Table

MAX_ROWS = 300
MAX_POINTS = 2_000
_TITLES = {"mc_error": "MC error", "rhat": "R-hat", "ess": "ESS", "spread": "Gap"}
_DECIMALS = dict.fromkeys(parts.MEASURES.values(), 3) | {"MC error": 3, "R-hat": 3, "ESS": 0, "Gap": 3}


def _number(value: float, pattern: str) -> str:
    return "–" if math.isnan(value) else "∞" if math.isinf(value) else format(value, pattern)


class DiagnosticsPage(View):
    watches = ("result", "dark")

    def build(self) -> Viewable:
        self._verdict, self._edges_title = parts.text(), parts.text(kind="title")
        self._points = ColumnDataSource({"x": [], "y": [], "edge": []}, name="chains")
        plot = figure(
            x_range=Range1d(start=-0.03, end=1.03),
            y_range=Range1d(start=-0.03, end=1.03),
            tools="",
            toolbar_location=None,
        )
        plot.update(sizing_mode="stretch_both", styles={"font-size": "12px"}, outline_line_color=None)
        self._diagonal = plot.line([0, 1], [0, 1], line_dash="dashed").glyph
        dots = plot.scatter("x", "y", source=self._points, size=7, fill_alpha=0.55, line_color=None)
        plot.add_tools(HoverTool(renderers=[dots], tooltips=tooltip("@edge", "@x{0.00} and @y{0.00}"), limit=3))
        self._plot, self._dots = plot, dots.glyph
        self._table = Table(_DECIMALS, self._explain)
        self._about_dots = parts.text(kind="muted")
        scatter = parts.card("Chain against chain", parts.plot_pane(plot), self._about_dots)
        glossary = (
            "MC error: how far the estimate may be from that of an endless run. R-hat: near 1 when the halves of all "
            "chains agree. ESS: how many independent samples the estimate is worth. Gap: between chains."
        )
        edges = parts.card(self._edges_title, self._table, parts.text(glossary, "muted"), grow=1.3)
        self._details = parts.row(scatter, edges, sizing_mode="stretch_both")
        summary = parts.card("Can the result be trusted yet?", self._verdict, sizing_mode="stretch_width")
        return parts.column(summary, self._details, sizing_mode="stretch_both")

    def _explain(self, ends: tuple[str, str]) -> None:
        self.store.selection, self.store.page = ends, "Network"

    def refresh(self, changed: set[str]) -> None:
        result, theme = self.store.result, palette.theme(self.store.dark)
        self._details.visible = bool(result)
        if not result:
            self._verdict.object = "Press Start. Independent chains then run, and this page shows whether they agree."
            return
        found = result.diagnostics
        tone = "good" if result.converged else "warn"
        numbers = {
            "largest gap between chains": _number(found.disagreement, ".3f"),
            "largest Monte Carlo error": _number(found.max_mc_error, ".3f"),
            "largest split R-hat": _number(found.max_rhat, ".3f"),
            "smallest ESS of an uncertain edge": _number(found.min_ess, ",.0f"),
            "round trips of the ladder, by chain": " · ".join(f"{trips:,}" for trips in found.round_trips),
            "temperatures, by chain": " · ".join(map(str, found.rungs)),
            "best log posterior": _number(result.log_posterior, ",.2f"),
        }
        own_notes = [worded(note) for note in result.notes if note not in result.data.notes]
        self._verdict.object = (
            f'<p><b class="{tone}">{escape(found.verdict)}</b> {escape(" ".join(map(worded, found.suggestions)))}</p>'
            + parts.figures({name: text for name, text in numbers.items() if text not in ("", "–")})
            + parts.bullets(own_notes)
        )
        self._dots.fill_color, self._diagonal.line_color = theme.signs[1], theme.muted
        self._compare_chains(result.edges, result.by_chain)
        unsettled = len(found.unsettled)
        edges = result.edges.sort_values("spread", ascending=False, kind="stable").head(MAX_ROWS)
        self._edges_title.object = (
            f"{counted(unsettled, 'unsettled edge')}, at the top" if unsettled else "Edges, least settled first"
        )
        ends = list(zip(edges.source, edges.target, strict=True))
        frame = edges[["probability", *_TITLES]].rename(
            columns=_TITLES | {"probability": parts.MEASURES[result.measure]}
        )
        frame.insert(0, "Edge", [" – ".join(pair) for pair in ends])
        self._table.show(frame.set_axis(pd.Index(ends, tupleize_cols=False)), range(min(unsettled, len(frame))))

    def _compare_chains(self, edges: pd.DataFrame, by_chain: np.ndarray) -> None:
        which = "each edge" if len(edges) <= MAX_POINTS else f"only the {MAX_POINTS:,} least settled edges"
        self._about_dots.object = f"A dot for {which}, from the two chains that differ most. Agreement is the diagonal."
        if not len(edges) or by_chain.shape[1] < 2:
            self._points.data = {"x": [], "y": [], "edge": []}
            return
        gaps = np.ptp(by_chain, axis=1)
        worst = by_chain[gaps.argmax()]
        first, second = sorted(worst.argsort(kind="stable")[[0, -1]])
        rows = np.argsort(-(gaps + 1e-3 * edges.probability.to_numpy()))[:MAX_POINTS]
        names = list(edges.source.iloc[rows] + " – " + edges.target.iloc[rows])
        self._points.data = {"x": by_chain[rows, first], "y": by_chain[rows, second], "edge": names}
        self._plot.xaxis.axis_label, self._plot.yaxis.axis_label = f"Chain {first + 1}", f"Chain {second + 1}"
