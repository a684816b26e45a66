"""A plot of some curves, whose data are replaced without rebuilding it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from bokeh.models import ColumnDataSource, Range1d
from bokeh.plotting import figure

from bfviz.views.widgets import parts


class Line(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    colour: str
    dashed: bool = False


def _span(values: np.ndarray, limits: tuple | None, padding: float) -> dict[str, float]:
    """The ends of an axis: the limits that are given, and otherwise those of the values."""
    start, end = limits or (None, None)
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    margin = padding * (high - low) if high > low else 0.1 * abs(high) or 1.0
    return {"start": low - margin if start is None else start, "end": high + margin if end is None else end}


class Curves:
    """`layout` shows `hint` until there is something to draw. `hook` receives the Bokeh figure once."""

    def __init__(
        self,
        xlabel: str,
        hint: str,
        hook: Callable[[Any], None] | None = None,
        y_axis: bool = True,
        log_y: bool = False,
    ) -> None:
        self._xlabel, self._hint, self._hook, self._y_axis, self._log_y = xlabel, hint, hook, y_axis, log_y
        self.figure: Any = None
        self._overlay = parts.text(hint)
        self._plot = parts.column(sizing_mode="stretch_both", styles={"gap": "0"})
        self.layout = parts.hinted(self._plot, self._overlay)

    def show(self, lines: Sequence[Line], xlim: tuple | None = None, ylim: tuple | None = None) -> None:
        lines = [line for line in lines if len(line.x)]
        self._plot.visible = bool(lines)
        self._overlay.object = "" if lines else self._hint
        if not lines:
            return
        self.prepare()
        self.figure.renderers[0].data_source.data = {
            "xs": [np.asarray(line.x, float) for line in lines],
            "ys": [np.asarray(line.y, float) for line in lines],
            "color": [line.colour for line in lines],
            "line_dash": ["dashed" if line.dashed else "solid" for line in lines],
        }
        x, y = (np.concatenate([line[axis] for line in lines]) for axis in (0, 1))
        self.figure.x_range.update(**_span(x, xlim, 0.0))
        self.figure.y_range.update(**_span(y, ylim, 0.05))

    def prepare(self) -> None:
        """Put the figure on the page, which is slow, and so is best done before the curves start to come."""
        if not self.figure:
            self.figure = self._rendered()
            self._plot.objects = [
                parts.plot_pane(self.figure),
                parts.text(parts.escape(self._xlabel), "caption single"),
            ]

    def _rendered(self) -> Any:
        plot: Any = figure(
            x_range=Range1d(),
            y_range=Range1d(start=1, end=10),
            y_axis_type="log" if self._log_y else "linear",
            tools="",
            toolbar_location=None,
            min_border=4,
            min_border_right=12,
            outline_line_color=None,
        )
        source = ColumnDataSource({name: [] for name in ("xs", "ys", "color", "line_dash")})
        plot.multi_line("xs", "ys", color="color", line_dash="line_dash", line_width=1.8, source=source)
        plot.yaxis.visible = self._y_axis
        for axis in plot.axis:
            axis.update(major_tick_out=0, minor_tick_out=0, major_label_standoff=4)
            axis.ticker.desired_num_ticks = 4
        if self._hook:
            self._hook(plot)
        return plot
