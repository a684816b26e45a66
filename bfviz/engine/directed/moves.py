"""One step of a chain, which holds a graph at each of a few temperatures and the best graph that it has met.

A step redraws a block of one graph. At each member it then tries one parent more or fewer, which keeps every graph
within reach, and an exchange of families with the next hotter graph. Exchanging a few families, and not whole graphs,
lets the same short ladder serve a network of any size.
"""

import math
from typing import NamedTuple

import numpy as np

from bfviz.engine.directed.ancestry import OPEN, Search, forget_labels, has_label, inherited, set_label
from bfviz.engine.directed.blocks import Block, Guide, choose_block, propose, write_family
from bfviz.engine.directed.families import BARRED, Score, family_score
from bfviz.engine.directed.rows import copy_row, has_parent, merged, toggle
from bfviz.engine.jit import helper, inline, kernel
from bfviz.engine.rng import below, bits, uniform

MOVES = ("block", "toggle", "exchange")
BLOCK, TOGGLE, EXCHANGE = range(3)
BEST, COLD = range(2)  # The other graphs are ever hotter.


class Ladder(NamedTuple):
    """Graph r has the log posterior heats[r] * its score + by_arcs[its arcs] - surcharges[r] * its arcs."""

    graphs: np.ndarray  # (graphs, p, width)
    scores: np.ndarray  # (graphs, p) of the families
    arcs: np.ndarray  # (graphs,)
    heats: np.ndarray  # (graphs,) inverse temperatures
    surcharges: np.ndarray  # (graphs,)
    by_arcs: np.ndarray
    price: float  # about what `by_arcs` takes for one more arc
    turns: np.ndarray  # (any, 2): for the steps in turn, which graph to move and the size of its block
    tried: np.ndarray  # (moves, 2): how often each was proposed and accepted for the cold graph


@inline
def _prior_change(ladder: Ladder, rung: int, added: int) -> float:
    arcs = ladder.arcs[rung]
    return ladder.by_arcs[arcs + added] - ladder.by_arcs[arcs] - ladder.surcharges[rung] * added


@inline
def _accepts(rng: np.ndarray, log_ratio: float) -> bool:
    return math.log(uniform(rng)) < log_ratio


@merged
def _redraw_block(
    ladder: Ladder, score: Score, block: Block, search: Search, rng: np.ndarray, rung: int, size: int
) -> bool:
    graph, price = ladder.graphs[rung], ladder.price + ladder.surcharges[rung]
    log_ratio = propose(block, score, search, graph, rng, size, ladder.heats[rung], price)
    if log_ratio == BARRED:
        return False
    added = 0
    for i in range(size):
        write_family(block, i, block.chosen[1, i], block.row)
        added += block.row[0] - graph[block.members[i], 0]
    if not _accepts(rng, log_ratio + _prior_change(ladder, rung, added) + price * added):
        return False
    for i in range(size):
        write_family(block, i, block.chosen[1, i], graph[block.members[i]])
        ladder.scores[rung, block.members[i]] = block.scores[i, block.chosen[1, i]]
    ladder.arcs[rung] += added
    return True


@merged
def _toggle_parent(
    ladder: Ladder, score: Score, row: np.ndarray, search: Search, rng: np.ndarray, rung: int, v: int
) -> bool:
    """Add any variable to the parents of v, or remove any of them."""
    graph = ladder.graphs[rung]
    others, count = len(graph) - 1, graph[v, 0]
    if bits(rng) & 1:
        u, added, ratio = below(rng, others), 1, others / (count + 1)
        u += u >= v
        if has_parent(graph[v], u) or count == score.rules.most_parents:
            return False
    elif count:
        u, added, ratio = graph[v, 1 + below(rng, count)], -1, count / others
    else:
        return False
    copy_row(graph[v], row)
    toggle(row, u)
    proposed = family_score(score, v, row)
    gain = ladder.heats[rung] * (proposed - ladder.scores[rung, v]) + _prior_change(ladder, rung, added)
    if not _accepts(rng, gain + math.log(ratio)):
        return False
    forget_labels(search)
    set_label(search, v, 1)
    if added > 0 and inherited(search, graph, u):
        return False
    copy_row(row, graph[v])
    ladder.scores[rung, v], ladder.arcs[rung] = proposed, ladder.arcs[rung] + added
    return True


