"""Where each variable is drawn. An edge is about one unit long, and the same input gives the same picture.

Positions are complex numbers inside this module. Each component starts from pivot multidimensional scaling (Brandes
and Pich 2006) and is refined by stress majorisation, sparse for large ones (Ortmann, Klimenta and Brandes 2016).
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

Positions = dict[str, tuple[float, float]]

_ASPECT = 1.5  # of the page that the components are packed into
_LABEL = (0.95, 0.55)  # the room that a variable and its label need
_DENSE, _PIVOTS, _NEAR = 200, 30, 12
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def place(edges: pd.DataFrame, fixed: Mapping[str, tuple[float, float]]) -> Positions:
    """Positions for the variables in `edges` and in `fixed`, which stay put.

    If `edges` has probabilities, the likely edges shape the picture and the others fit around it.
    """
    if "probability" in edges and 0 < (likely := edges["probability"] >= 0.5).sum() < len(edges):
        fixed = place(edges[likely], fixed)
    new = sorted({*edges["source"], *edges["target"]} - fixed.keys())
    if not new:
        return dict(fixed)
    names = pd.Index([*fixed, *new])
    at = np.array([complex(*xy) for xy in fixed.values()] + [0j] * len(new))
    free = np.arange(len(names)) >= len(fixed)
    ends = names.get_indexer(edges["source"]), names.get_indexer(edges["target"])
    graph = sparse.csr_matrix((np.ones(len(edges)), ends), shape=(len(names),) * 2)
    graph = (graph + graph.T).sign()
    labels = csgraph.connected_components(graph)[1]
    parts = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])

    _relax(at, [_start(graph, part, at, free) for part in parts if free[part].any()])
    loose = [part for part in parts if free[part].all()]
    for i, part in enumerate(loose):
        centred = (at[part] - at[part].mean()) * _growth(at[part])
        at[part] = centred * np.exp(-0.5j * np.angle((centred**2).sum())) + 1e4j * (i + 1)  # flat, and far apart
    _uncrowd(at, free)
    _pack(at, loose, [part for part in parts if not free[part].all()])
    placed = at[free].round(3)
    return dict(fixed) | {name: (float(z.real), float(z.imag)) for name, z in zip(new, placed, strict=True)}


def follow(edges: pd.DataFrame, before: Positions, dragged: Mapping[str, tuple[float, float]]) -> Positions:
    """For a network that is still forming: as `place`, but start afresh around `dragged` once that is much tidier."""
    kept = place(edges, before | dict(dragged))
    likely = edges[edges["probability"] >= 0.5]
    if likely.empty or _strain(likely, kept) < 1.3:
        return kept
    fresh = place(edges, dragged)
    return fresh if 1.3 * _strain(likely, fresh) < _strain(likely, kept) else kept


def _strain(edges: pd.DataFrame, positions: Positions) -> float:
    """The root mean square length of the edges."""
    source, target = (np.array([positions[name] for name in edges[end]]) for end in ("source", "target"))
    return float(np.sqrt(((source - target) ** 2).sum(axis=1).mean()))


def _start(graph: sparse.csr_matrix, part: np.ndarray, at: np.ndarray, free: np.ndarray) -> np.ndarray:
    """First positions for a component's free nodes. Returns its stress terms: rows of node, other, distance, weight."""
    size, moving = len(part), free[part]
    if size == 2:
        at[part[1]] = at[part[0]] + np.exp(1j * _GOLDEN_ANGLE * part[1])
        return np.array([[part[1], part[0], 1.0, 1.0]])
    links = graph[part][:, part]
    pivots, distance = _pivot_distances(links)
    jitter = np.exp(1j * _GOLDEN_ANGLE * part)
    if 2 * moving.sum() > size:
        fresh = _scaled(distance, links) + 0.2 * jitter
        at[part[moving]] = _aligned(fresh, ~moving, at[part[~moving]])[moving]
    else:
        known = ~moving
        while not known.all():
            count = links @ known.astype(float)
            ready = ~known & (count > 0)
            at[part[ready]] = (links @ (at[part] * known))[ready] / count[ready] + 0.5 * jitter[ready]
            known |= ready

    pivot, node = np.nonzero(distance)
    other, length = pivots[pivot], distance[pivot, node]
    weight = length**-2
    if size > _DENSE:
        weight *= np.minimum(size / len(pivots), length**1.5)  # a far pivot stands for its whole region
        near = np.array(_near_pairs(links))
        node, other, length, weight = np.hstack([[node, other, length, weight], [*near, near[2] ** -2]])
        node, other = node.astype(int), other.astype(int)
    if not moving.all():
        # A grown or dragged picture is true to distances only close by, and not at all across a stretched edge.
        weight = weight / length**2 * ((length == 1) | (np.abs(at[part[node]] - at[part[other]]) < 3 * length))
    return np.column_stack([part[node], part[other], length, weight])[moving[node]]


