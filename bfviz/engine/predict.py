"""One variable's distribution given the others, in graphs held as parent lists.

Values are (p, rows) level codes with -1 for missing. In each row, the missing variables that bear on the target are
summed over by variable elimination. Where they are too many or too entangled, only the nearest are.
"""

import math
from collections import Counter
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

from bfviz.engine.jit import helper, inline, kernel, trailing_zeros

Family = tuple[int, ...]  # a variable's parents, then the variable

MOST_HIDDEN = 63  # so that a set of them is one word
_LEAST_COUNT = 1e-9  # so that no drawn table makes a row impossible
SPARE_CELLS = 2**14  # a row's sum may fill this many cells, beyond a few times those of the graph's own tables


class _Network(NamedTuple):
    levels: np.ndarray
    members: np.ndarray  # (p, k + 1): each variable, then its parents from the last, -1 padded
    table: np.ndarray  # (p,): where P(variable | parents) starts in `cells`
    margin: np.ndarray  # (p,): where P(variable) does
    order: np.ndarray  # the variables that have tables, children first
    first_child: np.ndarray  # (p + 1,), into `children`
    children: np.ndarray
    cells: np.ndarray  # the tables, then room for the sums
    room: int  # where that starts
    budget: int


class _Work(NamedTuple):
    live: np.ndarray  # (p,): known, the target, or an ancestor of either. Any other variable sums to 1
    slot: np.ndarray  # (p,): the place in `hidden`, or MOST_HIDDEN
    hidden: np.ndarray  # the missing variables, nearest first
    size: np.ndarray  # by slot: levels
    around: np.ndarray  # by slot: the set that it shares a factor with
    cost: np.ndarray
    steps: np.ndarray  # slots, in the order of elimination
    axes: np.ndarray
    digits: np.ndarray
    scope: np.ndarray  # by factor: its set of slots, or 0 once used
    start: np.ndarray  # by factor: its first cell
    strides: np.ndarray  # (factor, slot)


@dataclass
class Tables:
    """Smoothed conditional tables, counted on the training rows that hold the whole family."""

    values: np.ndarray
    levels: np.ndarray
    exact: bool = True  # whether every sum so far was
    rng: np.random.Generator | None = None  # With one, tables are drawn from their posterior, and not its mean.
    _counts: dict[Family, np.ndarray] = field(default_factory=dict)
    _known: dict[Family, np.ndarray] = field(default_factory=dict)

    def drawn(self, rng: np.random.Generator) -> "Tables":
        """Tables that the training rows leave as likely as these."""
        return Tables(self.values, self.levels, rng=rng, _counts=self._counts)

    def of(self, family: Family) -> np.ndarray:
        """P(last | others). Each row has half a count a level added, shared out as the variable's own margin."""
        if family not in self._known:
            counts = self._counted(family)
            smooth = counts + (self.of(family[-1:]) * counts.shape[-1] / 2 if len(family) > 1 else 0.5)
            if self.rng:
                smooth = self.rng.gamma(smooth) + _LEAST_COUNT
            self._known[family] = smooth / smooth.sum(axis=-1, keepdims=True)
        return self._known[family]

    def _counted(self, family: Family) -> np.ndarray:
        if family not in self._counts:
            shape, codes = tuple(self.levels[list(family)]), self.values[list(family)]
            cells = np.ravel_multi_index(tuple(codes[:, (codes >= 0).all(axis=0)]), shape)
            self._counts[family] = np.bincount(cells, minlength=math.prod(shape)).reshape(shape)
        return self._counts[family]

    def predict(self, graphs: np.ndarray, rows: np.ndarray, target: int) -> np.ndarray:
        """P(target | the rest), (rows, levels), averaged over `graphs` (samples, p, k)."""
        rows = np.array(rows.T, np.int8, order="C")
        rows[:, target] = -1
        gaps, p = rows.min(axis=0, initial=0) < 0, len(self.levels)
        by_slot, by_factor = np.zeros((7, MOST_HIDDEN), np.int64), np.zeros((2, p + MOST_HIDDEN + 1), np.int64)
        strides = np.zeros((by_factor.shape[1], MOST_HIDDEN), np.int64)
        work = _Work._make([np.zeros(p, bool), np.full(p, MOST_HIDDEN), *by_slot, *by_factor, strides])
        total = np.zeros((len(rows), self.levels[target]))
        for families, times in Counter(_reach(graph, gaps, target) for graph in graphs).items():
            self.exact &= _predict(self._network(families), work, rows, target, times / len(graphs), total)
        return total

    def _network(self, families: tuple[Family, ...]) -> _Network:
        p, parents = len(self.levels), {family[-1]: family[:-1] for family in families}
        members = np.full((p, max(map(len, families), default=1)), -1)
        for family in families:
            members[family[-1], : len(family)] = family[::-1]
        tables = [self.of(part).ravel() for family in families for part in (family, family[-1:])]
        starts = np.cumsum([0, *map(len, tables)])
        table, margin = np.zeros((2, p), np.int64)
        table[list(parents)], margin[list(parents)] = starts[:-1:2], starts[1::2]
        order = [v for v in TopologicalSorter(parents).static_order() if v in parents][::-1]
        child, place = np.nonzero(members[:, 1:] >= 0)
        parent = members[child, place + 1]
        first_child = np.r_[0, np.bincount(parent, minlength=p).cumsum()]
        room = int(starts[-1])
        budget = SPARE_CELLS + 2 * room
        cells = np.concatenate([*tables, np.empty(2 * budget + self.levels.max())])
        children = child[np.argsort(parent, kind="stable")]
        levels = np.array(self.levels, np.int64)
        return _Network(levels, members, table, margin, np.array(order), first_child, children, cells, room, budget)


