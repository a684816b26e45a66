"""A scene on a page of fixed size. The still figures and `Result.plot` paint from this, in points or pixels."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bfviz.plots.scene import ARROW_AT, MOST_STRETCH, Scene

_MARGIN = 0.08  # in units of the layout
_TRIANGLE = 0.6 * np.exp(2j * np.pi * np.arange(3) / 3)  # an arrowhead of size 1 that points to the right


@dataclass(frozen=True, eq=False)
class Page:
    """Everything that is shown, in the page's own units, with the origin at its centre.

    `nodes` has name, x, y, diameter, colour, outline and note; `labels` has name, label, x, y, align and ink; `edges`
    is the scene's, with `width` in the page's units and a `path` of (x, y) rows; `arrows` is those with a
    `triangle` too.
    """

    nodes: pd.DataFrame
    labels: pd.DataFrame
    edges: pd.DataFrame
    arrows: pd.DataFrame
    font: float
    scale: float  # the size of marks, in the page's units to one unit of the layout


def reach(scene: Scene) -> np.ndarray:
    """The lower left and upper right corners of all that a scene shows, in units of the layout."""
    nodes = scene.shown_nodes
    centres = _pair(nodes, "") + _pair(nodes, "anchor_") + scene.font * _pair(nodes, "shift_")
    half = scene.font * nodes[["half_width", "half_height"]].to_numpy(float)
    corners = np.vstack([scene.bounds(), centres - half, centres + half])
    return np.array([corners.min(axis=0) - _MARGIN, corners.max(axis=0) + _MARGIN])


def on_page(scene: Scene, box: np.ndarray, size: np.ndarray, most_scale: float, fonts: tuple[float, float]) -> Page:
    """Fit the `box` of a scene (see `reach`) to a page of this width and height.

    Marks are no larger than at `most_scale`. Labels beside nodes are kept between the two `fonts`, and any that has
    no room at the smaller is left out.
    """
    fitting = size / (box[1] - box[0])
    scale = min(*fitting, most_scale)
    stretch, centre = np.minimum(fitting, MOST_STRETCH * scale), box.mean(axis=0)
    font = scene.font * scale if scene.names_inside else float(np.clip(scene.font * scale, *fonts))

    def placed(points: np.ndarray) -> np.ndarray:
        return (points.real - centre[0]) * stretch[0] + 1j * (points.imag - centre[1]) * stretch[1]

    def rows(points: np.ndarray) -> list[np.ndarray]:
        return list(np.stack([points.real, points.imag], axis=-1))

    nodes, edges = scene.shown_nodes, scene.shown_edges
    at = (_pair(nodes, "") - centre) * stretch
    written = at + scale * _pair(nodes, "anchor_") + font * _pair(nodes, "shift_") * (0, 1)
    clear = font <= nodes["room"] * stretch.min() + 1e-6
    # Each edge is sampled around both places that its arrowhead could have, and its direction chooses between them.
    near = placed(scene.paths(np.array([ARROW_AT, ARROW_AT + 0.01, 1 - ARROW_AT, 1 - ARROW_AT - 0.01])))
    head, ahead = np.where(edges[["arrow"]].to_numpy() > 0, near[:, :2], near[:, 2:]).T
    pointing = np.exp(1j * np.angle(ahead - head)) * scale * edges["arrow_size"].to_numpy()
    edges = edges.assign(width=scale * edges["width"], path=rows(placed(scene.paths())))
    return Page(
        nodes=nodes.assign(x=at[:, 0], y=at[:, 1], diameter=2 * scale * nodes["radius"]),
        labels=nodes.assign(x=written[:, 0], y=written[:, 1])[clear],
        edges=edges,
        arrows=edges.assign(triangle=rows(head[:, None] + pointing[:, None] * _TRIANGLE))[edges["arrow"] != 0],
        font=font,
        scale=scale,
    )


def _pair(nodes: pd.DataFrame, prefix: str) -> np.ndarray:
    return nodes[[f"{prefix}x", f"{prefix}y"]].to_numpy(float)