@helper
def _swap_families(graphs: np.ndarray, scores: np.ndarray, colder: int, group: np.ndarray) -> None:
    for v in group:
        one, other = graphs[colder, v], graphs[colder + 1, v]
        for j in range(max(one[0], other[0]) + 1):
            one[j], other[j] = other[j], one[j]
        scores[colder, v], scores[colder + 1, v] = scores[colder + 1, v], scores[colder, v]


@helper
def _exchange(ladder: Ladder, search: Search, queue: np.ndarray, rng: np.ndarray, colder: int, start: int) -> bool:
    """Swap the families of `start`, and of all that reversed arcs tie to it, between a graph and the next hotter.

    The group is the same after the swap, so the move is its own reverse. The best graph takes a copy, if it gains.
    """
    graphs, scores, hotter = ladder.graphs, ladder.scores, colder + 1
    forget_labels(search)
    set_label(search, start, 0)
    queue[0], size, done, added, gain = start, 1, 0, 0, 0.0
    while done < size:
        v, done = queue[done], done + 1
        added += graphs[hotter, v, 0] - graphs[colder, v, 0]
        gain += scores[hotter, v] - scores[colder, v]
        for side in range(2):
            row = graphs[colder + side, v]
            for j in range(1, row[0] + 1):
                if not has_label(search, row[j]) and has_parent(graphs[hotter - side, row[j]], v):
                    set_label(search, row[j], 0)
                    queue[size], size = row[j], size + 1
    change = _prior_change(ladder, colder, added)
    if colder == BEST:
        wanted = gain + change > 1e-6
    else:
        change += _prior_change(ladder, hotter, -added) + (ladder.heats[colder] - ladder.heats[hotter]) * gain
        wanted = _accepts(rng, change)
    if not wanted or (gain == 0 and size == 1):
        return False
    group, cyclic = queue[:size], False
    _swap_families(graphs, scores, colder, group)
    for rung in range(max(colder, BEST), hotter + (colder != BEST)):
        forget_labels(search)
        for v in group:
            cyclic |= inherited(search, graphs[rung], v) == OPEN
    if cyclic:
        _swap_families(graphs, scores, colder, group)
        return False
    ladder.arcs[colder] += added
    if colder == BEST:
        for v in group:
            copy_row(graphs[BEST, v], graphs[COLD, v])
            scores[COLD, v] = scores[BEST, v]
    else:
        ladder.arcs[hotter] -= added
    return True


@kernel
def make_steps(
    ladder: Ladder,
    score: Score,
    guide: Guide,
    block: Block,
    search: Search,
    queue: np.ndarray,
    rng: np.ndarray,
    steps: tuple[int, int, int],
    samples: np.ndarray,
) -> None:
    """Make the steps from the first number up to the second. After each multiple of the third, take a sample."""
    first, stop, stride = steps
    for step in range(first, stop):
        rung, wanted = ladder.turns[step % len(ladder.turns), 0], ladder.turns[step % len(ladder.turns), 1]
        size = choose_block(block, guide, rng, guide.partners[below(rng, len(guide.partners))], wanted)
        redrawn = _redraw_block(ladder, score, block, search, rng, rung, size)
        toggled = exchanged = 0
        for i in range(size):
            v = block.members[i]
            toggled += _toggle_parent(ladder, score, block.row, search, rng, rung, v)
            for colder in range(rung - 1, min(rung + 1, len(ladder.arcs) - 1)):
                exchanged += _exchange(ladder, search, queue, rng, colder, v) and colder == COLD
        if rung == COLD:
            for move, proposed, accepted in (
                (BLOCK, 1, int(redrawn)),
                (TOGGLE, size, toggled),
                (EXCHANGE, size, exchanged),
            ):
                ladder.tried[move, 0] += proposed
                ladder.tried[move, 1] += accepted
        if (step + 1) % stride == 0:
            for v in range(len(queue)):
                copy_row(ladder.graphs[COLD, v], samples[step // stride - first // stride, v])
