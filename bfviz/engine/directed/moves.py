"""One step of a chain, which holds a graph at each of a few temperatures and the best graph that it has met.

A step redraws a block of one graph. It then adds, drops or turns the arcs of some likely pairs, which is cheap, and
toggles the arc of any pair at all, which keeps every graph within reach. Last, it offers the families of the block's
members to the next colder and hotter graphs. Exchanging a few families, and not whole graphs, lets the same short
ladder serve a network of any size.
"""

import math
from typing import NamedTuple

import numpy as np

from bfviz.engine.directed.ancestry import OPEN, Search, forget_labels, has_label, inherited, set_label
from bfviz.engine.directed.blocks import (
    HOPELESS,
    TRIED,
    Block,
    Guide,
    choose_learnt,
    draw_partner,
    draw_variable,
    grow_block,
    propose,
    write_family,
)
from bfviz.engine.directed.families import BARRED, Score, family_score
from bfviz.engine.directed.rows import copy_row, has_parent, merged, toggle
from bfviz.engine.jit import helper, inline, kernel
from bfviz.engine.rng import below, uniform

MOVES = ("block", "pair", "toggle", "exchange")
BLOCK, PAIR, TOGGLE, EXCHANGE = range(4)
RUNG = 3  # A turn gives the size of its block, its numbers of pair moves and toggles, and then which graph they move.
LEARNT = -2  # In place of a size, it asks for a learnt block. Until there is one, a block of two is grown.
REMOVALS = 15  # are proposed for each new arc, which takes far longer to score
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
    turns: np.ndarray  # (any, 4): what the steps do, in turn
    tried: np.ndarray  # (moves, 2): how often each was proposed and accepted for the cold graph
    rows: np.ndarray  # scratch: two rows of parents
    proposed: np.ndarray  # scratch: their scores


@inline
def _prior_change(ladder: Ladder, rung: int, added: int) -> float:
    arcs = ladder.arcs[rung]
    return ladder.by_arcs[arcs + added] - ladder.by_arcs[arcs] - ladder.surcharges[rung] * added


@inline
def _note(ladder: Ladder, rung: int, move: int, accepted: bool) -> None:
    if rung == COLD:
        ladder.tried[move, 0] += 1
        ladder.tried[move, 1] += accepted


@inline
def _accepts(rng: np.ndarray, log_ratio: float) -> bool:
    return math.log(uniform(rng)) < log_ratio


@merged
def _redraw_block(
    ladder: Ladder, score: Score, block: Block, search: Search, rng: np.ndarray, rung: int, size: int, hopeless: float
) -> bool:
    graph, price = ladder.graphs[rung], ladder.price + ladder.surcharges[rung]
    log_ratio = propose(block, score, search, graph, rng, size, ladder.heats[rung], price, hopeless)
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


@helper
def _choose_toggle(graph: np.ndarray, rng: np.ndarray) -> tuple[int, int, float]:
    """An arc from any variable to add, or any arc to remove, with the proposal ratio. That is 0 for no move."""
    v, others = below(rng, len(graph)), len(graph) - 1
    count = graph[v, 0]
    if below(rng, 1 + REMOVALS) == 0:
        u = below(rng, others)
        u += u >= v
        return u, v, 0.0 if has_parent(graph[v], u) or has_parent(graph[u], v) else REMOVALS * others / (count + 1)
    return graph[v, count - below(rng, count)], v, count / (REMOVALS * others)


@merged
def _change_arc(
    ladder: Ladder, score: Score, search: Search, rng: np.ndarray, rung: int, u: int, v: int, ratio: float
) -> bool:
    """Toggle the arc from u to v, and drop the arc from v to u if that is there."""
    graph, rows, proposed = ladder.graphs[rung], ladder.rows, ladder.proposed
    changed, added, gain = 1 + has_parent(graph[u], v), 0, 0.0
    for side in range(changed):
        child = u if side else v
        copy_row(graph[child], rows[side])
        toggle(rows[side], u + v - child)
        proposed[side] = family_score(score, child, rows[side])
        added, gain = added + rows[side, 0] - graph[child, 0], gain + proposed[side] - ladder.scores[rung, child]
    if not _accepts(rng, ladder.heats[rung] * gain + _prior_change(ladder, rung, added) + math.log(ratio)):
        return False
    if changed == 2:
        copy_row(rows[1], graph[u])
    forget_labels(search)
    set_label(search, v, 1)
    if added >= 0 and inherited(search, graph, u):  # The new arc would close a cycle.
        if changed == 2:
            toggle(graph[u], v)
        return False
    copy_row(rows[0], graph[v])
    for side in range(changed):
        ladder.scores[rung, u if side else v] = proposed[side]
    ladder.arcs[rung] += added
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
        turn = ladder.turns[step % len(ladder.turns)]
        rung = turn[RUNG]
        if turn[BLOCK] < 0 and len(guide.spans):
            size, hopeless = choose_learnt(block, guide, rng), math.inf
        else:
            size, hopeless = grow_block(block, guide, rng, abs(turn[BLOCK])), HOPELESS
        if turn[BLOCK]:
            _note(ladder, rung, BLOCK, _redraw_block(ladder, score, block, search, rng, rung, size, hopeless))
        for i in range(turn[TOGGLE] + turn[PAIR]):
            if i < turn[TOGGLE]:
                move = TOGGLE
                u, v, ratio = _choose_toggle(ladder.graphs[rung], rng)
            else:
                move, v = PAIR, draw_variable(guide, TRIED, rng)
                u, ratio = draw_partner(guide, TRIED, rng, v), 1.0
            if ratio:
                _note(ladder, rung, move, _change_arc(ladder, score, search, rng, rung, u, v, ratio))
        for i in range(size):
            for colder in range(rung - 1, min(rung + 1, len(ladder.arcs) - 1)):
                _note(ladder, colder, EXCHANGE, _exchange(ladder, search, queue, rng, colder, block.members[i]))
        if (step + 1) % stride == 0:
            for v in range(len(queue)):
                copy_row(ladder.graphs[COLD, v], samples[step // stride - first // stride, v])
