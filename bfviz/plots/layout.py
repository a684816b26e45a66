"""Where each variable is drawn. Neighbours are about one unit apart, and the same input gives the same picture.

Strong edges pull their ends together (stress.py and springs.py), nodes are then spread evenly, and separate parts are
packed onto the page (packing.py). Positions are complex numbers inside this module.
"""

from collections.abc import Collection, Iterable, Mapping

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from bfviz.plots import springs, stress
from bfviz.plots.packing import pack

Positions = dict[str, tuple[float, float]]

LIKELY = 0.5  # the probability from which an edge shapes the picture
_ROOM = (1.0, 0.85)  # that a variable and its label need, across and up
_LONGEST_EDGE = 5.0  # wanted for an edge that is far weaker than the others at its ends
_TANGLED = 1.3  # how many times longer edges must be than they need to be, for a new layout to be worth the jump
_FAR_APART = 1e4j  # Parts wait this far from each other until they are packed, so that they do not push each other.
_DENSE = 4  # the mean number of neighbours above which distances along edges no longer tell the shape of a part
_NEAREST = 7  # a node itself, and the six that can touch it


def place(edges: pd.DataFrame, fixed: Mapping[str, tuple[float, float]], also: Iterable[str] = ()) -> Positions:
    """Give a position to every variable of a network.

    Parameters
    ----------
    edges
        Has source and target. With a probability column, the likely edges shape the picture and the others fit
        around it. With an effect column, strong edges are shorter than weak ones.
    fixed
        Positions that are kept as they are.
    also
        Variables to place even if they have no edge.
    """
    if "probability" in edges and 0 < (likely := edges["probability"] >= LIKELY).sum() < len(edges):
        fixed = place(edges[likely], fixed)
    new = sorted({*edges["source"], *edges["target"], *also} - fixed.keys())
    if not new:
        return dict(fixed)
    names = pd.Index([*fixed, *new])
    at = np.array([complex(*xy) for xy in fixed.values()] + [0j] * len(new))
    free = np.arange(len(names)) >= len(fixed)
    strengths = _strengths(edges, names)
    graph = _wanted_lengths(strengths)
    labels = csgraph.connected_components(graph)[1]
    parts = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])

    stress.relax(at, np.vstack([stress.start(graph, part, at, free) for part in parts if free[part].any()]))
    loose = [part for part in parts if free[part].all()]
    for i, part in enumerate(loose):
        if _NEAREST < len(part) <= springs.MOST_NODES and (links := strengths[part][:, part]).nnz > _DENSE * len(part):
            at[part] = springs.settle(at[part], links.toarray())
        at[part] = _lying_flat(at[part]) * _enlargement(at[part]) + _FAR_APART * (i + 1)
    _spread(at, free)
    pack(at, loose, anchored=[part for part in parts if not free[part].all()])
    placed = at[free].round(3)
    return dict(fixed) | {name: (float(z.real), float(z.imag)) for name, z in zip(new, placed, strict=True)}


def follow(edges: pd.DataFrame, before: Positions, dragged: Positions, also: Collection[str] = ()) -> Positions:
    """For a network that is still forming: as `place`, but start afresh around `dragged` once that is much tidier."""
    kept = place(edges, before | dragged, also)
    likely = edges[edges["probability"] >= LIKELY]
    if likely.empty or _typical_length(likely, kept) < _TANGLED:
        return kept
    fresh = place(edges, dragged, also)
    return fresh if _TANGLED * _typical_length(likely, fresh) < _typical_length(likely, kept) else kept


def unit_spaced(positions: Mapping[str, tuple[float, float]]) -> Positions:
    """Positions in any units, scaled so that the typical variable is one unit from its nearest."""
    points = np.array(list(positions.values()), float).reshape(-1, 2)
    spacing = np.median(KDTree(points).query(points, k=[2])[0]) if len(points) > 1 else 1.0
    return {name: (x, y) for name, (x, y) in zip(positions, (points / (spacing or 1.0)).tolist(), strict=True)}


def _typical_length(edges: pd.DataFrame, positions: Positions) -> float:
    """The root mean square length of the edges."""
    source, target = (np.array([positions[name] for name in edges[end]]) for end in ("source", "target"))
    return float(np.sqrt(((source - target) ** 2).sum(axis=1).mean()))


def _strengths(edges: pd.DataFrame, names: pd.Index) -> sparse.csr_matrix:
    """The symmetric matrix of the sizes of the effects, in which every edge is above zero."""
    a, b = np.sort([names.get_indexer(edges["source"]), names.get_indexer(edges["target"])], axis=0)
    effect = np.nan_to_num(edges["effect"].abs().to_numpy(float)) if "effect" in edges else np.ones(len(edges))
    first = np.unique(a * len(names) + b, return_index=True)[1]  # Several runs may list one pair.
    upper = sparse.csr_matrix((effect[first] + 1e-3, (a[first], b[first])), shape=(len(names), len(names)))
    return upper + upper.T


def _wanted_lengths(strengths: sparse.csr_matrix) -> sparse.csr_matrix:
    """One unit for the strongest edge at either of its ends, and more for an edge that is weaker than both."""
    strongest, links = strengths.max(axis=1).toarray().ravel(), strengths.tocoo()
    weakness = np.minimum(strongest[links.row], strongest[links.col]) / links.data
    return sparse.csr_matrix((np.minimum(weakness**0.8, _LONGEST_EDGE), (links.row, links.col)), shape=links.shape)


def _lying_flat(at: np.ndarray) -> np.ndarray:
    """Centred, and turned so that the long axis runs across the page."""
    centred = at - at.mean()
    return centred * np.exp(-0.5j * np.angle((centred**2).sum()))


def _enlargement(at: np.ndarray) -> float:
    """The factor that leaves a part's more crowded nodes slightly short of room, so that `_spread` evens them out."""
    if len(at) < 2 * _NEAREST:
        return 1.0
    points = np.column_stack([at.real, at.imag])
    to_sixth_nearest = KDTree(points).query(points, k=[_NEAREST])[0]
    return 1.45 / max(np.quantile(to_sixth_nearest, 0.3), 0.05)


def _spread(at: np.ndarray, free: np.ndarray) -> None:
    """Push free nodes apart, in place, until each has room for its label."""
    spot = at.real / _ROOM[0] + 1j * at.imag / _ROOM[1]
    nudge = 1e-3 * np.exp(1j * stress.GOLDEN_ANGLE * np.arange(len(at)))  # This parts nodes that coincide.
    moving = np.flatnonzero(free)
    for _ in range(int(np.clip(6e4 / len(moving), 15, 60))):
        points = np.column_stack([spot.real, spot.imag])
        found = KDTree(points).query(points[moving], k=_NEAREST, distance_upper_bound=1.0)[1]
        close = (found < len(at)) & (found != moving[:, None])
        gap = (spot + nudge)[moving, None] - (spot + nudge)[found % len(at)]
        distance = np.abs(gap) + 1e-9
        push = (close * gap / distance * (1 - distance)).sum(axis=1)
        if np.abs(push).max() < 0.02:
            break
        spot[moving] += 0.6 * push
    at[free] = (spot.real * _ROOM[0] + 1j * spot.imag * _ROOM[1])[free]
