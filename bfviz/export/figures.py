"""Every kind of figure for papers and slides, drawn without a browser."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from bfviz.analysis.analysed import Analysed
from bfviz.export.images import checked_size, font_families
from bfviz.export.network_figure import network_figure
from bfviz.plots import palette
from bfviz.settings import PRIOR_NAMES

if TYPE_CHECKING:
    from bfviz.tuning.sweeping import Sweep

_MOST_POINTS = 1000


def figure_of(result: Analysed, kind: str = "network", size: Sequence[float] | None = None, **options: Any) -> Figure:
    """One of `charts.KINDS`. `Result.figure` describes the options."""
    if kind == "network":
        return network_figure(result, size, **options)
    from bfviz.plots import charts, holo  # HoloViews takes seconds to import.

    holo.load("matplotlib")
    plot = charts.chart(result, kind, **options)
    return holo.as_figure(plot, size and checked_size(size), options.get("dark", False), font_families())


def scatter_figure(points: pd.DataFrame, sign: int, dark: bool = False) -> Figure:
    """The two columns of `points` against each other, in the colour of their edge's sign. It is small, for a panel."""
    theme, points = palette.theme(dark), points.iloc[:: max(1, math.ceil(len(points) / _MOST_POINTS))]
    if points.dtypes.iloc[0] == "category":  # There is more room for the levels' names down the side.
        points = points.iloc[:, ::-1]
    figure = Figure((4, 2.3), facecolor="none", layout="constrained")
    axes = figure.add_subplot(facecolor="none")
    text: dict[str, Any] = {"color": theme.text, "size": 9, "family": font_families(), "parse_math": False}
    places = []
    for axis, (_, cells) in zip((axes.xaxis, axes.yaxis), points.items(), strict=True):
        if cells.dtype == "category":  # Each level's dots are spread out, so that they do not hide each other.
            axis.set_ticks(range(len(cells.cat.categories)), [name[:14] for name in cells.cat.categories], **text)
            cells = cells.cat.codes + np.random.default_rng(0).uniform(-0.25, 0.25, len(cells))
        places.append(cells)
    axes.scatter(places[0], places[1], s=12, color=theme.signs[sign], alpha=0.45, linewidths=0)
    axes.set_xlabel(points.columns[0], **text)
    axes.set_ylabel(points.columns[1], **text)
    axes.tick_params(colors=theme.muted, labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[:].set_color(theme.muted)
    return figure


def sweep_figure(sweep: Sweep, threshold: float = 0.5) -> Figure:
    colours, table = palette.LIGHT, sweep.classes(threshold)
    figure = Figure((7, 4), layout="constrained")
    axes = figure.subplots()
    for verdict, colour in (("robust", colours.signs[1]), ("prior-sensitive", colours.signs[-1])):
        curves = table.loc[table["verdict"] == verdict, list(sweep.results)].to_numpy()
        lines = [np.column_stack([sweep.scales, curve]) for curve in curves]
        axes.add_collection(LineCollection(lines, color=colour, alpha=0.6, label=f"{verdict} ({len(lines)})"))
    if sweep.automatic:
        axes.axvline(sweep.automatic, color=colours.text, linestyle="--", linewidth=1, label="automatic scale")
    axes.axhline(threshold, color=colours.muted, linestyle=":", linewidth=1)
    first = next(iter(sweep.results.values()))
    axes.set(xscale="log", xlim=(sweep.scales[0] / 1.1, sweep.scales[-1] * 1.1), ylim=(-0.02, 1.02))
    axes.set(xlabel=f"Scale of the {PRIOR_NAMES[first.settings.prior]} prior", ylabel=f"Edge {first.measure}")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure
