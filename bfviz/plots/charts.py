"""The plots of a result, each written once in HoloViews for notebooks, the dashboard and image files."""

from collections.abc import Collection, Sequence
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd

from bfviz.analysis.analysed import Analysed
from bfviz.errors import InputError
from bfviz.plots import captions, holo, palette
from bfviz.plots.page import on_page, reach
from bfviz.plots.picture import drawable_edges, known_variables, look_of, still_scene
from bfviz.plots.scene import Look

KINDS = ("network", "effects", "evidence", "centrality")
MOST_ROWS = 40  # of edges or variables, unless the user asks for more
_ROW, _LEAST_HEIGHT = 15, 90  # pixels
_LONGEST_NAME = 32  # characters on an axis. The hover has the whole name.
_STRONGEST_EVIDENCE = 3.0  # the log10 of the Bayes factor at which the colour stops deepening
_MEASURES = {"strength": "Strength", "influence": "Expected influence", "predictability": "Predictability"}


def chart(
    result: Analysed,
    kind: str = "network",
    size: Sequence[float] | None = None,
    layout: Any = None,
    variables: Collection[str] | None = None,
    fold: bool = True,
    most: int = MOST_ROWS,
    **options: Any,
) -> Any:
    """One of the KINDS of plot. `Result.figure` describes the options."""
    if kind not in KINDS:
        raise InputError(f"kind cannot be {kind!r}. Use {', '.join(KINDS[:-1])} or {KINDS[-1]}.")
    if not isinstance(most, int) or most < 2:
        raise InputError(f"most cannot be {most!r}. Use a whole number of 2 or more.")
    holo.load("bokeh")
    look = look_of(result, **options)
    pixels = None if size is None else holo.PIXELS_PER_INCH * np.array(size)
    if kind == "network":
        return _network(result, look, pixels, layout=layout, variables=variables, fold=fold)
    names = result.data.names if variables is None else known_variables(result, variables)
    return {"effects": _effects, "evidence": _evidence, "centrality": _centrality}[kind](result, look, names, most)


def _network(result: Analysed, look: Look, size: np.ndarray | None, **options: Any) -> hv.Overlay:
    scene, size = still_scene(result, look, **options), np.array([720, 500]) if size is None else size
    page = on_page(scene, reach(scene), size, most_scale=100, fonts=(8, 14))
    about = ["source", "target", "probability", "colour", "alpha", "width"]
    paths = [{("x", "y"): edge["path"], **{key: edge[key] for key in about}} for edge in page.edges.to_dict("records")]
    heads = [{("x", "y"): arrow.triangle, "colour": arrow.colour} for arrow in page.arrows.itertuples()]
    layers = []
    if paths:
        layers.append(holo.lines(hv.Path(paths, vdims=about), hv.dim("colour"), hv.dim("width"), hv.dim("alpha")))
    if heads:
        layers.append(holo.shapes(hv.Polygons(heads, vdims="colour"), hv.dim("colour")))
    nodes = hv.Points(page.nodes, ["x", "y"], ["name", "note", "colour", "diameter"])
    outline = palette.theme(look.dark).node
    layers.append(holo.points(nodes, hv.dim("colour"), hv.dim("diameter"), outline, hover=("@name", "@note")))
    for (ink, align), labels in page.labels.groupby(["ink", "align"]):
        layers.append(holo.texts(labels["x"], labels["y"], labels["label"], ink, page.font, align))
    limits = {"xlim": (-size[0] / 2, size[0] / 2), "ylim": (-size[1] / 2, size[1] / 2), "xaxis": None, "yaxis": None}
    title = captions.brief_warning(result)
    return holo.framed(hv.Overlay(layers), (int(size[0]), int(size[1])), look.dark, title=title, **limits)


def _effects(result: Analysed, look: Look, names: list[str], most: int) -> hv.Overlay:
    """The edges that the network shows, from the most positive effect to the most negative, each with its interval."""
    edges, theme = drawable_edges(result, look.threshold), palette.theme(look.dark)
    edges = edges[look.passes(edges) & edges["source"].isin(names) & edges["target"].isin(names)]
    shown = edges.loc[edges["effect"].abs().dropna().nlargest(most).index].sort_values("effect")
    pairs = [f"{_short(a, look)} – {_short(b, look)}" for a, b in zip(shown["source"], shown["target"], strict=True)]
    shown = shown.assign(colour=shown["sign"].map(theme.signs), name=shown["source"] + " – " + shown["target"])
    what = f"The {len(shown)} largest of {len(edges):,} edges" if len(shown) < len(edges) else ""
    title = _title(result, what if len(edges) else "No edge reaches the threshold")
    overlay = _intervals(shown, "effect", theme)
    return _in_rows(overlay, pairs, 420, look, xlabel="Effect, with its 95% interval", title=title)


