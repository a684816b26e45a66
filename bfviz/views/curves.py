"""A HoloViews plot of some curves, whose data are replaced without rebuilding it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import panel as pn

from bfviz.views import parts


class Line(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    colour: str
    dashed: bool = False


class Curves:
    """`layout` shows `hint` until there is something to draw. `hook` receives the Bokeh figure once."""

    def __init__(self, xlabel: str, hint: str, hook: Callable[[Any], None] | None = None, **options: Any) -> None:
        self._hint, self._hook = parts.empty(hint), hook
        self._options = {"xlabel": "", "ylabel": ""} | options
        self._caption = parts.text(parts.escape(xlabel), "caption single")
        self._pipe: Any = None
        self._plot = parts.column(sizing_mode="stretch_both", visible=False, styles={"gap": "0"})
        self.layout = parts.column(self._plot, self._hint, sizing_mode="stretch_both", styles={"gap": "0"})

    def show(self, lines: Sequence[Line], xlim: tuple | None = None, ylim: tuple | None = None) -> None:
        lines = [line for line in lines if len(line.x)]
        self._plot.visible, self._hint.visible = bool(lines), not lines
        if not lines:
            return
        if self._pipe is None:
            self._build((lines, xlim, ylim))
        else:
            self._pipe.send((lines, xlim, ylim))

    def _build(self, first: tuple) -> None:
        import holoviews as hv
        import holoviews.plotting.bokeh

        def paths(data: tuple) -> hv.Contours:
            lines, xlim, ylim = data
            rows = [
                {"x": np.asarray(x), "y": np.asarray(y), "colour": colour, "dash": "dashed" if dashed else "solid"}
                for x, y, colour, dashed in lines
            ]
            axes = [hv.Dimension(name, range=span or (None, None)) for name, span in (("x", xlim), ("y", ylim))]
            return hv.Contours(rows, axes, ["colour", "dash"])

        self._pipe = hv.streams.Pipe(data=first)
        plot = hv.DynamicMap(paths, streams=[self._pipe]).opts(
            color="colour",
            line_dash="dash",
            line_width=1.8,
            framewise=True,
            responsive=True,
            shared_axes=False,
            show_legend=False,
            show_grid=True,
            padding=(0, 0.06),
            toolbar=None,
            default_tools=[],
            hooks=[self._style],
            backend="bokeh",
            **self._options,
        )
        pane = pn.pane.HoloViews(plot, sizing_mode="stretch_both", margin=0, linked_axes=False)
        self._plot.objects = [pane, self._caption]

    def _style(self, plot: Any, element: Any) -> None:
        figure = plot.state
        if "styled" not in figure.tags:
            # WebGL, the default, is very slow without a graphics card.
            figure.update(output_backend="canvas", tags=["styled"], min_border=4, outline_line_color=None)
            for axis in figure.axis:
                axis.update(axis_label=None, major_tick_out=0, minor_tick_out=0, major_label_standoff=4)
                axis.ticker.desired_num_ticks = 4
            if self._hook:
                self._hook(figure)