def _reach(graph: np.ndarray, gaps: np.ndarray, target: int) -> tuple[Family, ...]:
    """The families that can bear on the target, when only the variables marked in `gaps` are ever missing."""
    members = np.c_[graph, np.arange(len(graph))]
    reached = np.arange(len(graph) + 1) == target  # the last entry serves the padding
    count = 0
    while count < (count := reached.sum()):
        families = members[reached[members].any(axis=1)]
        reached[families[(families >= 0) & gaps[families]]] = True
    return tuple((*sorted(u for u in family[:-1] if u >= 0), family[-1]) for family in families.tolist())


@kernel
def _predict(net: _Network, work: _Work, rows: np.ndarray, target: int, weight: float, out: np.ndarray) -> bool:
    """Add each row's probabilities, times `weight`, to `out`. Returns whether all were exact."""
    exact = True
    for r in range(len(rows)):
        found, whole = _find_hidden(net, work, rows[r], target)
        count = found
        factors = _factors(net, work, rows[r], count)
        while _plan(work, count, factors, net.budget) > net.budget:
            count = count * 2 // 3
            factors = _factors(net, work, rows[r], count)
        exact &= whole and count == found
        at = _eliminate(net, work, count, factors)
        total = 0.0
        for level in range(out.shape[1]):
            total += net.cells[at + level]
        for level in range(out.shape[1]):
            out[r, level] += weight * net.cells[at + level] / total
        for i in range(found):
            work.slot[work.hidden[i]] = MOST_HIDDEN
    return exact


@helper
def _find_hidden(net: _Network, work: _Work, row: np.ndarray, target: int) -> tuple[int, bool]:
    """Search outward from the target through missing variables. Returns how many, and whether that is all."""
    for v in net.order:
        work.live[v] = row[v] >= 0 or v == target
    for v in net.order:
        if work.live[v]:
            for u in net.members[v]:
                if u >= 0:
                    work.live[u] = True
    work.hidden[0], work.slot[target] = target, 0
    done, found = 0, 1
    while done < found:
        v = work.hidden[done]
        done += 1
        for i in range(net.first_child[v] - 1, net.first_child[v + 1]):
            owner = v if i < net.first_child[v] else net.children[i]
            for u in net.members[owner]:
                if u >= 0 and row[u] < 0 and work.live[owner] and work.slot[u] == MOST_HIDDEN:
                    if found == MOST_HIDDEN:
                        return found, False
                    work.hidden[found], work.slot[u] = u, found
                    found += 1
    return found, True


@helper
def _factors(net: _Network, work: _Work, row: np.ndarray, count: int) -> int:
    """The tables of the first `count` hidden variables and of their known children, at the row's known values.

    Where a family reaches past them, a hidden variable has its margin instead, and a known one is left out.
    """
    factors = 0
    for slot in range(count):
        v = work.hidden[slot]
        work.size[slot] = net.levels[v]
        if not _read_family(net, work, row, v, count, factors):
            work.scope[factors], work.start[factors], work.strides[factors, slot] = 1 << slot, net.margin[v], 1
        factors += 1
        for child in net.children[net.first_child[v] : net.first_child[v + 1]]:
            if row[child] >= 0 and _read_family(net, work, row, child, count, factors):
                factors += trailing_zeros(work.scope[factors]) == slot  # once, and not for each hidden parent
    return factors


