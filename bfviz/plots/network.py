"""The interactive network, in plain Bokeh: it serves the dashboard, linked comparisons and the offline report alike.

Python sends a scene. The browser filters it by the sliders, fits the view, and handles dragging and clicks
(network.js), so all of that works with no server.
"""

from collections.abc import Callable, Iterable, Mapping
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd
from bokeh import events
from bokeh.models import ColumnDataSource, CustomJS, HoverTool, Range1d, SaveTool, WheelZoomTool
from bokeh.models.widgets.sliders import Slider
from bokeh.plotting import figure

from bfviz.plots import labels, palette
from bfviz.plots.scene import ARROW_AT, LEAST_THRESHOLD, MOST_STRETCH, Scene

MOST_MIN_EFFECT = 0.6  # the end of the slider that hides weak edges
FONT = "Roboto, Helvetica, Arial, sans-serif"
_SCRIPT = files(__package__).joinpath("network.js").read_text(encoding="utf-8")
# Over a node, the hover of one of its edges would cover its own.
_NO_NODE_THERE = "export default ({plot}, tool, {vars}) => !plot.bfviz.under(vars).node"
_GESTURES = (events.PanStart, events.Pan, events.PanEnd, events.Tap, events.DoubleTap, events.MouseWheel)
_PRECISE = ("x", "y", "probability", "appears", "font", "room")
_SIZES: dict[bool, dict[str, float]] = {  # in pixels, by whether the plot is shown to a room
    False: {"least_font": 9.5, "most_font": 14, "most_per_unit": 100},
    True: {"least_font": 13, "most_font": 22, "most_per_unit": 160},
}


def _source(*columns: str, **params: object) -> ColumnDataSource:
    return ColumnDataSource({name: [] for name in columns}, **params)


def _columns(frame: pd.DataFrame) -> dict[str, list | np.ndarray]:
    """Numbers go as binary arrays, and only those that are compared or sent back need double precision."""
    return {
        str(name): column.to_numpy(float if name in _PRECISE else np.float32, copy=True)
        if pd.api.types.is_numeric_dtype(column)
        else list(column)
        for name, column in frame.items()
    }


def tooltip(heading: str, *lines: str) -> str:
    """A hover's template. Bokeh's own takes its colours from the page, and cannot be read in the dark theme."""
    return f'<div style="font: 12px/1.4 {FONT}; color: #1c2430"><b>{heading}</b><br>{"<br>".join(lines)}</div>'