def _pivot_distances(links: sparse.csr_matrix) -> tuple[np.ndarray, np.ndarray]:
    """Some well-spread nodes (all, in a small component) and their distances to every node."""
    if links.shape[0] <= _DENSE:
        return np.arange(links.shape[0]), csgraph.dijkstra(links)
    pivots, rows = [0], [csgraph.dijkstra(links, indices=0)]
    while len(pivots) < _PIVOTS:
        pivots.append(int(np.min(rows, axis=0).argmax()))
        rows.append(csgraph.dijkstra(links, indices=pivots[-1]))
    return np.array(pivots), np.array(rows)


def _near_pairs(links: sparse.csr_matrix) -> np.ndarray:
    """Rows of node, other and distance: every edge, and a bounded number of two-step pairs for each node."""
    node, other = links.nonzero()
    degree = np.diff(links.indptr)
    steps = np.arange(1, _NEAR // 2 + 1)[:, None]
    sibling = links.indices[links.indptr[node] + (np.arange(len(node)) - links.indptr[node] + steps) % degree[node]]
    keep = steps < degree[node]
    a, b = np.broadcast_to(other, sibling.shape)[keep], sibling[keep]
    return np.hstack([[node, other, np.ones(len(node))], [a, b, np.full(len(a), 2)]])


def _scaled(distance: np.ndarray, links: sparse.csr_matrix) -> np.ndarray:
    squared = distance[:: -(-len(distance) // _PIVOTS)] ** 2
    centred = squared - squared.mean(axis=0) - squared.mean(axis=1)[:, None] + squared.mean()
    values, vectors = np.linalg.eigh(centred @ centred.T)
    axes = vectors[:, -2:].T @ centred / (np.abs(values[-2:, None]) + 1e-9) ** 0.25
    at = axes[1] + 1j * axes[0]
    a, b = links.nonzero()
    return at / max(np.abs(at[a] - at[b]).mean(), 1e-9) * 0.8


def _aligned(shape: np.ndarray, anchors: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """`shape` turned, and mirrored if that helps, to bring its anchors nearest to their targets."""
    if not anchors.any():
        return shape
    shape, centre = shape - shape[anchors].mean(), targets.mean()
    shape = max(shape, shape.conj(), key=lambda s: abs(np.vdot(s[anchors], targets - centre)))
    return shape * np.exp(1j * np.angle(np.vdot(shape[anchors], targets - centre))) + centre


def _relax(at: np.ndarray, terms: list[np.ndarray]) -> None:
    """Move each node towards the weighted mean of where the others would have it."""
    node, other, length, weight = np.vstack(terms).T
    order = np.argsort(node, kind="stable")
    node, other, length, weight = node[order].astype(int), other[order].astype(int), length[order], weight[order]
    moving, starts = np.unique(node, return_index=True)
    total, step = np.add.reduceat(weight, starts), np.zeros(len(moving), complex)
    for _ in range(int(np.clip(1e7 / len(node), 40, 150))):
        gap = at[node] - at[other]
        pull = np.add.reduceat(gap * (weight * (length / (np.abs(gap) + 1e-9) - 1)), starts) / total
        step = 0.8 * step + 0.8 * pull
        at[moving] += step
        if np.abs(step).max() < 2e-3:
            break


def _growth(at: np.ndarray) -> float:
    """How much a tightly knit component must be enlarged for its labels to fit."""
    if len(at) < 20:
        return 1.0
    points = np.column_stack([at.real, at.imag])
    return max(1.0, 1.0 / max(np.quantile(KDTree(points).query(points, k=[7])[0], 0.3), 0.05))


def _uncrowd(at: np.ndarray, free: np.ndarray) -> None:
    """Push free nodes apart until each has room for its label."""
    spot = at.real / _LABEL[0] + 1j * at.imag / _LABEL[1]
    nudge = 1e-3 * np.exp(1j * _GOLDEN_ANGLE * np.arange(len(at)))
    moving = np.flatnonzero(free)
    for _ in range(int(np.clip(6e4 / len(moving), 15, 60))):
        points = np.column_stack([spot.real, spot.imag])
        found = KDTree(points).query(points[moving], k=7, distance_upper_bound=1.0)[1]
        close = (found < len(at)) & (found != moving[:, None])
        gap = (spot + nudge)[moving, None] - (spot + nudge)[found % len(at)]
        size = np.abs(gap) + 1e-9
        push = (close * gap / size * (1 - size)).sum(axis=1)
        if np.abs(push).max() < 0.02:
            break
        spot[moving] += 0.6 * push
    at[free] = (spot.real * _LABEL[0] + 1j * spot.imag * _LABEL[1])[free]


def _pack(at: np.ndarray, loose: list[np.ndarray], anchored: list[np.ndarray]) -> None:
    """Move the loose components, largest first, to the most central places that their boxes fit in."""
    if not loose:
        return
    margin = np.array([0.55, 0.4])

    def box(part: np.ndarray) -> np.ndarray:
        x, y = at[part].real, at[part].imag
        return np.array([[x.min(), y.min()] - margin, [x.max(), y.max()] + margin])

    loose = sorted(loose, key=len, reverse=True)
    if not anchored:
        at[loose[0]] -= complex(*box(loose[0]).mean(axis=0))
        _pack(at, loose[1:], loose[:1])
        return
    taken, boxes = np.array([box(part) for part in anchored]), np.array([box(part) for part in loose])
    low, high, sizes = taken[:, 0].min(axis=0), taken[:, 1].max(axis=0), boxes[:, 1] - boxes[:, 0]
    reach = (high - low) / 2 + sizes.max(axis=0) + 1.5 * np.sqrt(sizes.prod(axis=1).sum())
    cell = max(0.25, reach.max() / 200)
    spans = np.ceil(sizes / cell - 1e-6).astype(int)
    reach = np.maximum(reach, (high - low) / 2 + cell * (spans.max(axis=0) + np.sqrt(spans.prod(axis=1).sum())))
    origin, used = (low + high) / 2 - reach, np.zeros(np.ceil(2 * reach / cell).astype(int), bool)
    for (x0, y0), (x1, y1) in ((taken - origin) / cell).astype(int):
        used[x0 : x1 + 1, y0 : y1 + 1] = True

    cost, last = np.empty(0), None
    for i in sorted(range(len(loose)), key=lambda i: (-spans[i].prod(), spans[i, 0])):
        w, h = spans[i]
        if last != (w, h):
            cost, last = _costs(used, w, h), (w, h)
        x, y = np.unravel_index(cost.argmin(), cost.shape)
        used[x : x + w, y : y + h] = True
        cost[max(x - w + 1, 0) : x + w, max(y - h + 1, 0) : y + h] = np.inf
        at[loose[i]] += complex(*(origin + cell * np.array([x + w / 2, y + h / 2]) - boxes[i].mean(axis=0)))


def _costs(used: np.ndarray, w: int, h: int) -> np.ndarray:
    """For each corner of a w by h box, how far out on the page it reaches; infinite where it does not fit."""
    sums = np.pad(used, (1, 0)).cumsum(axis=0, dtype=np.int32).cumsum(axis=1)
    blocked = sums[w:, h:] - sums[:-w, h:] - sums[w:, :-h] + sums[:-w, :-h] > 0
    x = (np.abs(np.arange(blocked.shape[0]) - blocked.shape[0] / 2)[:, None] + w / 2) / _ASPECT
    y = np.abs(np.arange(blocked.shape[1]) - blocked.shape[1] / 2) + h / 2
    return np.where(blocked, np.inf, np.maximum(x, y) + 0.05 * (x + y))
