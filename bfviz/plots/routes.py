"""The way that each edge takes. An edge bends round any node on its way, which would seem to be one of its ends.

A route is a cubic Bézier curve. Its two control points lie a third and two thirds of the way along the straight
line, each moved sideways by a share of the line's length. Those two shares are the route's `bends`, and they still
make sense after an end has been dragged. Positions are complex numbers.
"""

import numpy as np

_STEPS = np.r_[0.06, 0.12, 0.2:1.0:0.1, 1.0:2.9:0.2]  # how far a control point may move, in units of the layout
_MOST_BEND = 0.75  # as a share of the edge's length
_FIRST_BATCH = 16  # Most edges get by with a gentle bend, so the candidates are tried in growing batches.
_EDGES_AT_ONCE = 250  # This bounds the memory of the table of edges by nodes.


def _candidates() -> np.ndarray:
    """Pairs of sideways moves, the straightest first. An S-shape is harder to follow than an arc, so it comes later."""
    moves = np.r_[0, _STEPS, -_STEPS]
    first, second = (grid.ravel() for grid in np.meshgrid(moves, moves))
    order = np.argsort(np.abs(first + second) + 2.5 * np.abs(first - second), kind="stable")
    return np.column_stack([first, second])[order].astype(np.float32)


_CANDIDATES = _candidates()


def find_bends(at: np.ndarray, radius: np.ndarray, ends: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """The gentlest route for each edge that clears every node, or failing that the one that comes nearest to it.

    Parameters
    ----------
    at, radius
        The centre and size of each node.
    ends
        (edges, 2) indices of nodes.
    margin
        How far the middle of each edge's line should stay from the rim of a node.

    Returns
    -------
    numpy.ndarray
        (edges, 2) bends.
    """
    batches = [slice(first, first + _EDGES_AT_ONCE) for first in range(0, len(ends), _EDGES_AT_ONCE)]
    return np.vstack([np.empty((0, 2)), *(_bends(at, radius, ends[batch], margin[batch]) for batch in batches)])


def points_along(start: np.ndarray, end: np.ndarray, bends: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(edges, shares) points, each that share of the way along its route."""
    return start[:, None] + (end - start)[:, None] * (shares + 1j * bends @ _sideways(shares).T)


def _sideways(share: np.ndarray) -> np.ndarray:
    """How much of each control point's move the curve takes, that share of the way along."""
    return 3 * (share * (1 - share))[:, None] * np.column_stack([1 - share, share])


def _bends(at: np.ndarray, radius: np.ndarray, ends: np.ndarray, margin: np.ndarray) -> np.ndarray:
    start, line = at[ends[:, 0]], at[ends[:, 1]] - at[ends[:, 0]]
    length = np.maximum(np.abs(line), 1e-9)
    seen = (at - start[:, None]) * (line.conj() / length**2)[:, None]  # from the edge, which then runs from 0 to 1
    reach = 0.75 * np.minimum(_MOST_BEND * length, _STEPS.max()) + radius.max() + margin
    near = (seen.real > 0) & (seen.real < 1) & (np.abs(seen.imag) < (reach / length)[:, None])
    near[np.arange(len(ends))[:, None], ends] = False
    edge, node = np.nonzero(near)
    share = seen.real[edge, node]
    # Each row is one node near one edge: where it is, the room it needs, and how the curve passes it.
    slope = 3 * np.column_stack([(1 - share) * (1 - 3 * share), share * (2 - 3 * share)]) / length[edge, None]
    beside, needed = seen.imag[edge, node] * length[edge], radius[node] + margin[edge]
    rows = np.column_stack([beside, needed, _sideways(share), slope]).astype(np.float32)

    moves, worst = np.zeros((len(ends), 2)), np.full(len(ends), np.inf)
    first, last = 0, 1
    while len(edge) and first < len(_CANDIDATES):
        tried = _CANDIDATES[first:last]
        distance = np.abs(rows[:, 2:4] @ tried.T - rows[:, :1]) / np.sqrt(1 + (rows[:, 4:] @ tried.T) ** 2)
        pending, starts = np.unique(edge, return_index=True)
        overlap = np.maximum.reduceat(np.maximum(rows[:, 1:2] - distance, 0), starts)
        overlap[np.abs(tried).max(axis=1) > _MOST_BEND * length[pending, None]] = np.inf
        better = overlap.min(axis=1) < worst[pending]
        moves[pending[better]] = tried[overlap.argmin(axis=1)[better]]
        worst[pending[better]] = overlap.min(axis=1)[better]
        blocked = worst[edge] > 0
        edge, rows = edge[blocked], rows[blocked]
        first, last = last, max(3 * last, _FIRST_BATCH)
    return moves / length[:, None]
