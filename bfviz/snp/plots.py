"""The plots of a SNP analysis, in plain Bokeh so that the dashboard and the report share them."""

from typing import Any

import numpy as np
import pandas as pd
from bokeh.models import ColumnDataSource, HoverTool, PlainText, Range1d
from bokeh.plotting import figure
from scipy.special import betaincinv, log_ndtr

from bfviz.plots import palette
from bfviz.plots.network import tooltip
from bfviz.plots.prediction import themed_figure
from bfviz.snp.association import Association
from bfviz.snp.phenotype import is_disease
from bfviz.snp.scan import NOTABLE_P
from bfviz.snp.validation import HeldOut

# Of the points that fall in one cell of these grids, one is drawn.
_MANHATTAN_GRID, _SQUARE_GRID = (900, 90), (80, 80)
_QQ_POINTS = 400
_LEAST_PEAKS, _MOST_PEAKS = 3, 12  # that are labelled
_LINKS = 600
_SECOND_SHADE = "#8FA9C4"
_TIPS = tooltip("@snp", "Chromosome @chromosome, at @position{0,0}", "p: @p{%.1e}", "Log Bayes factor: @log_bf{0.0}")


def manhattan(analysis: Association, dark: bool = False, focus: str | None = None, **options: Any) -> figure:
    """Every tested SNP's p-value, with the peaks labelled and the selected joined to those that they explain away.

    With `focus`, the plot shows that SNP's chromosome alone.
    """
    colours, snps = palette.theme(dark), analysis.tested
    if focus:
        snps = snps[snps.chromosome == snps.chromosome[snps.snp == focus].iloc[0]]
    codes, chromosomes = pd.factorize(snps.chromosome)
    x = np.argsort(np.lexsort((snps.position, codes)))
    points = snps[["snp", "chromosome", "position", "p", "log_bf"]].assign(x=x, y=_heights(snps))
    line = -np.log10(analysis.rules.significance)
    top = max(float(points.y.max()), line)
    plot = themed_figure(
        "Chromosome",
        "−log₁₀ p",
        colours,
        x_range=Range1d(start=-0.04 * len(x) - 0.5, end=1.04 * len(x), bounds="auto"),
        y_range=Range1d(start=-0.02 * top, end=1.14 * top),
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
    plot.xaxis.visible = list(chromosomes) != ["0"]  # as in a file that names none
    plot.xgrid.visible = False

    shown = np.unique(_cells(x, points.y.to_numpy(), _MANHATTAN_GRID), return_index=True)[1]
    crowds = [
        plot.scatter(
            "x", "y", size=3.5, line_color=None, fill_color=colour, fill_alpha=0.6, source=_source(points.iloc[part])
        )
        for colour, part in (
            (colours.node, shown[codes[shown] % 2 == 0]),
            (_SECOND_SHADE, shown[codes[shown] % 2 == 1]),
        )
    ]
    plot.hspan([line], line_color=colours.muted, line_dash="dashed")

    away = snps[(snps.p < NOTABLE_P) & snps.explained_by.notna()].nlargest(_LINKS, "z")
    ends = points[points.snp.isin(away.explained_by)].drop_duplicates("snp").set_index("snp").loc[away.explained_by]
    links = _source(points.loc[away.index].assign(by=ends.index, x1=ends.x.to_numpy(), y1=ends.y.to_numpy()))
    plot.segment("x", "y", "x1", "y1", color=colours.signs[1], alpha=0.35, source=links)
    linked = plot.scatter("x", "y", size=5, color=colours.signs[1], source=links)

    strong, weak = _source(points[snps.significant]), _source(points[snps.selected & ~snps.significant])
    marks = [
        plot.scatter("x", "y", size=6, fill_color=colours.background, line_color=colours.signs[-1], source=weak),
        plot.scatter("x", "y", size=11, marker="diamond", color=colours.signs[-1], source=strong),
    ]
    peaks = points[snps.selected | (points.y == points.y.max()) | (snps.snp == focus)].sort_values("y", ascending=False)
    peaks = peaks[(np.arange(len(peaks)) < _LEAST_PEAKS) | snps.significant[peaks.index] | (peaks.snp == focus)]
    style: dict[str, Any] = {"text_font_size": "11px", "text_color": colours.text, "text_align": "center"}
    style["background_fill_color"] = colours.background  # The line of significance may run behind a label.
    plot.text("x", "y", "snp", source=_source(_apart(peaks, len(x) / 11, top / 12)), y_offset=-7, name="peaks", **style)
    tips: dict[str, Any] = {"formatters": {"@p": "printf"}, "visible": False, "limit": 1}
    plot.add_tools(HoverTool(renderers=[*crowds, *marks], tooltips=_TIPS, **tips))
    plot.add_tools(HoverTool(renderers=[linked], tooltips=tooltip("Explained by @by"), attachment="below", **tips))
    return plot


def qq(analysis: Association, dark: bool = False, **options: Any) -> figure:
    """The p-values in order against those of chance, with the band that holds 95% of chance's for unlinked SNPs."""
    colours, observed = palette.theme(dark), np.sort(_heights(analysis.tested))[::-1]
    count = len(observed)
    ranks = np.unique(np.geomspace(1, count, _QQ_POINTS).round().astype(int))
    expected = -np.log10((ranks - 0.5) / count)
    low, high = (-np.log10(betaincinv(ranks, count + 1 - ranks, tail)) for tail in (0.975, 0.025))
    plot = _plain("Expected −log₁₀ p", "Observed −log₁₀ p", dark, name="qq", **options)
    plot.varea(expected, low, high, fill_color=colours.muted, fill_alpha=0.18)
    plot.line([0, expected[0]], [0, expected[0]], color=colours.muted, line_dash="dashed")
    plot.scatter(expected, observed[ranks - 1], size=4, color=colours.signs[1])
    return plot


def components(analysis: Association, dark: bool = False, **options: Any) -> figure:
    """The people on the first two principal components, by `trait_groups`. The analysis must have components.

    A dot stands for all of a group in one cell of a grid, so that the plot holds no single person's values.
    """
    assert analysis.population.components
    scores, shares = analysis.components.to_numpy(), analysis.population.components.shares
    first, second = (f"Component {k + 1} ({shares[k]:.1%})" for k in range(2))
    plot = _plain(first, second, dark, name="components", **options)
    groups = trait_groups(analysis, dark)
    dots = _gridded(scores[:, 0], scores[:, 1], [members for _, members in groups.values()])
    dots["colour"] = np.array([colour for colour, _ in groups.values()])[dots.group]
    plot.scatter("x", "y", size="size", color="colour", line_color=None, fill_alpha=0.5, source=_source(dots))
    return plot


def trait_groups(analysis: Association, dark: bool = False) -> dict[str, tuple[str, np.ndarray]]:
    """Controls and cases, or the two halves of a number: by label, a colour and a mask of the people."""
    trait, signs = analysis.trait, palette.theme(dark).signs
    if is_disease(trait):
        groups = {str(level): trait == level for level in trait.cat.categories}
    else:
        middle = trait.median()
        groups = {f"{trait.name} up to {middle:.3g}": trait <= middle, f"above {middle:.3g}": trait > middle}
    colours = (signs[1], signs[-1])
    return {label: (colour, mask.to_numpy()) for (label, mask), colour in zip(groups.items(), colours, strict=True)}


def predicted_numbers(held_out: HeldOut, dark: bool = False, **options: Any) -> figure:
    """A trait that is a number, against what cross-validation predicted for it."""
    colours, predicted = palette.theme(dark), held_out.predicted
    plot = _plain("Predicted", "Observed", dark, name="predicted", **options)
    dots = _gridded(predicted, held_out.trait.to_numpy(), [np.ones(len(predicted), bool)])
    plot.scatter("x", "y", size="size", color=colours.signs[1], line_color=None, fill_alpha=0.5, source=_source(dots))
    ends = [predicted.min(), predicted.max()]
    plot.line(ends, ends, color=colours.muted, line_dash="dashed")
    return plot


def _heights(snps: pd.DataFrame) -> np.ndarray:
    """-log10 p. Where p is too small for a float, it is that of Z on one degree of freedom, which differs little."""
    z = snps.z.to_numpy()
    with np.errstate(divide="ignore"):
        heights = -np.log10(snps.p.to_numpy())
    tiny = np.isinf(heights)
    heights[tiny] = -(np.log(2) + log_ndtr(-np.sqrt(z[tiny]))) / np.log(10)
    return heights.astype(np.float32)


def _steps(values: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each value's cell among `count` equal ones, and the cells' middles."""
    edges = np.histogram_bin_edges(values, count)
    return np.digitize(values, edges[1:-1]), (edges[:-1] + edges[1:]) / 2


def _cells(x: np.ndarray, y: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
    return _steps(x, grid[0])[0] * grid[1] + _steps(y, grid[1])[0]


def _gridded(x: np.ndarray, y: np.ndarray, groups: list[np.ndarray]) -> pd.DataFrame:
    """A dot for each group in each cell, with its area growing with its people. Smaller dots come later, on top."""
    (column, xs), (row, ys) = _steps(x, _SQUARE_GRID[0]), _steps(y, _SQUARE_GRID[1])
    people = pd.DataFrame({"x": xs[column], "y": ys[row], "group": np.select(groups, range(len(groups)), -1)})
    dots = people[people.group >= 0].value_counts().reset_index()
    return dots.assign(size=3 + 9 * np.sqrt(dots["count"] / max(dots["count"].max(), 30))).drop(columns="count")


def _apart(points: pd.DataFrame, width: float, height: float) -> pd.DataFrame:
    """The first few points whose labels do not overlap."""
    kept: list[Any] = []
    for point in points.itertuples():
        if all(abs(point.x - other.x) > width or abs(point.y - other.y) > height for other in kept):
            kept.append(point)
    return points.loc[[point.Index for point in kept[:_MOST_PEAKS]]]


def _source(frame: pd.DataFrame) -> ColumnDataSource:
    return ColumnDataSource({name: column.to_numpy() for name, column in frame.items()})


def _plain(xlabel: str, ylabel: str, dark: bool, **options: Any) -> figure:
    return themed_figure(xlabel, ylabel, palette.theme(dark), tools="", toolbar_location=None, **options)
