"""The network as a figure for a paper or a slide. It paints a scene with Matplotlib, so it needs no browser."""

import math
import textwrap
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bfviz.analysis.analysed import Analysed
from bfviz.export.images import checked_size, font_families
from bfviz.plots import captions, labels, palette
from bfviz.plots.packing import PAGE_ASPECT
from bfviz.plots.page import Page, on_page, reach
from bfviz.plots.picture import layout_of, look_of, scene_of, still_scene
from bfviz.plots.scene import MOST_STRETCH, Scene

Panels = Mapping[str, tuple[Analysed, Scene]]  # by title
Key = dict[tuple[str, str], Any]  # by kind and name: a colour, or a width in units of the layout

_POINTS = 72  # to an inch. Every length here is in points.
_PAGE_WIDTH, _LEAST_WIDTH = 7 * _POINTS, 4.5 * _POINTS  # The first is a journal's full width.
_LARGEST = np.array([26, 18]) * _POINTS  # A figure grows beyond a page, up to this, if its labels need it.
_MOST_SCALE = 75  # to a unit of the layout
_FONTS = (5.0, 8.5)  # the least and most for labels
_GOOD_FONT, _CAPTION_FONT = 7.0, 7.5
_CAPTION_LINE, _KEY_ROW, _TITLE_ROW = 10.0, 13.0, 18.0
_HAIRLINE = 0.3  # the thinnest line that prints
_KEY_EFFECTS = (0.1, 0.3, 0.5)


def network_figure(
    result: Analysed,
    size: Sequence[float] | None = None,
    layout: Any = None,
    variables: Collection[str] | None = None,
    fold: bool = True,
    legend: bool = True,
    **look: Any,
) -> Figure:
    """One result's network. `Result.figure` describes the options."""
    scene = still_scene(result, look_of(result, **look), layout, variables, fold)
    return _figure({"": (result, scene)}, size, legend)


def comparison_figure(results: Mapping[str, Analysed], threshold: float = 0.5) -> Figure:
    """Each result's network under its title, all on one layout."""
    positions = layout_of(results.values(), threshold)
    panels = {title: (each, scene_of(each, look_of(each, threshold), positions)) for title, each in results.items()}
    return _figure(panels, size=None, legend=True)


def _figure(panels: Panels, size: Sequence[float] | None, legend: bool, remark: str = "") -> Figure:
    scenes = [scene for _, scene in panels.values()]
    theme, titled = palette.theme(scenes[0].look.dark), _TITLE_ROW if any(panels) else 0
    corners = np.vstack([reach(scene) for scene in scenes])
    box = np.array([corners.min(axis=0), corners.max(axis=0)])
    panel = _natural_size(scenes, box[1] - box[0])
    width = panel[0] * len(panels) if size is None else checked_size(size)[0] * _POINTS

    lines = _caption(panels, width, legend, remark)
    keys = [key for key in (_edge_key(scenes), _group_key(scenes)) if key and legend]
    grids = [_key_grid(key, width) for key in keys]
    below = _CAPTION_LINE * len(lines) + _KEY_ROW * sum(rows for _, rows in grids) + 6
    height = panel[1] + below + titled if size is None else size[1] * _POINTS
    panel = np.array([width / len(panels), max(height - below - titled, height / 3)])

    figure = Figure((width / _POINTS, height / _POINTS), facecolor=theme.background)
    text: dict[str, Any] = {"family": font_families(), "parse_math": False, "ha": "center"}
    for i, (title, (_, scene)) in enumerate(panels.items()):
        axes = figure.add_axes((i / len(panels), 1 - (panel[1] + titled) / height, 1 / len(panels), panel[1] / height))
        axes.set(xlim=(-panel[0] / 2, panel[0] / 2), ylim=(-panel[1] / 2, panel[1] / 2))
        axes.set_axis_off()
        axes.set_title(title, color=theme.text, pad=2, size=10, **text)
        page = on_page(scene, box, panel, _MOST_SCALE * max(1, panel[0] / _PAGE_WIDTH), _fonts(panel[0], size))
        if len(page.labels) < len(page.nodes) and not remark:  # The caption must say so, and grows to do it.
            return _figure(panels, size, legend, "Names with no room at this size are left out.")
        _paint(axes, page, scene, text)
    for row, (line, is_warning) in enumerate(reversed(lines)):
        colour, weight = (theme.signs[-1], "bold") if is_warning else (theme.muted, "normal")
        y = (5 + _CAPTION_LINE * row) / height
        figure.text(0.5, y, line, size=_CAPTION_FONT, color=colour, weight=weight, **text)
    bottom = 2 + _CAPTION_LINE * len(lines)
    for key, (columns, rows) in zip(keys, grids, strict=True):
        _paint_key(figure, key, columns, bottom / height, theme, page.scale)
        bottom += _KEY_ROW * rows
    return figure


def _natural_size(scenes: list[Scene], extent: np.ndarray) -> np.ndarray:
    """Of one panel: within a journal's page, unless the labels would then be too small to read."""
    readable = _GOOD_FONT / min(scene.font for scene in scenes)
    scale = min(max(readable, min(_MOST_SCALE, *_PAGE_WIDTH / extent)), *_LARGEST / (len(scenes), 1) / extent)
    taller = np.clip(extent[0] / extent[1] / PAGE_ASPECT, 1, MOST_STRETCH)  # which gives a flat network more air
    return np.maximum(extent * scale * (1, taller), (_LEAST_WIDTH, _POINTS))


