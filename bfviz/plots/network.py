"""The interactive network, in plain Bokeh: it serves the dashboard, linked comparisons and the offline report alike.

Python sends nodes and edges. The browser applies the threshold, fits the view, places labels, and handles dragging and
clicks (network.js), so all of that works with no server.
"""

from collections.abc import Callable, Iterable, Mapping
from importlib.resources import files

import numpy as np
import pandas as pd
from bokeh import events
from bokeh.models import ColumnDataSource, CustomJS, HoverTool, Range1d, SaveTool, WheelZoomTool
from bokeh.models.widgets.sliders import Slider
from bokeh.plotting import figure

from bfviz.plots import palette

Positions = Mapping[str, tuple[float, float]]

LEAST_THRESHOLD = 0.05
SURE_ARC = 0.9
FONT = "Roboto, Helvetica, Arial, sans-serif"
_SCRIPT = files(__package__).joinpath("network.js").read_text(encoding="utf-8")
_GESTURES = (events.PanStart, events.Pan, events.PanEnd, events.Tap, events.DoubleTap, events.MouseWheel)


def _source(*columns: str, **params: object) -> ColumnDataSource:
    return ColumnDataSource({name: [] for name in columns}, **params)


def tooltip(heading: str, *lines: str) -> str:
    """A hover's template. Bokeh's own takes its colours from the page, and cannot be read in the dark theme."""
    return f'<div style="font: 12px/1.4 {FONT}; color: #1c2430"><b>{heading}</b><br>{"<br>".join(lines)}</div>'


