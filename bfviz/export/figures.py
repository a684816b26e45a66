"""Figures for papers and slides, drawn without a browser."""

import io
import re
from typing import Any
from unicodedata import east_asian_width

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D

from bfviz.errors import InputError
from bfviz.export.scene import positions, visible
from bfviz.plots import palette
from bfviz.plots.layout import Positions
from bfviz.plots.network import SURE_ARC
from bfviz.result import Result
from bfviz.settings import PRIOR_NAMES
from bfviz.tuning.comparison import Comparison
from bfviz.tuning.sweeping import Sweep

FORMATS = ("svg", "png", "pdf")
_FONT_SIZE = 9
_MOST_LABELS = 400
# For Chinese, Japanese and Korean names, which Matplotlib's own font lacks.
_WIDE_FONTS = re.compile(
    r"Noto Sans CJK \w+|WenQuanYi \w+ Hei|Arial Unicode MS|PingFang SC|Microsoft YaHei|Yu Gothic|Malgun Gothic"
)


def network_figure(result: Result, threshold: float = 0.5, dark: bool = False) -> Figure:
    return _networks({"": result}, threshold, dark)


def comparison_figure(comparison: Comparison, threshold: float = 0.5) -> Figure:
    """Each run's network, on one layout."""
    return _networks(comparison.results, threshold, dark=False)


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


def image(figure: Figure, kind: str) -> bytes:
    """`figure` in one of FORMATS. Text stays editable."""
    if kind not in FORMATS:
        raise InputError("The file's name gives no kind of figure. End it in .svg, .png or .pdf.")
    out = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "bfviz", "pdf.fonttype": 42}):
        figure.savefig(out, format=kind, dpi=min(200, 4000 / figure.get_figwidth()))
    return out.getvalue()


def images(stem: str, figure: Figure) -> dict[str, bytes]:
    """`figure` as SVG and PNG, by file name."""
    return {f"{stem}.{kind}": image(figure, kind) for kind in ("svg", "png")}


def _networks(results: dict[str, Result], threshold: float, dark: bool) -> Figure:
    colours, layout = palette.theme(dark), positions(results.values(), threshold)
    shown = pd.concat([visible(result, threshold) for result in results.values()])
    at = np.array([layout[name] for name in {*shown["source"], *shown["target"]}] or [(0, 0)])
    low, high = at.min(axis=0), at.max(axis=0)
    inches = min(0.85, *np.array([26 / len(results), 18]) / np.maximum(high - low, 1))  # to a unit of the layout
    width, height = np.maximum((high - low) * inches + (1.6, 0.8), (4.5, 2))
    figure = Figure((width * len(results), height + 0.8), facecolor=colours.background)
    for i, (title, result) in enumerate(results.items()):
        axes = figure.add_axes((i / len(results), 0.5 / (height + 0.8), 1 / len(results), height / (height + 0.8)))
        axes.set(xlim=(-36 * width, 36 * width), ylim=(-36 * height, 36 * height))  # so that data units are points
        axes.set_axis_off()
        axes.set_title(title, color=colours.text, pad=0)
        points = {name: tuple((np.array(xy) - (low + high) / 2) * inches * 72) for name, xy in layout.items()}
        _draw(axes, result, threshold, points, colours, min(1.0, 0.35 + inches))
    signs = [sign for sign in palette.SIGN_NAMES if (shown["sign"] == sign).any()]
    keys = [Line2D([], [], color=colours.signs[sign], linewidth=2, label=palette.SIGN_NAMES[sign]) for sign in signs]
    legend = figure.legend(
        handles=keys, loc="lower center", ncols=3, frameon=False, fontsize=8, labelcolor=colours.text
    )
    measure = next(iter(results.values())).measure
    legend.set_title(f"Edges of {measure} {threshold:g} or more. Opacity: {measure}. Width: evidence.")
    legend.get_title().set(color=colours.muted, size=8)
    return figure


def _draw(axes: Axes, result: Result, threshold: float, at: Positions, colours: palette.Theme, size: float) -> None:
    edges = visible(result, threshold)
    if edges.empty:
        axes.text(0, 0, "No edge reaches the threshold.", ha="center", color=colours.muted)
        return
    pairs = list(zip(edges["source"], edges["target"], strict=True))
    inks = [to_rgba(colours.signs[e.sign], 0.1 + 0.85 * min(e.probability, 1)) for e in edges.itertuples()]
    widths = size * (0.8 + np.minimum(2.8, 0.4 * np.log1p(edges["log_bf"].fillna(3).clip(lower=0))))
    axes.add_collection(LineCollection([(at[a], at[b]) for a, b in pairs], colors=inks, linewidths=widths))
    sure = result.arcs[result.arcs["probability"] >= SURE_ARC]
    arcs = set(zip(sure["source"], sure["target"], strict=True))
    for pair, ink, width in zip(pairs, inks, widths, strict=True):
        for tail, head in arcs & {pair, pair[::-1]}:
            start, end = complex(*at[tail]), complex(*at[head])
            spot, turn = start + 0.6 * (end - start), np.angle(end - start, deg=True) - 90
            axes.plot(spot.real, spot.imag, marker=(3, 0, turn), color=ink, markersize=5 * size + 2 * width, mew=0)
    names = list(pd.concat([edges["source"], edges["target"]]).value_counts().index)
    spots = np.array([at[name] for name in names])
    axes.scatter(
        spots[:, 0], spots[:, 1], s=(8 * size) ** 2, color=colours.node, edgecolors=colours.background, zorder=3
    )
    _label(axes, names[:_MOST_LABELS], spots, colours, _FONT_SIZE * size)


def _label(axes: Axes, names: list[str], spots: np.ndarray, colours: palette.Theme, size: float) -> None:
    """Each name on the side of its node where it covers least, in turn."""
    taken = np.column_stack([spots, np.full((len(spots), 2), size / 3)])  # centres and half-sizes
    backing = {"facecolor": colours.background, "alpha": 0.65, "linewidth": 0, "pad": 0.5}
    fonts = ["sans-serif", *sorted(filter(_WIDE_FONTS.fullmatch, fontManager.get_font_names()))]
    style: dict[str, Any] = {"color": colours.text, "ha": "center", "va": "center", "bbox": backing, "family": fonts}
    for name, spot in zip(names, spots, strict=False):
        text = "".join(letter if letter.isprintable() else " " for letter in name)
        half = np.array([0.33 * size * sum(1 + (east_asian_width(c) == "W") for c in text), 0.6 * size])
        sides = spot + np.array([(0, 1), (0, -1), (1, 0), (-1, 0)]) * (half + size / 2)
        sides[:, 0] = sides[:, 0].clip(axes.get_xlim()[0] + half[0], axes.get_xlim()[1] - half[0])
        covered = np.maximum(half + taken[:, 2:] - np.abs(sides[:, None] - taken[:, :2]), 0).prod(axis=2).sum(axis=1)
        if len(spots) > _MOST_LABELS and covered.min() > 0:
            continue
        x, y = sides[covered.argmin()]
        taken = np.vstack([taken, [x, y, *half]])
        axes.text(x, y, text, size=size, parse_math=False, **style)