@inline
def _read_family(net: _Network, work: _Work, row: np.ndarray, owner: int, count: int, factor: int) -> bool:
    scope, start, stride = 0, net.table[owner], 1
    for u in net.members[owner]:
        if u < 0:
            break
        if row[u] >= 0:
            start += stride * row[u]
        elif work.slot[u] < count:
            scope |= 1 << work.slot[u]
            work.strides[factor, work.slot[u]] = stride
        else:
            return False
        stride *= net.levels[u]
    work.scope[factor], work.start[factor] = scope, start
    return True


@helper
def _plan(work: _Work, count: int, factors: int, budget: int) -> int:
    """Order the steps, smallest table first and the target last. Returns the cells filled, or more than `budget`."""
    for slot in range(count):
        work.around[slot] = 0
    for factor in range(factors):
        rest = work.scope[factor]
        while rest:
            work.around[trailing_zeros(rest)] |= work.scope[factor]
            rest &= rest - 1
    total, changed = 0, (1 << count - 1) - 1 << 1
    waiting = changed
    for step in range(count - 1):
        best, rest = -1, waiting
        while rest:
            slot = trailing_zeros(rest)
            rest &= rest - 1
            if changed >> slot & 1:
                work.cost[slot] = _cells(work, work.around[slot], budget)
            if best < 0 or work.cost[slot] < work.cost[best]:
                best = slot
        total += work.cost[best]
        if total > budget:
            break
        work.steps[step] = best
        waiting &= ~(1 << best)
        rest = changed = work.around[best] & waiting
        while rest:
            slot = trailing_zeros(rest)
            work.around[slot] = (work.around[slot] | work.around[best]) & ~(1 << best)
            rest &= rest - 1
    work.steps[count - 1] = 0
    return total


@inline
def _cells(work: _Work, scope: int, budget: int) -> int:
    cells = 1
    while scope and cells <= budget:
        cells *= work.size[trailing_zeros(scope)]
        scope &= scope - 1
    return cells


@helper
def _eliminate(net: _Network, work: _Work, count: int, factors: int) -> int:
    """Sum out each variable but the target. Returns where the target's weights start in the cells."""
    free = net.room
    for step in range(count):
        slot = work.steps[step]
        scope = 0
        for factor in range(factors):
            scope |= work.scope[factor] * (work.scope[factor] >> slot & 1)
        rest = work.scope[factors] = scope & ~(1 << slot)
        work.axes[0], rank, left = slot, 1, 1
        while rest:
            other = trailing_zeros(rest)
            work.axes[rank] = other
            work.strides[factors, other] = left
            rank, left, rest = rank + 1, left * work.size[other], rest & rest - 1
        size = work.size[slot]
        joint = net.cells[free : free + size * left]
        for cell in range(len(joint)):
            joint[cell] = 1.0
        peak = 1.0
        for factor in range(factors):
            if work.scope[factor] >> slot & 1:
                peak = _multiply(net, work, joint, rank, factor, 1 / peak)
                work.scope[factor] = 0
        if slot:
            for cell in range(left):
                total = 0.0
                for level in range(size):
                    total += joint[cell * size + level]
                joint[cell] = total
            work.start[factors] = free
            factors, free = factors + 1, free + left
    return free


@inline
def _multiply(net: _Network, work: _Work, joint: np.ndarray, rank: int, factor: int, scale: float) -> float:
    """Multiply a factor into the table over `axes`. Returns its largest cell, by which the next avoids underflow."""
    size, stride = work.size[work.axes[0]], work.strides[factor, work.axes[0]]
    for axis in range(rank):
        work.digits[axis] = 0
    at, peak = work.start[factor], 0.0
    for first in range(0, len(joint), size):
        for level in range(size):
            joint[first + level] *= net.cells[at + level * stride] * scale
            peak = max(peak, joint[first + level])
        for axis in range(1, rank):
            slot = work.axes[axis]
            step = work.strides[factor, slot] * (work.scope[factor] >> slot & 1)
            work.digits[axis] += 1
            at += step
            if work.digits[axis] < work.size[slot]:
                break
            work.digits[axis] = 0
            at -= step * work.size[slot]
    return peak
