"""Plots of how good predictions are, in plain Bokeh so that the dashboard and the report share them."""

from typing import Any

import numpy as np
from bokeh.models import ColumnDataSource, HoverTool
from bokeh.plotting import figure

from bfviz.analysis.assessment import Assessment, NumberAssessment
from bfviz.plots import palette
from bfviz.plots.network import tooltip

_MOST_DOTS = 800
_MORE_COLOURS = [colour for colour in palette.GROUPS if colour not in (palette.LIGHT.signs[1], palette.DARK.signs[1])]


def roc(assessment: Assessment, dark: bool = False, **options: Any) -> figure:
    """A curve for each level against the rest, coloured as `level_colours` has it."""
    plot = _unit_square("False positive rate", "Sensitivity", dark, name="roc", **options)
    for level, colour in level_colours(assessment, dark).items():
        curve = assessment.roc(level)
        curve = curve.iloc[np.unique(np.linspace(0, len(curve) - 1, 400).astype(int))]
        plot.line(curve.false_positives.to_numpy(), curve.sensitivity.to_numpy(), color=colour, line_width=2)
    return plot


def calibration(assessment: Assessment, dark: bool = False, **options: Any) -> figure:
    """How often each level came true, against its predicted probability, with 95% intervals."""
    plot = _unit_square("Predicted probability", "Observed share", dark, name="calibration", **options)
    source, colour = ColumnDataSource(assessment.calibration()), palette.theme(dark).signs[1]
    plot.segment("predicted", "low", "predicted", "high", color=colour, alpha=0.4, line_width=1.5, source=source)
    plot.line("predicted", "observed", color=colour, source=source)
    dots = plot.scatter("predicted", "observed", size=6, color=colour, source=source)
    tips = tooltip("@samples{0,0} predictions", "Predicted: @predicted{0.00}", "Observed: @observed{0.00}")
    plot.add_tools(HoverTool(renderers=[dots], tooltips=tips, limit=1))
    return plot


def observed_against_predicted(assessment: NumberAssessment, dark: bool = False, **options: Any) -> figure:
    """A dot for each of some hundreds of samples, over the band of their 95% intervals."""
    colours, points = palette.theme(dark), assessment.predictions.sort_values("predicted")
    source = ColumnDataSource(points.iloc[:: 1 + len(points) // _MOST_DOTS].reset_index(drop=True))
    plot = themed_figure("Predicted", "Observed", colours, tools="", toolbar_location=None, name="observed", **options)
    plot.varea("predicted", "low", "high", color=colours.signs[1], alpha=0.15, source=source)
    plot.scatter("predicted", "observed", size=4, color=colours.signs[1], alpha=0.6, line_color=None, source=source)
    plot.line("predicted", "predicted", color=colours.muted, line_dash="dashed", source=source)
    return plot


def level_colours(assessment: Assessment, dark: bool = False) -> dict[int, str]:
    """By position, for as many levels as there are colours."""
    return dict(zip(assessment.levels, (palette.theme(dark).signs[1], *_MORE_COLOURS), strict=False))


def _unit_square(xlabel: str, ylabel: str, dark: bool, **options: Any) -> figure:
    colours, ranges = palette.theme(dark), {"x_range": (-0.03, 1.03), "y_range": (-0.03, 1.03)}
    plot = themed_figure(xlabel, ylabel, colours, tools="", toolbar_location=None, **ranges, **options)
    plot.line([0, 1], [0, 1], color=colours.muted, line_dash="dashed")
    return plot


def themed_figure(xlabel: str, ylabel: str, colours: palette.Theme, **options: Any) -> figure:
    """An empty plot in the house style."""
    options.setdefault("sizing_mode", "stretch_both")
    plot = figure(x_axis_label=xlabel, y_axis_label=ylabel, **options)
    plot.update(background_fill_alpha=0, border_fill_alpha=0, outline_line_color=None, min_border=6)
    for axis, grid in zip(plot.axis, plot.grid, strict=True):
        grid.update(grid_line_color=colours.grid, grid_line_alpha=1)
        axis.update(axis_line_color=colours.grid, major_tick_line_color=None, minor_tick_line_color=None)
        axis.update(axis_label_text_color=colours.muted, major_label_text_color=colours.muted)
        axis.update(axis_label_text_font_style="normal", axis_label_text_font_size="12px")
        axis.update(major_label_text_font_size="11px", major_label_standoff=1)
    return plot