class NetworkPlot:
    """Paints scenes. `figure` is the plot, `slider` its threshold and `effect_slider` its least effect.

    A plot that is made `like` another shares its sliders and its view, and follows a drag in it.
    """

    def __init__(self, dark: bool = False, threshold: float = 0.5, like: "NetworkPlot | None" = None) -> None:
        steps: dict[str, Any] = {"step": 0.01, "format": "0.00"}
        self.slider: Slider = (
            like.slider if like else Slider(start=LEAST_THRESHOLD, end=1, value=threshold, title="Threshold", **steps)
        )
        self.effect_slider: Slider = (
            like.effect_slider if like else Slider(start=0, end=MOST_MIN_EFFECT, value=0, title="Least effect", **steps)
        )
        self.nodes, self.edges = _source("name", name="scene's nodes"), _source("source")
        self._marked, self._picked = _source("name"), _source("names", "time")
        self._moved: ColumnDataSource = like._moved if like else _source("name", "x", "y")
        self._style = ColumnDataSource()
        self._restyle(epoch=0, linked=bool(like), measure="", arrow_at=ARROW_AT, most_stretch=MOST_STRETCH)
        self._sent_nodes = pd.DataFrame()
        if like:
            like._restyle(linked=True)
        self.figure: figure = figure(
            x_range=like.figure.x_range if like else Range1d(start=-1, end=1, syncable=False),
            y_range=like.figure.y_range if like else Range1d(start=-1, end=1, syncable=False),
            x_axis_type=None,
            y_axis_type=None,
            tools=[zoom := WheelZoomTool(visible=False), SaveTool(filename="network")],
            active_scroll=zoom,
            toolbar_location="right",  # Inside the plot, it would take the clicks on the nodes under it.
            min_border=0,
            outline_line_color=None,
            sizing_mode="stretch_both",
            styles={"clip-path": "inset(2px)"},  # Hides the focus ring, and pixels left by an earlier theme.
            name="network",
        )
        self.figure.toolbar.update(logo=None, autohide=True, stylesheets=[":host { background: none !important }"])
        self._draw()
        self.theme(dark)

    def _draw(self) -> None:
        """Glyphs on sources that only the browser fills, and the script that fills them."""
        plot = self.figure
        columns = {
            "lines": ("xs", "ys", "colour", "alpha", "width"),
            "heads": ("x", "y", "angle", "size", "colour", "alpha"),
            "dots": ("x", "y", "size", "colour", "outline", "alpha", "ring"),
            "labels": ("x", "y", "text", "dx", "dy", "align", "size", "colour", "alpha", "backing"),
        }
        drawn = {name: _source(*each, syncable=False, name=name) for name, each in columns.items()}
        inked: dict[str, Any] = {"color": "colour", "alpha": "alpha"}
        lines = plot.multi_line("xs", "ys", line_width="width", source=drawn["lines"], **inked)
        plot.scatter("x", "y", "size", marker="triangle", angle="angle", source=drawn["heads"], **inked)
        dots = plot.scatter("x", "y", "size", line_color="outline", line_width="ring", source=drawn["dots"], **inked)
        self._labels = plot.text("x", "y", "text", x_offset="dx", y_offset="dy", source=drawn["labels"])
        self._labels.glyph.update(
            text_font={"value": FONT},
            text_font_size={"field": "size"},
            text_color={"field": "colour"},
            text_alpha={"field": "alpha"},
            text_baseline="middle",
            text_align={"field": "align"},
            text_line_height=labels.LINE_HEIGHT - 0.15,  # Bokeh counts it from the font's full height, not its size.
            background_fill_alpha={"field": "backing"},
        )
        tips: dict[Any, str] = {
            lines: tooltip("@source – @target", "@note"),
            dots: tooltip("@name", "Neighbours: @degree", "@note"),
        }
        edge_hover, node_hover = (
            HoverTool(renderers=[renderer], tooltips=tip, line_policy="interp", visible=False, limit=1)
            for renderer, tip in tips.items()
        )
        plot.add_tools(edge_hover, node_hover)
        edge_hover.filters = {"@source": CustomJS(args={"plot": plot}, code=_NO_NODE_THERE)}
        given = {"nodes": self.nodes, "edges": self.edges, "marked": self._marked, "style": self._style}
        answers = {"picked": self._picked, "moved": self._moved}
        sliders = {"slider": self.slider, "effect_slider": self.effect_slider}
        script = CustomJS(args={"plot": plot} | sliders | given | answers | drawn, code=_SCRIPT)
        for source in (*given.values(), self._moved):
            source.js_on_change("data", script)
        for slider in sliders.values():
            slider.js_on_change("value", script)
        for name in ("inner_width", "inner_height"):
            plot.js_on_change(name, script)
        plot.x_range.js_on_change("end", script)
        for gesture in _GESTURES:
            plot.js_on_event(gesture, script)

    def show(self, scene: Scene, measure: str = "probability", opened: Mapping[str, Scene] | None = None) -> None:
        """Paint a scene, whose `probability` column really holds this `measure`.

        If the scene is folded and there is no server, `opened` has the scene that a click on each node turns to.
        """
        sheets = [scene, *(opened or {}).values()]
        sheet_of = {name: number for number, name in enumerate(opened or {}, start=1)}
        nodes = pd.concat(
            each.nodes.assign(sheet=number, font=each.font, is_fold=int(each.folded))
            for number, each in enumerate(sheets)
        )
        nodes["opens"] = nodes["name"].map(sheet_of).where(nodes["sheet"] == 0).fillna(0).astype(int)
        # Sending the same nodes again would put one that has just been dropped back where it was, for a frame.
        if not nodes.equals(self._sent_nodes):
            self._sent_nodes, self.nodes.data = nodes, _columns(nodes)
        self.edges.data = _columns(pd.concat(each.edges.assign(sheet=number) for number, each in enumerate(sheets)))
        self._restyle(measure=measure.capitalize())

    def clear(self) -> None:
        self._sent_nodes, self.nodes.data, self.edges.data = pd.DataFrame(), {"name": []}, {"source": []}

    def highlight(self, names: Iterable[str]) -> None:
        """Bring these variables, and the edges between them, to the fore. One variable brings its edges."""
        self._marked.data = {"name": list(names)}

    def theme(self, dark: bool, large: bool = False) -> None:
        """Set the background, and whether marks and labels are `large` enough for a projector."""
        background = palette.theme(dark).background
        self.figure.update(background_fill_color=background, border_fill_color=background)
        self._labels.glyph.background_fill_color = background
        self._restyle(**_SIZES[large])

    def refit(self) -> None:
        """Undo the user's zoom, and fit the view to the network."""
        self._restyle(epoch=self._style.data["epoch"][0] + 1)

    def on_pick(self, action: Callable[[tuple[str, ...]], None]) -> None:
        """With a server: call `action` with the clicked variable, the two ends of an edge, or nothing."""
        self._picked.on_change("data", lambda attr, old, new: action(tuple(new["names"][0])))

    def on_move(self, action: Callable[[dict[str, tuple[float, float]]], None]) -> None:
        """With a server: call `action` with the position of a node that was dragged."""

        def moved(attr: str, old: Mapping, new: Mapping) -> None:
            action({name: (float(x), float(y)) for name, x, y in zip(new["name"], new["x"], new["y"], strict=True)})

        self._moved.on_change("data", moved)

    def _restyle(self, **values: object) -> None:
        self._style.data = dict(self._style.data) | {name: [value] for name, value in values.items()}
