"""Blocks that are learnt from sampled graphs, so that one move can pass between two rival accounts of the data.

Where two graphs differ, the families that must change together make a part. As a block, its members are those
variables, and their free parents are the ones that the two graphs dispute.

Many pairs of graphs are compared at once, side by side: variable v of pair k is the node k * p + v.
"""

import numpy as np
from scipy.sparse import csr_array, eye_array, vstack
from scipy.sparse.csgraph import connected_components

from bfviz.engine.directed.blocks import MOST_FREE, MOST_MEMBERS
from bfviz.engine.directed.rows import arcs_of

NODES, FEWEST_PAIRS, MOST_PAIRS = 100_000, 4, 200  # in the comparison
OVERHEAD = 500  # A block of k members takes about this much time, plus k times 2 to the k.


def rival_blocks(
    graphs: np.ndarray, edges: np.ndarray, wants: np.ndarray, turns: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A guide's `spans` and `rows`. Each (m, 2) edge gets time as it `wants`, among the parts that change it."""
    p = graphs.shape[1]
    pairs = rng.integers(len(graphs), size=(2, np.clip(NODES // p, FEWEST_PAIRS, MOST_PAIRS)))
    one, other = (_side_by_side(graphs[chosen]) for chosen in pairs)
    disputed = one != other
    parts = _parts(one, other, np.diff(disputed.indptr))
    changes = (parts @ _held(one, edges, p)) != (parts @ _held(other, edges, p))
    times, sizes = changes @ (wants / changes.sum(axis=0).clip(1)), np.diff(parts.indptr)
    ends = np.cumsum(times / (OVERHEAD + sizes * 2.0**sizes))
    evenly = (np.arange(turns if ends.any() else 0) + 0.5) / turns * ends.max(initial=0)
    drawn, of_turns = np.unique(np.searchsorted(ends, evenly), return_inverse=True)

    members = parts[drawn]
    free = disputed[members.indices]
    rows = np.zeros((members.nnz, 2 + MOST_FREE), np.int64)
    rows[:, 0], rows[:, 1] = members.indices % p, np.diff(free.indptr)
    rows[:, 2:][np.arange(MOST_FREE) < rows[:, 1:2]] = free.indices % p
    return np.c_[members.indptr[:-1], members.indptr[1:]].astype(np.int64)[of_turns], rows


def _side_by_side(graphs: np.ndarray) -> csr_array:
    """(nodes, nodes): whether the second is a parent of the first."""
    count, p, width = graphs.shape
    tails, heads = arcs_of(graphs.reshape(-1, width)).T
    return csr_array((np.ones(len(heads), bool), (heads, tails + heads // p * p)), shape=(count * p, count * p))


def _parts(one: csr_array, other: csr_array, disputes: np.ndarray) -> csr_array:
    """(parts, nodes), for those that fit a block. `disputes` counts each node's parents that only one graph has.

    Families are tied by the arcs that are turned, or more widely by any cycle that the two graphs make together.
    """
    changed, turned, ways = np.flatnonzero(disputes), one.multiply(other.T), []
    for ties in (turned + turned.T, one + other):
        count, labels = connected_components(ties, connection="strong")
        ways.append(csr_array((np.ones(len(changed), bool), (labels[changed], changed)), shape=(count, len(labels))))
    parts = vstack(ways, format="csr")
    sizes = np.diff(parts.indptr)
    return parts[np.flatnonzero((parts @ disputes > 1) & (sizes <= MOST_MEMBERS) & ~(parts @ (disputes > MOST_FREE)))]


def _held(parents: csr_array, edges: np.ndarray, p: int) -> csr_array:
    """(nodes, edges): whether each node's family holds both ends of each edge."""
    nodes = parents.shape[0]
    families = parents + eye_array(nodes, dtype=bool, format="csr")
    families = csr_array((np.ones(families.nnz), families.indices % p, families.indptr), shape=(nodes, p))
    ends = csr_array((np.ones(edges.size), (edges.ravel(), np.arange(edges.size) // 2)), shape=(p, len(edges)))
    return families @ ends == 2
