"""The main move: new parents for a whole block of related variables at once.

Each member has a few free parents, which may come or go; its other parents stay. Every set of the free ones is weighed,
and dynamic programming over the orders of the block then draws a family for each member with no cycle among them (after
Koivisto and Sood 2004, and Goudie and Mukherjee 2016). So a wrong collider, or a chain that points the wrong way, is
put right in one step, however strong its arcs.

Drawing by orders favours graphs that fit many orders, and sums of weights are approximate. Metropolis-Hastings corrects
for both. The block and the free parents are chosen without looking at the graph, so their chances cancel.
"""

import math
from typing import NamedTuple

import numpy as np

from bfviz.engine.directed.ancestry import Search, forget_labels, inherited, set_label
from bfviz.engine.directed.families import BARRED, Score, child_key, fresh_score, parent_key
from bfviz.engine.directed.rows import copy_row, has_parent, merged, toggle
from bfviz.engine.jit import helper, inline, trailing_zeros
from bfviz.engine.rng import below, uniform

MOST_MEMBERS = 12
MOST_FREE = 7
LARGE = 5  # From this size, a block is grown along probable edges, which it may turn all at once.
OUTSIDE_DRAWS = 2  # of free parents that need not be in the block
HOPELESS = 6.0  # In a grown block, no parent is added to a set that scores this far below one of its subsets.


class Guide(NamedTuple):
    """Lists of each variable's partners, and learnt blocks. The more useful are listed more often."""

    first: np.ndarray  # (2, p + 1): where each variable's lists begin, of the two kinds named below
    partners: np.ndarray
    spans: np.ndarray  # (any, 2): where the rows of each learnt block start and stop
    rows: np.ndarray  # (any, 2 + MOST_FREE): a member, and then its free parents as a row of a graph


TRIED, LINKED = range(2)  # partners whose edges are worth trying, and those that it probably has edges with


class Block(NamedTuple):
    """Scratch space. A set of members, or of one member's free parents, is an integer with a bit for each."""

    members: np.ndarray  # (MOST_MEMBERS,)
    places: np.ndarray  # (p,) each variable's place among the members, and -1 between moves
    free: np.ndarray  # (members, 1 + MOST_FREE): each member's free parents, as a row of a graph
    kept: np.ndarray  # (members, width): its other parents
    chosen: np.ndarray  # (2, members): its set of free parents, now and as proposed
    scores: np.ndarray  # (members, sets of free parents), BARRED for those not weighed
    weights: np.ndarray  # likewise: the log of each one's weight at this heat
    needs: np.ndarray  # likewise: the members that must come before
    keys: np.ndarray  # (sets of free parents,)
    ceilings: np.ndarray  # (sets of free parents,) the best score among its subsets, or infinity if it is hopeless
    totals: np.ndarray  # (sets of members * members,) the log weight of a member's families that need only that set
    forward: np.ndarray  # (sets of members,) the log weight of all the orders of each
    orders: np.ndarray  # (sets of members,) how many of its orders fit the chosen families
    odds: np.ndarray  # of the choices in one draw
    row: np.ndarray


def make_block(p: int, width: int) -> Block:
    """For graphs whose rows have this width."""
    families, sets = (MOST_MEMBERS, 2**MOST_FREE), 2**MOST_MEMBERS
    return Block(
        members=np.zeros(MOST_MEMBERS, np.int64),
        places=np.full(p, -1),
        free=np.zeros((MOST_MEMBERS, 1 + MOST_FREE), np.int64),
        kept=np.zeros((MOST_MEMBERS, width), np.int64),
        chosen=np.zeros((2, MOST_MEMBERS), np.int64),
        scores=np.zeros(families),
        weights=np.zeros(families),
        needs=np.zeros(families, np.int64),
        keys=np.zeros(2**MOST_FREE, np.int64),
        ceilings=np.zeros(2**MOST_FREE),
        totals=np.zeros(sets * MOST_MEMBERS),
        forward=np.zeros(sets),
        orders=np.zeros(sets),
        odds=np.zeros(2**MOST_FREE),
        row=np.zeros(width + MOST_FREE, np.int64),
    )


@inline
def draw_partner(guide: Guide, kind: int, rng: np.ndarray, v: int) -> int:
    return guide.partners[guide.first[kind, v] + below(rng, guide.first[kind, v + 1] - guide.first[kind, v])]


@inline
def draw_variable(guide: Guide, kind: int, rng: np.ndarray) -> int:
    """As often as it is listed. With `draw_partner` after it, a pair is then as likely in either order."""
    return guide.partners[guide.first[kind, 0] + below(rng, guide.first[kind, -1] - guide.first[kind, 0])]


