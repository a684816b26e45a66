"""The shape of one connected part of a network. Positions are complex numbers, and a strong edge is one unit long.

A part starts from pivot multidimensional scaling (Brandes and Pich 2006) and is refined by stress majorisation,
which is sparse for a large part (Ortmann, Klimenta and Brandes 2016).
"""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))  # Its multiples never repeat, so they part nodes without a random number.
_MOST_FOR_ALL_PAIRS = 80  # nodes, past which distances are kept only to pivots and to nearby nodes
_PIVOTS = 30
_SIBLINGS = 6  # how many of a node's two-step neighbours, through each neighbour, it keeps its distance from
_TERMS_IN_ALL = 1e7  # the work allowed for relaxing, as stress terms times rounds
_SETTLED = 2e-3  # a step too small to see


def start(graph: sparse.csr_matrix, part: np.ndarray, at: np.ndarray, free: np.ndarray) -> np.ndarray:
    """Give first positions to the free nodes of one part, and return its stress terms.

    Parameters
    ----------
    graph
        The symmetric matrix of the edges' wanted lengths.
    part
        The nodes of one connected part.
    at, free
        Every node's position, which is changed in place, and whether it may move.

    Returns
    -------
    numpy.ndarray
        Rows of a node, another node, the distance wanted between them, and its weight.
    """
    size, moving = len(part), free[part]
    if size == 1:
        return np.empty((0, 4))
    if size == 2:
        at[part[1]] = at[part[0]] + np.exp(1j * GOLDEN_ANGLE * part[1])
        return np.array([[part[1], part[0], 1.0, 1.0]])
    links = graph[part][:, part]
    pivots, distance = _pivot_distances(links)
    jitter = np.exp(1j * GOLDEN_ANGLE * part)
    if 2 * moving.sum() > size:
        fresh = _classical_scaling(distance, links) + 0.2 * jitter
        at[part[moving]] = _aligned(fresh, ~moving, at[part[~moving]])[moving]
    else:
        at[part] = _beside_neighbours(links.sign(), at[part], ~moving, 0.5 * jitter)

    pivot, node = np.nonzero(distance)
    other, length = pivots[pivot], distance[pivot, node]
    weight = length**-2
    if size > _MOST_FOR_ALL_PAIRS:
        weight *= np.minimum(size / len(pivots), length**1.5)  # A far pivot stands for its whole region.
        near = _near_pairs(links)
        node, other, length, weight = np.hstack([[node, other, length, weight], [*near, near[2] ** -2]])
        node, other = node.astype(int), other.astype(int)
    if not moving.all():
        # A grown or dragged picture is true to distances only close by, and not at all across a stretched edge.
        linked = np.asarray(links[node, other]).ravel() > 0
        weight = weight / length**2 * (linked | (np.abs(at[part[node]] - at[part[other]]) < 3 * length))
    return np.column_stack([part[node], part[other], length, weight])[moving[node]]


def relax(at: np.ndarray, terms: np.ndarray) -> None:
    """Move each node, in place, towards the weighted mean of where its stress terms would have it."""
    if not len(terms):
        return
    node, other, length, weight = terms[np.argsort(terms[:, 0], kind="stable")].T.copy()
    node, other = node.astype(int), other.astype(int)
    moving, starts = np.unique(node, return_index=True)
    total, step = np.add.reduceat(weight, starts), np.zeros(len(moving), complex)
    for _ in range(int(np.clip(_TERMS_IN_ALL / len(node), 40, 150))):
        gap = at[node] - at[other]
        pull = np.add.reduceat(gap * (weight * (length / (np.abs(gap) + 1e-9) - 1)), starts) / total
        step = 0.8 * (step + pull)  # Momentum carries nodes past each other, which undoes many twists.
        at[moving] += step
        if np.abs(step).max() < _SETTLED:
            break


def _beside_neighbours(links: sparse.csr_matrix, at: np.ndarray, known: np.ndarray, jitter: np.ndarray) -> np.ndarray:
    """Work outwards from the known nodes, putting each other node near the mean of its placed neighbours."""
    while not known.all():
        count = links @ known.astype(float)
        ready = ~known & (count > 0)
        at[ready] = (links @ (at * known))[ready] / count[ready] + jitter[ready]
        known = known | ready
    return at


def _pivot_distances(links: sparse.csr_matrix) -> tuple[np.ndarray, np.ndarray]:
    """Some well-spread nodes (all of them, in a small part) and their distances to every node."""
    if links.shape[0] <= _MOST_FOR_ALL_PAIRS:
        return np.arange(links.shape[0]), csgraph.dijkstra(links)
    pivots, rows = [0], [csgraph.dijkstra(links, indices=0)]
    while len(pivots) < _PIVOTS:
        pivots.append(int(np.min(rows, axis=0).argmax()))
        rows.append(csgraph.dijkstra(links, indices=pivots[-1]))
    return np.array(pivots), np.array(rows)


def _near_pairs(links: sparse.csr_matrix) -> np.ndarray:
    """The node, other node and distance of every edge, and of a bounded number of two-step pairs."""
    degree = np.diff(links.indptr)
    node, other = np.repeat(np.arange(len(degree)), degree), links.indices
    steps, first = np.arange(1, _SIBLINGS + 1)[:, None], links.indptr[node]
    # Each edge is paired with the next few edges of the same node, wrapping round that node's list.
    sibling = first + (np.arange(len(node)) - first + steps) % degree[node]
    distinct = steps < degree[node]
    edge, sibling = np.nonzero(distinct)[1], sibling[distinct]
    two_steps = [other[edge], other[sibling], links.data[edge] + links.data[sibling]]
    return np.hstack([[node, other, links.data], two_steps])


def _classical_scaling(distance: np.ndarray, links: sparse.csr_matrix) -> np.ndarray:
    """The two main axes of the distances to the pivots, scaled so that edges are a little too short."""
    squared = distance[:: int(np.ceil(len(distance) / _PIVOTS))] ** 2
    centred = squared - squared.mean(axis=0) - squared.mean(axis=1)[:, None] + squared.mean()
    values, vectors = np.linalg.eigh(centred @ centred.T)
    axes = vectors[:, -2:].T @ centred / (np.abs(values[-2:, None]) + 1e-9) ** 0.25
    at = axes[1] + 1j * axes[0]
    a, b = links.nonzero()
    return at / max(np.abs(at[a] - at[b]).mean(), 1e-9) * 0.8 * links.data.mean()


def _aligned(shape: np.ndarray, anchors: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """`shape` turned, and mirrored if that helps, to bring its anchors nearest to their targets."""
    if not anchors.any():
        return shape
    shape, centre = shape - shape[anchors].mean(), targets.mean()
    shape = max(shape, shape.conj(), key=lambda each: abs(np.vdot(each[anchors], targets - centre)))
    return shape * np.exp(1j * np.angle(np.vdot(shape[anchors], targets - centre))) + centre
