"""HoloViews with one set of style names for its two backends: Bokeh for screens, and Matplotlib for files."""

import re
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

import holoviews as hv
import numpy as np
import panel as pn
from bokeh.models.annotations.legends import ColorBar

from bfviz.plots import palette
from bfviz.plots.network import tooltip

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ROOM_FOR_NAMES = 6.0  # inches around a plot, while its names are being measured
_MODULES = {"bokeh": "holoviews.plotting.bokeh", "matplotlib": "holoviews.plotting.mpl"}
PIXELS_PER_INCH = 96
_POINTS = 72 / PIXELS_PER_INCH  # to a pixel


def load(*backends: str) -> None:
    """Make these backends available, without changing which one is current. Plots are styled for all that are."""
    current = hv.Store.current_backend if hv.Store.renderers else "bokeh"
    for backend in backends:
        import_module(_MODULES[backend])
    hv.Store.set_current_backend(current if current in hv.Store.renderers else backends[0])


def ready_notebook() -> None:
    """In a notebook, let plots display with no further step and no internet. Elsewhere, do nothing."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel") and not hv.extension._loaded:
        # Without this, Panel would fetch its styles and widgets from outside.
        pn.config.inline = True  # type: ignore[misc]
        hv.extension("bokeh", inline=True, logo=False, enable_mathjax=False)
        # After `panel.extension()` in the same cell it sends no scripts, trusting those that were to be downloaded.
        if getattr(hv.extension, "_repeat_execution_in_cell", False):
            hv.plotting.Renderer.load_nb(inline=True)


def _with(element: Any, bokeh: dict[str, Any], matplotlib: dict[str, Any]) -> Any:
    for backend, options in (("matplotlib", matplotlib), ("bokeh", bokeh)):
        if backend in hv.Store.renderers:
            element = element.opts(backend=backend, **options)
    return element


def points(element: Any, colour: Any, size: Any, outline: Any = None, hover: Sequence[str] = ()) -> Any:
    """Style dots of a diameter in pixels. `hover` is a heading and further lines, in which @name is a column."""
    tips = {"tools": ["hover"], "hover_tooltips": tooltip(*hover)} if hover else {}
    outline = colour if outline is None else outline
    return _with(
        element,
        bokeh={"fill_color": colour, "line_color": outline, "size": size} | tips,
        matplotlib={"color": colour, "edgecolor": outline, "s": (size * _POINTS) ** 2, "linewidth": 0.6},
    )


def lines(element: Any, colour: Any, width: Any, alpha: Any = None) -> Any:
    """Style lines of a width in pixels."""
    shared = {"color": colour} | ({} if alpha is None else {"alpha": alpha})
    return _with(element, bokeh=shared | {"line_width": width}, matplotlib=shared | {"linewidth": width * _POINTS})


def shapes(element: Any, colour: Any) -> Any:
    """Style filled polygons."""
    return _with(element, bokeh={"color": colour, "line_width": 0}, matplotlib={"facecolor": colour, "linewidth": 0})


def shaded(element: Any, colours: Sequence[str], limit: float) -> Any:
    """Style a grid whose values run from -limit to limit. Its colour bar is titled with the label of those values."""
    shared = {"cmap": list(colours), "clim": (-limit, limit)}
    bar = {"colorbar": True, "clabel": element.vdims[0].label, "colorbar_opts": {"background_fill_alpha": 0}}
    return _with(element, bokeh=shared | bar, matplotlib=shared)


def texts(x: Any, y: Any, words: Sequence[str], colour: str, size: float, align: str) -> Any:
    """Text of a size in pixels, aligned "left", "center" or "right"."""
    element = hv.Labels({"x": x, "y": y, "text": list(words)}, ["x", "y"], "text")
    return _with(
        element,
        bokeh={"text_color": colour, "text_font_size": f"{size:.1f}px", "text_align": align},
        matplotlib={"color": colour, "size": size * _POINTS, "horizontalalignment": align},
    )


def framed(
    overlay: Any,
    size: tuple[int, int],
    dark: bool,
    rows: Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    **shared: Any,
) -> Any:
    """Give a plot its axes, of this size in pixels. `rows` and `columns` name the whole numbers along y and x."""
    theme = palette.theme(dark)
    named = {axis: names for axis, names in (("yticks", rows), ("xticks", columns)) if names}
    shared |= {"bgcolor": theme.background}

    def colour_bokeh(plot: Any, _element: Any) -> None:
        figure = plot.state
        figure.update(border_fill_color=theme.background, outline_line_color=None, output_backend="canvas")
        figure.toolbar.update(logo=None, autohide=True)
        figure.title.update(text_color=theme.text, text_font_size="12px", text_font_style="normal")
        figure.grid.grid_line_color = theme.grid if shared.get("show_grid") else None
        for axis in figure.axis:
            axis.update(axis_label_text_color=theme.text, major_label_text_color=theme.text)
            axis.update(axis_label_text_font_style="normal", axis_line_color=theme.muted, minor_tick_out=0)
        for legend in figure.legend:
            legend.update(label_text_color=theme.text, background_fill_alpha=0, border_line_color=None)
        for bar in figure.select({"type": ColorBar}):
            bar.update(title_text_color=theme.text, major_label_text_color=theme.text, title_text_font_style="normal")

    bokeh: dict[str, Any] = {axis: list(enumerate(map(_not_tex, names))) for axis, names in named.items()}
    bokeh |= {"frame_width": size[0], "frame_height": size[1], "hooks": [colour_bokeh], "active_tools": []}
    if rows and not columns:  # The bottom of a long list may be off the screen.
        bokeh["xaxis"] = "top"
    matplotlib: dict[str, Any] = {axis: list(enumerate(names)) for axis, names in named.items()}
    matplotlib |= {"aspect": "auto", "fig_inches": tuple(side / PIXELS_PER_INCH for side in size), "show_frame": False}
    matplotlib |= {"fontsize": {"ticks": 8, "labels": 9, "title": 9, "legend": 8}}
    return _with(overlay, bokeh=bokeh | shared, matplotlib=matplotlib | shared)


def as_figure(plot: Any, size: Sequence[float] | None, dark: bool, fonts: Sequence[str]) -> "Figure":
    """A `framed` plot, or a row of them, as a Matplotlib figure of `size` inches. Load that backend before making it.

    HoloViews would make its figure through pyplot, which opens windows and fails off the main thread.
    """
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure
    from matplotlib.text import Text

    theme, panels = palette.theme(dark), list(plot) if isinstance(plot, hv.Layout) else [plot]
    frames = np.array([panel.opts.get(backend="matplotlib").kwargs["fig_inches"] for panel in panels])
    wanted = np.array([frames[:, 0].sum(), frames[:, 1].max()])
    figure = Figure(tuple(wanted + _ROOM_FOR_NAMES), facecolor=theme.background, layout="constrained")
    FigureCanvasAgg(figure)
    row = figure.subplots(1, len(panels), squeeze=False)[0]
    for panel, axes in zip(panels, row, strict=True):
        hv.Store.renderers["matplotlib"].get_plot(panel, fig=figure, axis=axes)
        axes.spines[:].set_color(theme.muted)
        axes.tick_params(color=theme.muted)
        axes.set_axisbelow(True)
        for line in (*axes.get_xgridlines(), *axes.get_ygridlines()):
            line.set_color(theme.grid)
        for grid in panel.traverse(specs=[hv.QuadMesh]):  # HoloViews' own bar would not move with the layout.
            bar = figure.colorbar(axes.collections[0], shrink=0.7, extend="both", aspect=30)
            bar.set_label(grid.vdims[0].label, size=9)
            bar.ax.tick_params(labelsize=8, color=theme.muted)
        if legend := axes.get_legend():
            legend.set_frame_on(False)
    for text in figure.findobj(Text):
        text.set(color=theme.text, family=fonts, parse_math=False)  # A name with two $ is no formula.
    if size is None:
        figure.draw_without_rendering()  # Now the names are measured, and the figure can be just large enough.
        boxes = np.array([axes.get_position().size for axes in row]) * figure.get_size_inches()
        size = figure.get_size_inches() + wanted - (boxes[:, 0].sum(), boxes[:, 1].max())
    figure.set_size_inches(*size)
    return figure


def _not_tex(text: str) -> str:
    """Bokeh sets a tick's text as a formula if it has $$ or \\[ in it, which an invisible joiner prevents."""
    return re.sub(r"([$\\])", "\\1\u2060", text)