def _centrality(result: Analysed, look: Look, names: list[str], most: int) -> hv.Layout:
    """A panel for each measure, with the variables in order of strength."""
    theme, nodes = palette.theme(look.dark), result.nodes[result.nodes["variable"].isin(names)]
    shown = nodes.sort_values("strength", ascending=False, kind="stable").head(most)[::-1]
    colours = [look.colouring.colours.get(name, theme.node) for name in shown["variable"]]
    shown, rows = shown.assign(colour=colours, name=shown["variable"]), [_short(n, look) for n in shown["variable"]]
    what = f"The {len(shown)} strongest of {len(nodes):,}" if len(shown) < len(nodes) else ""
    panels: list[hv.Overlay] = []
    for (measure, label), title in zip(_MEASURES.items(), (what, _title(result, ""), ""), strict=True):
        axes: dict[str, Any] = {"xlabel": label, "title": title}
        named = [""] * len(rows) if panels else rows
        panels.append(_in_rows(_intervals(shown, measure, theme), named, 190, look, **axes))
    return hv.Layout(panels).cols(len(panels)).opts(backend="bokeh", toolbar=None)


def _evidence(result: Analysed, look: Look, names: list[str], most: int) -> hv.Overlay:
    """A cell for each pair, shaded by its inclusion Bayes factor, and marked if that amounts to a verdict."""
    theme, total = palette.theme(look.dark), len(names)
    if total < 2:
        raise InputError("The evidence is about pairs. Name two or more variables.")
    if total > most:
        edges = drawable_edges(result, look.threshold)
        degree = pd.concat([edges["source"], edges["target"]]).value_counts().reindex(names, fill_value=0)
        names = list(degree.index[degree.index.isin(degree.nlargest(most).index)])
    pairs, count = result.pairs_among(names), len(names)
    first, second = np.sort([pd.Index(names).get_indexer(pairs[end]) for end in ("source", "target")], axis=0)
    # The pairs fill a lower triangle, with the second variable at the top and the first at the left.
    pairs = pairs.assign(x=first, y=count - 1 - second, evidence=pairs["log_inclusion_bf"] / np.log(10))
    grid, borders = np.full((count - 1, count - 1), np.nan), np.arange(count) - 0.5
    grid[pairs["y"], pairs["x"]] = pairs["evidence"]
    bar = ("evidence", "Inclusion Bayes factor, log10 (negative: against)")
    mesh = hv.QuadMesh((borders, borders, grid), vdims=[bar])
    layers = [holo.shaded(mesh, palette.EVIDENCE, _STRONGEST_EVIDENCE)]
    hover = ("@source – @target", "Verdict: @verdict", "Probability: @probability{0.00}", "Effect: @effect{0.00}")
    marks = {"present": ("#10161D", "#FFFFFF", 8), "absent": ("#FFFFFF", "#10161D", 7), "unclear": ("#76818F", None, 3)}
    for verdict, (fill, outline, diameter) in marks.items():
        if len(rows := pairs[pairs["verdict"] == verdict]):
            columns = ["source", "target", "verdict", "probability", "effect"]
            dots = hv.Points(rows, ["x", "y"], columns, label=f"{verdict} ({len(rows):,})")
            layers.append(holo.points(dots, fill, diameter, outline or theme.muted, hover))
    short, side = [_short(name, look) for name in names], max(_ROW * count, 300)
    what = f"The {count} best-connected of {total:,} variables" if count < total else ""
    axes = {"xlabel": "", "ylabel": "", "xrotation": 90, "legend_position": "top_right", "title": _title(result, what)}
    return holo.framed(hv.Overlay(layers), (side, side), look.dark, rows=short[:0:-1], columns=short[:-1], **axes)


def _intervals(table: pd.DataFrame, column: str, theme: palette.Theme) -> hv.Overlay:
    """A dot for each row's value, on a line from its lower to its upper limit, beside a line at zero."""
    low, high = f"{column}_low", f"{column}_high"
    table = table.assign(row=np.arange(len(table)), same_row=np.arange(len(table)))
    spans = hv.Segments(table, [low, "row", high, "same_row"], "colour")
    dots = hv.Points(table, [column, "row"], ["name", "colour", low, high])
    zero = hv.Curve([(0, -1), (0, len(table))], column, "row")
    hover = ("@name", f"@{column}{{0.000}} (@{low}{{0.000}} to @{high}{{0.000}})")
    layers = [holo.lines(zero, theme.muted, 1)]
    if len(table):
        layers += [holo.lines(spans, hv.dim("colour"), 2), holo.points(dots, hv.dim("colour"), 7, theme.node, hover)]
    return hv.Overlay(layers)


def _in_rows(overlay: hv.Overlay, rows: list[str], width: int, look: Look, **axes: Any) -> hv.Overlay:
    size = (width, max(_ROW * len(rows), _LEAST_HEIGHT))
    axes |= {"ylim": (-0.7, max(len(rows), 1) - 0.3), "ylabel": "", "show_grid": True, "padding": 0.06}
    return holo.framed(overlay, size, look.dark, rows=rows or [""], **axes)


def _short(name: str, look: Look) -> str:
    """A name on one line. A long one keeps its end too, which is often where similar names differ."""
    text, half = " ".join(look.label(name).split()), _LONGEST_NAME // 2
    return text if len(text) <= _LONGEST_NAME else f"{text[: half - 1]}…{text[-half:]}"


def _title(result: Analysed, what: str) -> str:
    return ". ".join(filter(None, [what, captions.brief_warning(result)]))
