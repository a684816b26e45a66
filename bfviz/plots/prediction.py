"""The Manhattan, ROC and calibration plots, in plain Bokeh so that the dashboard and the report share them."""

from typing import Any

import numpy as np
import pandas as pd
from bokeh.models import ColumnDataSource, HoverTool, PlainText, Range1d
from bokeh.plotting import figure
from scipy.special import chdtri

from bfviz.analysis.assessment import Assessment
from bfviz.plots import palette
from bfviz.plots.network import tooltip
from bfviz.priors import log_bayes_factor
from bfviz.snp.analysis import Analysis
from bfviz.snp.preselect import NOTABLE_P

_GRID = (900, 90)  # of the SNPs that fall in one cell of this, one is drawn
_LABELLED = 12
_LINKS = 600
_MORE_COLOURS = [colour for colour in palette.GROUPS if colour not in (palette.LIGHT.signs[1], palette.DARK.signs[1])]
_TIPS = tooltip("@snp", "Chromosome @chromosome, at @position{0,0}", "Log Bayes factor: @y{0.0}", "p: @p{%.1e}")


def manhattan(analysis: Analysis, dark: bool = False, focus: str | None = None, **options: Any) -> figure:
    """Every tested SNP's log Bayes factor, with the selected marked and joined to those that they explain away.

    With `focus`, the plot shows that SNP's chromosome alone.
    """
    colours, snps, result = palette.theme(dark), analysis.tested, analysis.result
    if focus:
        snps = snps[snps.chromosome == snps.chromosome[snps.selected & (snps.snp == focus)].iloc[0]]
    codes, chromosomes = pd.factorize(snps.chromosome)
    x = np.argsort(np.lexsort((snps.position, codes)))
    points = snps[["snp", "chromosome", "position", "p"]].assign(x=x, y=snps.log_bf.astype("float32"))
    z = chdtri(2, analysis.rules.significance)
    line = log_bayes_factor(z, 2, result.data.n, result.settings.prior, result.scale)
    low, high = float(points.y.min()), max(float(points.y.max()), line)
    span = high - low
    plot = _figure(
        "Chromosome",
        "log Bayes factor",
        colours,
        x_range=Range1d(start=-0.03 * len(x) - 0.5, end=1.03 * len(x), bounds="auto"),
        y_range=Range1d(start=low - 0.02 * span, end=high + 0.12 * span),
        tools="xbox_zoom,reset,save",
        name="manhattan",
        **options,
    )
    plot.toolbar.update(logo=None, autohide=True)
    plot.update(toolbar_location="right", toolbar_inner=True)
    sizes = np.bincount(codes)
    middles = (sizes.cumsum() - sizes / 2).astype(int)
    ticks = {int(middles[i]): str(chromosomes[i]) for i in np.flatnonzero(sizes > len(x) / 100)}
    plot.xaxis.ticker = list(ticks)
    plot.xaxis.major_label_overrides = {at: PlainText(text=name.removeprefix("chr")) for at, name in ticks.items()}
    plot.xgrid.visible = False

    cell = (x * _GRID[0] // len(x)) * (_GRID[1] + 1) + ((points.y.to_numpy() - low) / span * _GRID[1]).astype(int)
    shown = np.unique(cell, return_index=True)[1]
    crowds = [
        plot.scatter(
            "x", "y", size=3.5, line_color=None, fill_color=colour, fill_alpha=0.6, source=_source(points.iloc[part])
        )
        for colour, part in ((colours.node, shown[codes[shown] % 2 == 0]), ("#8FA9C4", shown[codes[shown] % 2 == 1]))
    ]
    plot.hspan([line], line_color=colours.muted, line_dash="dashed")

    away = snps[(snps.p < NOTABLE_P) & snps.explained_by.notna()].nlargest(_LINKS, "z")
    ends = points[points.snp.isin(away.explained_by)].drop_duplicates("snp").set_index("snp").loc[away.explained_by]
    links = _source(points.loc[away.index].assign(by=ends.index, x1=ends.x.to_numpy(), y1=ends.y.to_numpy()))
    plot.segment("x", "y", "x1", "y1", color=colours.signs[1], alpha=0.35, source=links)
    linked = plot.scatter("x", "y", size=5, color=colours.signs[1], source=links)

    strong = points[snps.significant].sort_values("y", ascending=False)
    weak = _source(points[snps.selected & ~snps.significant])
    marks = [
        plot.scatter("x", "y", size=6, fill_color=colours.background, line_color=colours.signs[-1], source=weak),
        plot.scatter("x", "y", size=11, marker="diamond", color=colours.signs[-1], source=_source(strong)),
    ]
    style: dict[str, Any] = {
        "text_font_size": "11px",
        "text_color": colours.text,
        "text_align": "center",
        "y_offset": -7,
    }
    plot.text("x", "y", "snp", source=_source(_apart(strong, len(x) / 14, span / 12)), **style)
    tips: dict[str, Any] = {"formatters": {"@p": "printf"}, "visible": False, "limit": 1}
    plot.add_tools(HoverTool(renderers=[*crowds, *marks], tooltips=_TIPS, **tips))
    plot.add_tools(HoverTool(renderers=[linked], tooltips=tooltip("Explained by @by"), attachment="below", **tips))
    return plot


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


def level_colours(assessment: Assessment, dark: bool = False) -> dict[int, str]:
    """By position, for as many levels as there are colours."""
    return dict(zip(assessment.levels, (palette.theme(dark).signs[1], *_MORE_COLOURS), strict=False))


def _apart(points: pd.DataFrame, width: float, height: float) -> pd.DataFrame:
    """The first few points whose labels do not overlap."""
    kept: list[Any] = []
    for point in points.itertuples():
        if all(abs(point.x - other.x) > width or abs(point.y - other.y) > height for other in kept):
            kept.append(point)
    return points.loc[[point.Index for point in kept[:_LABELLED]]]


def _source(frame: pd.DataFrame) -> ColumnDataSource:
    return ColumnDataSource({name: column.to_numpy() for name, column in frame.items()})


def _unit_square(xlabel: str, ylabel: str, dark: bool, **options: Any) -> figure:
    colours, ranges = palette.theme(dark), {"x_range": (-0.03, 1.03), "y_range": (-0.03, 1.03)}
    plot = _figure(xlabel, ylabel, colours, tools="", toolbar_location=None, **ranges, **options)
    plot.line([0, 1], [0, 1], color=colours.muted, line_dash="dashed")
    return plot


def _figure(xlabel: str, ylabel: str, colours: palette.Theme, **options: Any) -> figure:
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