class NetworkPlot:
    """`figure` is the plot and `slider` its threshold. `like` shares another plot's slider, view and nodes."""

    def __init__(
        self,
        dark: bool = False,
        threshold: float = 0.5,
        measure: str = "probability",
        like: "NetworkPlot | None" = None,
    ) -> None:
        self.slider: Slider = (
            like.slider
            if like
            else Slider(start=LEAST_THRESHOLD, end=1, step=0.01, value=threshold, title="Threshold", format="0.00")
        )
        self.nodes: ColumnDataSource = like.nodes if like else _source("name", "x", "y", "colour")
        self.edges = _source("source", "target", "probability", "log_bf", "sign", "colour", "arrow")
        self._marked, self._picked = _source("name"), _source("name", "time")
        self._moved: ColumnDataSource = like._moved if like else _source("name", "x", "y")
        self._style = ColumnDataSource({"size": [12], "fit_all": [bool(like)], "epoch": [0]})
        self._sent: object = None
        if like:
            like._restyle(fit_all=True)
        self.figure: figure = figure(
            x_range=like.figure.x_range if like else Range1d(start=-1, end=1, syncable=False),
            y_range=like.figure.y_range if like else Range1d(start=-1, end=1, syncable=False),
            x_axis_type=None,
            y_axis_type=None,
            tools=[zoom := WheelZoomTool(visible=False), SaveTool(filename="network")],
            active_scroll=zoom,
            toolbar_location="right",
            toolbar_inner=True,
            min_border=0,
            outline_line_color=None,
            sizing_mode="stretch_both",
            styles={"clip-path": "inset(2px)"},  # Hides the focus ring, and pixels left by an earlier theme.
            name="network",
        )
        self.figure.toolbar.update(logo=None, autohide=True, stylesheets=[":host { background: none !important }"])
        self._draw()
        self.describe(measure)
        self.theme(dark)

    def _draw(self) -> None:
        """Glyphs on sources that only the browser fills, and the script that fills them."""
        plot = self.figure
        drawn = {
            "lines": _source("xs", "ys", "colour", "alpha", "width", syncable=False, name="lines"),
            "heads": _source("x", "y", "angle", "size", "colour", "alpha", syncable=False, name="heads"),
            "dots": _source("x", "y", "size", "colour", "alpha", "ring", syncable=False, name="dots"),
            "labels": _source("x", "y", "name", "dx", "dy", "alpha", "size", syncable=False, name="labels"),
        }
        lines = plot.multi_line("xs", "ys", color="colour", alpha="alpha", line_width="width", source=drawn["lines"])
        plot.scatter(
            "x", "y", "size", marker="triangle", angle="angle", color="colour", alpha="alpha", source=drawn["heads"]
        )
        self._dots = plot.scatter(
            "x", "y", "size", fill_color="colour", alpha="alpha", line_width="ring", source=drawn["dots"]
        )
        self._labels = plot.text(
            "x", "y", "name", x_offset="dx", y_offset="dy", text_alpha="alpha", source=drawn["labels"]
        )
        self._labels.glyph.update(
            text_font={"value": FONT},
            text_font_size={"field": "size"},
            text_baseline="middle",
            text_align="center",
            background_fill_alpha=0.6,
        )
        self._hover = HoverTool(renderers=[lines], line_policy="interp", visible=False, limit=1)
        tips = tooltip("@name", "Neighbours: @degree")
        plot.add_tools(self._hover, HoverTool(renderers=[self._dots], tooltips=tips, visible=False, limit=1))
        given = {"nodes": self.nodes, "edges": self.edges, "marked": self._marked, "style": self._style}
        answers = {"picked": self._picked, "moved": self._moved}
        script = CustomJS(args={"plot": plot, "slider": self.slider} | given | answers | drawn, code=_SCRIPT)
        for source in (*given.values(), self._moved):
            source.js_on_change("data", script)
        for model, name in ((self.slider, "value"), (plot, "inner_width"), (plot, "inner_height")):
            model.js_on_change(name, script)
        plot.x_range.js_on_change("end", script)
        for gesture in _GESTURES:
            plot.js_on_event(gesture, script)

    def show(
        self,
        edges: pd.DataFrame,
        positions: Positions,
        arcs: pd.DataFrame | None = None,
        colours: Mapping[str, str] | None = None,
    ) -> None:
        """Draw the edges whose ends both have a position.

        `edges` has source, target and probability, and may have log_bf (for width), and sign or colour. `arcs` adds an
        arrow where a direction is sure. `colours` maps variables to their colours.
        """
        placed = list(positions)
        edges = edges[edges.probability >= LEAST_THRESHOLD]
        edges = edges[edges.source.isin(placed) & edges.target.isin(placed)]
        pairs = list(zip(edges.source, edges.target, strict=True))
        sure = (
            set() if arcs is None or arcs.empty else set(map(tuple, arcs[arcs.probability >= SURE_ARC].values[:, :2]))
        )
        signs = edges["sign"].to_numpy(np.int8) if "sign" in edges else np.zeros(len(edges), np.int8)
        if (nodes := (dict(positions), colours)) != self._sent:
            self._sent = nodes
            x, y = np.array(list(positions.values()), float).reshape(-1, 2).T.copy()
            self.nodes.data = {"name": placed, "x": x, "y": y, "colour": [(colours or {}).get(v, "") for v in placed]}
        self.edges.data = {
            "source": list(edges.source),
            "target": list(edges.target),
            "probability": edges.probability.to_numpy(float),
            "log_bf": edges["log_bf"].to_numpy(np.float32) if "log_bf" in edges else np.full(len(edges), np.nan),
            "sign": signs,
            "colour": list(edges["colour"]) if "colour" in edges else [""] * len(edges),
            "arrow": np.array([((a, b) in sure) - ((b, a) in sure) for a, b in pairs], np.int8),
        }

    def clear(self) -> None:
        self.show(pd.DataFrame({"source": [], "target": [], "probability": []}), {})

    def highlight(self, names: Iterable[str]) -> None:
        """Bring these variables, and the edges between them, to the fore. One variable brings its edges."""
        self._marked.data = {"name": list(names)}

    def describe(self, measure: str) -> None:
        """Name what the `probability` column really is."""
        self._hover.tooltips = tooltip(
            "@source – @target", measure.capitalize() + ": @probability{0.000}", "Log Bayes factor: @log_bf{0,0.0}"
        )

    def theme(self, dark: bool, label_size: int = 12) -> None:
        colours = palette.theme(dark)
        self.figure.update(background_fill_color=colours.background, border_fill_color=colours.background)
        self._dots.glyph.line_color = colours.text
        self._labels.glyph.update(text_color=colours.text, background_fill_color=colours.background)
        signs = {name: colours.signs[sign] for name, sign in (("positive", 1), ("negative", -1), ("unsigned", 0))}
        self._restyle(size=label_size, node=colours.node, **signs)

    def refit(self) -> None:
        """Undo the user's zoom, and fit the view to the network."""
        self._restyle(epoch=self._style.data["epoch"][0] + 1)

    def on_pick(self, action: Callable[[tuple[str, ...]], None]) -> None:
        """With a server: call `action` with the clicked variable, the two ends of an edge, or nothing."""
        self._picked.on_change("data", lambda attr, old, new: action(tuple(new["name"])))

    def on_move(self, action: Callable[[dict[str, tuple[float, float]]], None]) -> None:
        """With a server: call `action` with the position of a node that was dragged."""

        def moved(attr: str, old: Mapping, new: Mapping) -> None:
            action({name: (float(x), float(y)) for name, x, y in zip(new["name"], new["x"], new["y"], strict=True)})

        self._moved.on_change("data", moved)

    def _restyle(self, **values: object) -> None:
        self._style.data = dict(self._style.data) | {name: [value] for name, value in values.items()}
