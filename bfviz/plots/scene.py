"""The rules for drawing a network, written once. The screen, the figures and the report only paint a `Scene`.

Every length is in units of the layout, in which neighbours are about one apart, so a scene can be painted at any size.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bfviz.plots import labels, palette, routes
from bfviz.plots.colouring import Colouring, ink_on

LEAST_THRESHOLD = 0.05
SLACK = 1e-9  # A slider's value and a probability may differ in their last digits.
ALWAYS = 2.0  # the `appears` of a node that is drawn at every threshold
FEW_VARIABLES = 60  # Up to this many, every variable is drawn, linked or not.
ARROW_AT = 0.56  # the share of the way along its edge at which an arrowhead sits
MOST_STRETCH = 1.5  # A painter may spread the nodes this much along one axis to fill its page. That covers nothing.

_DISC, _DOT = 0.21, 0.12  # the radius of a node with its name inside, and beside it
_MOST_INSIDE = 40  # Among up to this many nodes, short names go inside.
_WIDEST_INSIDE = 2.9  # in font sizes, which is about four letters
_FONT_INSIDE = 0.185
_LEAST_FONT, _LEAST_FONT_OF_FEW = 0.12, 0.06  # Among few variables, a name that is left out would be missed.
_THINNEST, _WIDTH_AT_ONE = 0.007, 0.27  # of an edge with no effect, and what an effect of 1 would add
_WIDEST = 0.75  # Widths level off at this share of a node's radius.
_LEAST_ARROW = 0.15
_USUAL_EFFECT = 0.2  # stands in for an effect that is not known
_FULL_COLOUR = 0.22  # Edges with a smaller effect than this fade, so that the strong ones stand out among many.
_CLEARANCE = 0.025  # between an edge and the rim of a node that it passes
_ARC_POINTS = np.linspace(0, 1, 25)


@dataclass(frozen=True)
class Look:
    """How the user wants a network shown."""

    threshold: float = 0.5
    min_effect: float = 0.0
    colouring: Colouring = field(default_factory=Colouring)
    labels: Mapping[str, str] = field(default_factory=dict)  # what to write in place of some variables' names
    dark: bool = False

    def label(self, name: str) -> str:
        """What a variable is called."""
        return self.labels.get(name, name)

    def passes(self, edges: pd.DataFrame) -> pd.Series:
        """Which edges are drawn. One whose effect is not known is never too weak."""
        return (edges["probability"] >= self.threshold - SLACK) & ~(edges["effect"].abs() < self.min_effect - SLACK)


@dataclass(frozen=True, eq=False)
class Scene:
    """A network, ready to paint. It may hold edges under the threshold too, which a slider can bring in.

    Attributes
    ----------
    nodes
        name, x, y, radius, colour, outline, note (for a hover) and appears (the highest threshold that shows it).
        Its label has label (the text), ink, and anchor_x, anchor_y, shift_x, shift_y and room, as in `labels.Placed`.
        Its box has half_width and half_height, in font sizes. The text may be narrower, and `align` says where it sits.
    edges
        In the order of painting: source, target, probability, effect, note, colour, alpha, width, bend_source and
        bend_target (see routes.py), arrow_size and arrow, which is 1 towards the target, -1 towards the source, or 0.
    font
        The largest font at which every label is clear, or a small one if some labels need a closer look.
    names_inside, folded
        Whether labels are written on the nodes, and whether the nodes are communities.
    """

    nodes: pd.DataFrame
    edges: pd.DataFrame
    look: Look
    font: float
    names_inside: bool
    folded: bool = False

    @property
    def shown_nodes(self) -> pd.DataFrame:
        return self.nodes[self.nodes["appears"] >= self.look.threshold - SLACK]

    @property
    def shown_edges(self) -> pd.DataFrame:
        return self.edges[self.look.passes(self.edges)]

    @property
    def positions(self) -> dict[str, tuple[float, float]]:
        return {name: (x, y) for name, x, y in self.nodes[["name", "x", "y"]].itertuples(index=False)}

    def paths(self, shares: np.ndarray = _ARC_POINTS) -> np.ndarray:
        """(shown edges, shares) points along each edge, as complex numbers."""
        edges, at = self.shown_edges, (self.nodes["x"] + 1j * self.nodes["y"]).set_axis(self.nodes["name"])
        start, end = (at.loc[edges[end]].to_numpy(complex) for end in ("source", "target"))
        return routes.points_along(start, end, edges[["bend_source", "bend_target"]].to_numpy(float), shares)

    def bounds(self) -> np.ndarray:
        """The lower left and upper right corners of the shown nodes and edges, without the labels."""
        nodes, points = self.shown_nodes, self.paths().ravel()
        centres, radius = nodes[["x", "y"]].to_numpy(), nodes[["radius"]].to_numpy()
        reached = np.vstack([centres - radius, centres + radius, np.column_stack([points.real, points.imag])])
        return np.array([reached.min(axis=0), reached.max(axis=0)]) if len(reached) else np.array([[-1, -1], [1, 1.0]])

    def width_of(self, effect: float) -> float:
        """How wide an edge with this effect is, for a key."""
        return float(_widths(np.array(effect), _DISC if self.names_inside else _DOT))


def compose(
    edges: pd.DataFrame,
    positions: Mapping[str, tuple[float, float]],
    look: Look,
    always: Collection[str] = (),
    notes: Mapping[str, str] | None = None,
    radii: Mapping[str, float] | None = None,
) -> Scene:
    """Decide everything about how a network looks.

    Parameters
    ----------
    edges
        source, target, probability, effect, sign and arrow, and optionally colour, note and stressed, for an edge
        that must stand out however weak it is. Those with an end that has no position are left out.
    positions
        Where the variables are.
    look
        The user's choices.
    always
        Variables that are drawn even without an edge.
    notes, radii
        For some variables, a line for the hover, and a size other than the usual.
    """
    edges = edges[edges["source"].isin(positions.keys()) & edges["target"].isin(positions.keys())]
    nodes = _nodes(edges, positions, look, [name for name in always if name in positions])
    sizes = np.array([labels.extent(label) for label in nodes["label"]]).reshape(-1, 2)
    widest = sizes[:, 0].max(initial=1)
    inside = not radii and len(nodes) <= min(len(always), _MOST_INSIDE) and widest <= _WIDEST_INSIDE
    theme, radius = palette.theme(look.dark), _DISC if inside else _DOT
    colours = [look.colouring.colours.get(name, theme.grid if inside else theme.node) for name in nodes["name"]]
    nodes = nodes.assign(
        radius=np.array([(radii or {}).get(name, radius) for name in nodes["name"]], float),
        colour=colours,
        outline=theme.node,
        ink=[ink_on(colour) for colour in colours] if inside else theme.text,
        note=[(notes or {}).get(name, "") for name in nodes["name"]],
    )
    lines = _styled(edges, theme, radius)
    ends = np.column_stack([pd.Index(nodes["name"]).get_indexer(lines[end]) for end in ("source", "target")])
    shown = (nodes["appears"] >= look.threshold - SLACK).to_numpy()
    likely = (lines["probability"] >= look.threshold - SLACK).to_numpy()
    lines[["bend_source", "bend_target"]] = _routed(nodes, shown, ends, likely, lines["width"].to_numpy())
    if inside:
        font = min(_FONT_INSIDE, 1.75 * _DISC / widest)
        placed = labels.Placed(np.zeros_like(sizes), np.zeros_like(sizes), room=np.full(len(nodes), 1.5 * font))
    else:
        placed = _labelled(nodes, shown, sizes, ends[likely], lines["width"].to_numpy()[likely])
        least = _LEAST_FONT if shown.sum() > 2 * FEW_VARIABLES else _LEAST_FONT_OF_FEW
        font = float(np.clip(placed.room[shown].min(initial=np.inf), least, labels.AMPLE_FONT))
    nodes[["anchor_x", "anchor_y", "shift_x", "shift_y", "room"]] = np.column_stack(placed)
    nodes[["half_width", "half_height"]] = sizes / 2
    nodes["align"] = np.array(["right", "center", "left"])[np.sign(placed.shift[:, 0]).astype(int) + 1]
    return Scene(nodes=nodes, edges=lines, look=look, font=font, names_inside=inside)


def _nodes(edges: pd.DataFrame, positions: Mapping, look: Look, always: list[str]) -> pd.DataFrame:
    """The nodes that are shown come first, and among them the best connected, whose labels matter most."""
    probability = np.tile(edges["probability"].to_numpy(float), 2)
    ends = pd.DataFrame(
        {
            "name": [*edges["source"], *edges["target"], *always],
            "appears": np.r_[probability, np.full(len(always), ALWAYS)],
            "degree": np.r_[probability >= look.threshold - SLACK, np.zeros(len(always))],
        }
    )
    nodes = ends.groupby("name", as_index=False).agg({"appears": "max", "degree": "sum"})
    hidden = nodes["appears"] < look.threshold - SLACK
    nodes = nodes.iloc[np.lexsort((-nodes["degree"], hidden))].reset_index(drop=True)
    x, y = np.array([positions[name] for name in nodes["name"]], float).reshape(-1, 2).T
    return nodes.assign(x=x, y=y, label=[labels.wrapped(look.label(name)) for name in nodes["name"]])


def _styled(edges: pd.DataFrame, theme: palette.Theme, radius: float) -> pd.DataFrame:
    """Colour shows the sign, width the effect, and opacity the probability. Strong edges are painted last, on top."""
    size = edges["effect"].astype(float).abs().fillna(_USUAL_EFFECT).to_numpy()
    size = np.maximum(size, _FULL_COLOUR * np.asarray(edges.get("stressed", False)))
    probability = edges["probability"].to_numpy(float)
    fade = 0.3 + 0.7 * np.minimum(size / _FULL_COLOUR, 1) ** 2
    lines = edges[["source", "target", "probability", "effect", "sign", "arrow"]].assign(
        colour=edges["colour"] if "colour" in edges else edges["sign"].map(theme.signs),
        note=edges.get("note", ""),
        alpha=(0.1 + 0.87 * np.minimum(probability, 1)) * fade,
        width=_widths(size, radius),
    )
    lines["arrow_size"] = _LEAST_ARROW + 1.4 * lines["width"]
    return lines.iloc[np.argsort(size, kind="stable")].reset_index(drop=True)


def _widths(size: np.ndarray, radius: float) -> np.ndarray:
    """The scale is the same in every picture, so that two can be compared and a live one holds still."""
    return _THINNEST + _WIDEST * radius * np.tanh(_WIDTH_AT_ONE * size**1.5 / (_WIDEST * radius))


def _routed(
    nodes: pd.DataFrame, shown: np.ndarray, ends: np.ndarray, likely: np.ndarray, widths: np.ndarray
) -> np.ndarray:
    """An edge above the threshold avoids only the nodes that are shown, so that spare edges never change its route."""
    at, radius = (nodes["x"] + 1j * nodes["y"]).to_numpy(complex), nodes["radius"].to_numpy()
    bends, margin = np.zeros((len(ends), 2)), _CLEARANCE + widths / 2
    bends[likely] = routes.find_bends(at[shown], radius[shown], ends[likely], margin[likely])
    bends[~likely] = routes.find_bends(at, radius, ends[~likely], margin[~likely])
    return bends


def _labelled(
    nodes: pd.DataFrame, shown: np.ndarray, sizes: np.ndarray, ends: np.ndarray, widths: np.ndarray
) -> labels.Placed:
    """Likewise, the labels that are shown are placed as if the other nodes were not there."""
    at, radius = nodes[["x", "y"]].to_numpy(), nodes["radius"].to_numpy()
    placed = labels.place_labels(at[shown], radius[shown], sizes[shown], ends, widths)
    return placed if shown.all() else labels.place_labels(at, radius, sizes, ends, widths, settled=placed)