@helper
def grow_block(block: Block, guide: Guide, rng: np.ndarray, wanted: int) -> int:
    """Grow a block along the guide, and choose its members' free parents. Returns its size."""
    members, places = block.members, block.places
    kind = LINKED if wanted >= LARGE else TRIED
    start = draw_variable(guide, kind, rng)
    size, members[0], places[start] = 1, start, 0
    for _ in range(4 * wanted):
        v = draw_partner(guide, kind, rng, members[below(rng, size)])
        if size < wanted and places[v] < 0:
            members[size], places[v] = v, size
            size += 1
    for i in range(size):
        v, free = members[i], block.free[i]
        free[0] = 0
        length = guide.first[kind, v + 1] - guide.first[kind, v]
        draws = 1 + min(length, 64) + OUTSIDE_DRAWS
        for draw in range(draws):  # The first may be any member, partner or not.
            u = draw_partner(guide, kind, rng, v) if draw else members[below(rng, size)]
            suits = u != v and (places[u] >= 0 or draw >= draws - OUTSIDE_DRAWS)
            if suits and free[0] < MOST_FREE and not has_parent(free, u):
                free[0] += 1
                free[free[0]] = u
    for i in range(size):
        places[members[i]] = -1
    return size


@helper
def choose_learnt(block: Block, guide: Guide, rng: np.ndarray) -> int:
    """Draw one of the learnt blocks. Returns its size."""
    span = guide.spans[below(rng, len(guide.spans))]
    for i in range(span[1] - span[0]):
        block.members[i] = guide.rows[span[0] + i, 0]
        copy_row(guide.rows[span[0] + i, 1:], block.free[i])
    return span[1] - span[0]


@inline
def write_family(block: Block, i: int, chosen: int, row: np.ndarray) -> None:
    """Write a member's kept parents and a set of its free ones to `row`."""
    copy_row(block.kept[i], row)
    while chosen:
        toggle(row, block.free[i, 1 + trailing_zeros(chosen)])
        chosen &= chosen - 1


@helper
def _split_parents(block: Block, search: Search, graph: np.ndarray, i: int) -> int:
    """Sort a member's parents into kept and free, and note what each set needs. Returns the key of the kept family."""
    v, free, kept, needs = block.members[i], block.free[i], block.kept[i], block.needs[i]
    key = child_key(v)
    kept[0] = needs[0] = block.chosen[0, i] = 0
    for j in range(1, graph[v, 0] + 1):
        u = graph[v, j]
        if not has_parent(free, u):
            kept[0] += 1
            kept[kept[0]], key = u, key + parent_key(u)
            needs[0] |= inherited(search, graph, u)
    count = 0
    for j in range(1, free[0] + 1):
        u = free[j]
        above = inherited(search, graph, u)
        if not above >> i & 1:  # Otherwise it descends from this member, whatever the block does.
            free[1 + count] = u
            block.chosen[0, i] |= has_parent(graph[v], u) << count
            for subset in range(1 << count):
                needs[subset | 1 << count] = needs[subset] | above
            count += 1
    free[0] = count
    return key


@merged
def _weigh_families(
    block: Block, score: Score, i: int, kept_key: int, heat: float, price: float, hopeless: float
) -> None:
    """Score each set of a member's free parents, but for those that hold a hopeless set (see HOPELESS)."""
    scores, weights, keys, ceilings, cache = block.scores[i], block.weights[i], block.keys, block.ceilings, score.cache
    for chosen in range(1 << block.free[i, 0]):
        ceiling, rest, count = BARRED, chosen, 0
        while rest:
            ceiling = max(ceiling, ceilings[chosen ^ (rest & -rest)])
            rest, count = rest & rest - 1, count + 1
        scores[chosen], weights[chosen], ceilings[chosen] = BARRED, BARRED, math.inf
        if ceiling == math.inf:
            continue
        key = keys[chosen & chosen - 1] + parent_key(block.free[i, 1 + trailing_zeros(chosen)]) if chosen else kept_key
        keys[chosen], entry = key, cache[key & len(cache) - 1]
        if entry.key != key:
            write_family(block, i, chosen, block.row)
            entry.key, entry.score = key, fresh_score(score, block.members[i], block.row)
        if entry.score > BARRED:
            scores[chosen], weights[chosen] = entry.score, heat * entry.score - price * count
            if entry.score > ceiling - hopeless or count == 1:  # Two parents may matter though neither does alone.
                ceilings[chosen] = max(ceiling, entry.score)


@inline
def _smooth_max(a: float, b: float) -> float:
    """Within 0.05 of log(exp(a) + exp(b)), and many times quicker."""
    closeness = max(1 - 0.3 * abs(a - b), 0.0)
    return max(a, b) + 0.69 * closeness * closeness


@helper
def _sum_over_orders(block: Block, size: int) -> None:
    totals, forward = block.totals[: size << size], block.forward
    for j in range(len(totals)):
        totals[j] = BARRED
    for i in range(size):
        for chosen in range(1 << block.free[i, 0]):
            place = block.needs[i, chosen] * size + i
            totals[place] = _smooth_max(totals[place], block.weights[i, chosen])
    for i in range(size):  # Each set takes in its subsets, one member at a time.
        run = size << i
        for start in range(0, len(totals), 2 * run):
            without, within = totals[start : start + run], totals[start + run : start + 2 * run]
            for j in range(len(within)):
                within[j] = _smooth_max(within[j], without[j])
    forward[0] = 0.0
    for placed in range(1, 1 << size):
        total, rest = BARRED, placed
        while rest:
            before = placed ^ (rest & -rest)
            total = _smooth_max(total, forward[before] + totals[before * size + trailing_zeros(rest)])
            rest &= rest - 1
        forward[placed] = total


@helper
def _count_orders(block: Block, size: int, chosen: np.ndarray) -> float:
    """Count the orders of the block that fit these families, and return the log of that."""
    orders = block.orders
    for placed in range(1 << size):
        orders[placed] = placed == 0
    for placed in range(1 << size):
        for i in range(size if orders[placed] else 0):
            if not (placed >> i & 1 or block.needs[i, chosen[i]] & ~placed):
                orders[placed | 1 << i] += orders[placed]
    return math.log(orders[(1 << size) - 1])


@helper
def _draw(odds: np.ndarray, rng: np.ndarray) -> tuple[int, float]:
    """A choice by these log odds, which are overwritten, and the log of their total."""
    top, total = BARRED, 0.0
    for value in odds:
        top = max(top, value)
    for j in range(len(odds)):
        total += math.exp(odds[j] - top) if odds[j] > top - 30 else 0.0
        odds[j] = total
    pick, choice = uniform(rng) * total, 0
    while odds[choice] <= pick and choice < len(odds) - 1:
        choice += 1
    return choice, top + math.log(total)


@helper
def _log_importance(block: Block, rng: np.ndarray, size: int, proposing: bool) -> float:
    """The log of target over proposal, for families with one of their orders.

    Members are taken from last to first. If `proposing`, each one and its family are drawn by their weights. If not,
    the families are the present ones and the order is drawn evenly among those that fit.
    """
    chosen, odds, placed = block.chosen[int(proposing)], block.odds, (1 << size) - 1
    total = 0.0 if proposing else -_count_orders(block, size, chosen)
    while placed:
        for i in range(size):
            before = placed ^ 1 << i
            odds[i] = block.forward[before] + block.totals[before * size + i] if before < placed else BARRED
        last, log_total = _draw(odds[:size], rng)
        if not proposing:
            for i in range(size):
                before = placed ^ 1 << i
                odds[i] = math.log(block.orders[before]) if before < placed else BARRED
            last = _draw(odds[:size], rng)[0]
        placed ^= 1 << last
        total += log_total - block.forward[placed] - block.totals[placed * size + last]
        sets = 1 << block.free[last, 0]
        for j in range(sets):
            odds[j] = BARRED if block.needs[last, j] & ~placed else block.weights[last, j]
        family, log_total = _draw(odds[:sets], rng)
        total += log_total
        if proposing:
            chosen[last] = family
    return total - _count_orders(block, size, chosen) if proposing else total


@merged
def propose(
    block: Block,
    score: Score,
    search: Search,
    graph: np.ndarray,
    rng: np.ndarray,
    size: int,
    heat: float,
    price: float,
    hopeless: float,
) -> float:
    """Draw new families into `block.chosen[1]`. Returns the log acceptance ratio, if each arc costs `price`.

    That is BARRED if a present family was passed over as hopeless, since there would be no way back.
    """
    forget_labels(search)
    for i in range(size):
        set_label(search, block.members[i], 1 << i)
    for i in range(size):
        _weigh_families(block, score, i, _split_parents(block, search, graph, i), heat, price, hopeless)
        if block.scores[i, block.chosen[0, i]] == BARRED:
            return BARRED
    _sum_over_orders(block, size)
    return _log_importance(block, rng, size, size > 0) - _log_importance(block, rng, size, size < 0)