def _fonts(width: float, size: Sequence[float] | None) -> tuple[float, float]:
    """Someone who asks for a poster's size wants a poster's letters."""
    return _FONTS if size is None else (_FONTS[0], _FONTS[1] * max(1, width / _PAGE_WIDTH))


def _paint(axes: Axes, page: Page, scene: Scene, text: dict[str, Any]) -> None:
    theme, nodes = palette.theme(scene.look.dark), page.nodes

    def inks(edges: Any) -> list:
        return [to_rgba(colour, alpha) for colour, alpha in zip(edges["colour"], edges["alpha"], strict=True)]

    edges, arrows = page.edges, page.arrows
    lines = LineCollection(
        list(edges["path"]), colors=inks(edges), linewidths=list(edges["width"].clip(_HAIRLINE)), gid="edges"
    )
    axes.add_collection(lines)
    axes.add_collection(PolyCollection(list(arrows["triangle"]), facecolors=inks(arrows), zorder=2.5, gid="arrows"))
    outline: dict[str, Any] = {"edgecolors": list(nodes["outline"]), "linewidths": min(0.6, page.scale / 80)}
    axes.scatter(
        nodes["x"], nodes["y"], nodes["diameter"] ** 2, list(nodes["colour"]), zorder=3, gid="nodes", **outline
    )
    backing = {"facecolor": theme.background, "alpha": 0.7, "linewidth": 0, "pad": 0.3}
    style: dict[str, Any] = text | {"size": page.font, "va": "center", "linespacing": labels.LINE_HEIGHT}
    style["bbox"] = None if scene.names_inside else backing
    for label in page.labels.itertuples():
        axes.text(label.x, label.y, label.label, color=label.ink, **style | {"ha": label.align})


def _caption(panels: Panels, width: float, legend: bool, remark: str) -> list[tuple[str, bool]]:
    """The lines under the picture, and whether each is a warning. A warning stays even when the legend is off."""
    result, scene = max(panels.values(), key=lambda panel: captions.has_arrows(panel[1]))
    said = [captions.reading(scene, result.measure), captions.levels(result, scene)] if legend else []
    if all(scene.shown_edges.empty and not scene.folded for _, scene in panels.values()):
        said = ["No edge reaches the threshold."]
    warnings = [
        f"{title}: {warning}" if title else warning
        for title, (result, _) in panels.items()
        if (warning := captions.warning(result))
    ]
    lines = [
        (line, False)
        for line in textwrap.wrap(" ".join(filter(None, [*said, remark])), int(width / (0.54 * _CAPTION_FONT)))
    ]
    return lines + [(line, True) for line in textwrap.wrap(" ".join(warnings), int(width / (0.62 * _CAPTION_FONT)))]


def _group_key(scenes: list[Scene]) -> Key:
    used = {colour for scene in scenes for colour in scene.shown_nodes["colour"]}
    return {("group", name): colour for name, colour in scenes[0].look.colouring.key.items() if colour in used}


def _edge_key(scenes: list[Scene]) -> Key:
    key: Key = {("sign", name): colour for scene in scenes for name, colour in captions.sign_key(scene).items()}
    return key and key | {("effect", f"effect {effect}"): scenes[0].width_of(effect) for effect in _KEY_EFFECTS}


def _key_grid(key: Key, width: float) -> tuple[int, int]:
    """The fewest rows in which a key fits, as its columns and rows."""
    widths = [_CAPTION_FONT * (0.85 * labels.extent(name)[0] + 3.1) for _, name in key]
    for rows in range(1, len(key)):
        columns = math.ceil(len(key) / rows)
        if sum(max(widths[column::columns]) for column in range(columns)) <= width:
            return columns, rows
    return 1, len(key)


def _paint_key(figure: Figure, keys: Key, columns: int, bottom: float, theme: palette.Theme, scale: float) -> None:
    def handle(kind: str, value: Any) -> Line2D:
        if kind == "group":
            return Line2D([], [], linestyle="", marker="o", markersize=7, color=value, mec=theme.node, mew=0.5)
        colour, width = (value, 2) if kind == "sign" else (theme.muted, scale * value)
        return Line2D([], [], color=colour, linewidth=width, solid_capstyle="butt")

    # Matplotlib fills a legend down its columns, and this one is to be read along its rows.
    entries = [entry for column in range(columns) for entry in list(keys.items())[column::columns]]
    key = figure.legend(
        [handle(kind, value) for (kind, _), value in entries],
        [name for (_, name), _ in entries],
        loc="lower center",
        bbox_to_anchor=(0.5, bottom),
        ncols=columns,
        frameon=False,
        borderaxespad=0,
        handlelength=1.4,
        handletextpad=0.5,
        columnspacing=1.2,
        labelcolor=theme.text,
        prop={"family": font_families(), "size": _CAPTION_FONT},
    )
    for text in key.get_texts():
        text.set_parse_math(False)
