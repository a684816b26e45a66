"""The maximal cliques of sampled graphs, by the Bron-Kerbosch search with a pivot (Tomita, Tanaka and Takahashi 2006).

Each clique is sought from its member of least degree, among that member's later neighbours, which a word of bits holds.
"""

import numpy as np

from bfviz.engine.jit import inline, kernel, popcount, trailing_zeros
from bfviz.engine.neighbours import both_ways
from bfviz.engine.rng import scramble

WORD = 63  # A variable with more later neighbours lies in so dense a part that no clique there would recur.
MOST_CLIQUES = 500_000  # over all the graphs. Once there are this many, the remaining graphs are left out.
MOST_EDGES = 200_000  # likewise


def clique_shares(graphs: list[np.ndarray], p: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The `most` commonest maximal cliques, as sorted rows padded with -1, and the share of the graphs with each."""
    graphs = graphs[:: 1 + sum(len(graph) + p for graph in graphs) // MOST_EDGES]
    edges = np.concatenate([graph.astype(np.int64) + number * p for number, graph in enumerate(graphs)])
    tails, heads = both_ways(edges).T
    nodes = len(graphs) * p
    degree = np.bincount(tails, minlength=nodes)
    later = degree[heads] * nodes + heads > degree[tails] * nodes + tails
    neighbours = heads[np.argsort(2 * tails + ~later, kind="stable")]
    start, laters = np.r_[0, np.cumsum(degree)], np.bincount(tails[later], minlength=nodes)
    found = np.empty((MOST_CLIQUES, 3), np.int64)
    scratch = np.zeros(nodes, np.int64), np.zeros(p, np.int64), np.zeros((WORD + 2, 4), np.int64)
    found = found[: _search(start, neighbours, laters, p, *scratch, found)]
    whole = found[-1, 1] // p if len(found) == MOST_CLIQUES else len(graphs)
    found = found[found[:, 1] < whole * p]
    _, firsts, counts = np.unique(found[:, 0], return_index=True, return_counts=True)
    order = np.argsort(-counts, kind="stable")[:most]
    _, node, members = found[firsts[order]].T
    places = np.arange(laters[node].max(initial=1))
    others = neighbours[np.minimum(start[node, None] + places, len(neighbours) - 1)] % p
    rows = np.sort(np.column_stack([node % p, np.where(members[:, None] >> places & 1, others, p)]), axis=1)
    width = (rows < p).sum(axis=1).max(initial=2)
    return np.where(rows < p, rows, -1)[:, :width], counts[order] / max(whole, 1)


@inline
def _branches(links: np.ndarray, open_: int, closed: int) -> int:
    """The open neighbours that are not linked to the pivot, which is linked to as many as any."""
    best, rest = open_, open_ | closed
    while rest:
        unlinked = open_ & ~links[trailing_zeros(rest)]
        best = unlinked if popcount(unlinked) < popcount(best) else best
        rest &= rest - 1
    return best


@kernel
def _search(
    start: np.ndarray,
    neighbours: np.ndarray,
    laters: np.ndarray,
    p: int,
    bit_of: np.ndarray,
    links: np.ndarray,
    stack: np.ndarray,
    found: np.ndarray,
) -> int:
    """Write each clique's hash, its first node and the bits of its other members to `found`. Returns how many."""
    count = 0
    for node in range(len(laters)):
        own, later = neighbours[start[node] : start[node + 1]], laters[node]
        if not 0 < later <= WORD:
            continue
        for place in range(later):
            bit_of[own[place]] = 1 << place
        for place in range(len(own)):  # Each neighbour's links among the later ones.
            links[place] = 0
            for other in neighbours[start[own[place]] : start[own[place] + 1]]:
                links[place] |= bit_of[other]
        for place in range(later):
            bit_of[own[place]] = 0
        # A level of the stack holds the members, who could join, who has been tried, and who is still to try.
        depth, everyone = 0, (1 << later) - 1
        stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, everyone, 0, _branches(links, everyone, 0)
        while depth >= 0:
            level = stack[depth]
            if not level[3]:
                depth -= 1
                continue
            place = trailing_zeros(level[3])
            members, open_, closed = level[0] | 1 << place, level[1] & links[place], level[2] & links[place]
            level[1], level[2], level[3] = level[1] ^ 1 << place, level[2] | 1 << place, level[3] ^ 1 << place
            if open_:
                depth += 1
                stack[depth, 0], stack[depth, 1], stack[depth, 2] = members, open_, closed
                stack[depth, 3] = _branches(links, open_, closed)
                continue
            maximal, key = not closed, scramble(node % p + 1)
            for place in range(len(own)):
                if place >= later:
                    maximal &= links[place] & members != members
                elif members >> place & 1:
                    key += scramble(own[place] % p + 1)
            if maximal:
                found[count, 0], found[count, 1], found[count, 2] = key, node, members
                count += 1
                if count == len(found):
                    return count
    return count
