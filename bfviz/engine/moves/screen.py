"""Screens of pairs and triples, which tell the moves where to look. They change speed, never the posterior."""

import math
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from bfviz.engine.jit import THREADS, inline, kernel, popcount
from bfviz.engine.rng import below, bits, scramble
from bfviz.engine.scores.blocks import association
from bfviz.engine.scores.table import Table, count_logs, pack, shared_bits, with_own_scratch

PARTNERS = 32
TRIPLES = 4
_PIECE = 128  # variables that a thread pairs with all earlier ones, at a time
_TRIPLE_WORK = 6e8  # words of 64 samples, over all triples: a few tenths of a second
_TRIPLE_FLOOR = 12.0


class Screen(NamedTuple):
    partners: np.ndarray  # (p, up to PARTNERS) each variable's, strongest first
    ranks: np.ndarray  # (256,) a random byte -> a column of `partners`, or -1 for any variable at all
    chances: np.ndarray  # (partners + 1,) of drawing the partner in each column; last, any other
    triples: np.ndarray  # (p, TRIPLES, 2) two more variables that each may interact with


def best_partners(table: Table, count: int) -> np.ndarray:
    """(p, count): each variable's most associated others, strongest first. No p x p table is ever held."""
    p = len(table.levels)
    singles = np.zeros(p)
    if not table.gaussian:
        counts = np.bitwise_count(table.bits.view(np.uint64)).sum(axis=1, dtype=int)
        singles = np.add.reduceat(table.xlogx[counts], table.first)
    shape = (min(THREADS, 1 + p // _PIECE), p, min(count, p - 1))
    partners, strengths, floors = np.zeros(shape, np.int32), np.full(shape, -np.inf), np.full(shape[:2], -np.inf)
    tables = [with_own_scratch(table) for _ in partners]

    def work(thread: int, start: int) -> None:
        lists = floors[thread], partners[thread], strengths[thread]
        _screen_pairs(tables[thread], start, min(start + _PIECE, p), singles, np.zeros(2, np.int64), *lists)

    with ThreadPoolExecutor(len(tables)) as threads:
        for start in range(0, p, _PIECE * len(tables)):  # in turns, so that Ctrl-C is heard
            list(threads.map(work, range(len(tables)), range(start, p, _PIECE)))
    order = np.argsort(-np.hstack(list(strengths)))[:, : shape[2]]
    return np.take_along_axis(np.hstack(list(partners)), order, axis=1)


def no_screen() -> Screen:
    """A stand-in of the right types, for a chain that has yet to move."""
    return Screen(np.zeros((0, 0), np.int32), np.zeros(0, np.int64), np.zeros(0), np.zeros((0, 0, 0), np.int32))


def make_screen(table: Table) -> Screen:
    partners = best_partners(table, PARTNERS)
    p, count = partners.shape
    ranks = np.full(256, -1)
    weights = np.cumsum(1 / np.arange(2, count + 2))
    ranks[:224] = np.searchsorted(weights, (np.arange(224) + 0.5) / 224 * weights[-1])
    chances = (np.bincount(ranks[:224], minlength=count + 1) + 32 / (p - 1)) / 256
    triples = np.ascontiguousarray(partners[:, np.array([[0, 1], [0, 2], [1, 2], [0, 3]]) % count])
    if not table.gaussian:
        _find_triples(table.codes, triples)
    return Screen(partners, ranks, chances, triples)


@inline
def draw_partner(screen: Screen, rng: np.ndarray, a: int) -> int:
    """Never `a` itself, and any other variable with some chance."""
    rank = screen.ranks[bits(rng) & 255]
    if rank >= 0:
        return screen.partners[a, rank]
    b = below(rng, len(screen.partners) - 1)
    return b + (b >= a)


@inline
def partner_chance(screen: Screen, a: int, b: int) -> float:
    for rank in range(screen.partners.shape[1]):
        if screen.partners[a, rank] == b:
            return screen.chances[rank]
    return screen.chances[-1]


@inline
def make_room(strengths: np.ndarray, items: np.ndarray, strength: float) -> int:
    """The place for `strength` in a descending list whose last entry it beats, with the rest moved down."""
    place = len(strengths) - 1
    while place and strengths[place - 1] < strength:
        strengths[place], items[place] = strengths[place - 1], items[place - 1]
        place -= 1
    strengths[place] = strength
    return place


@kernel
def _screen_pairs(
    table: Table,
    start: int,
    stop: int,
    singles: np.ndarray,
    pair: np.ndarray,
    floors: np.ndarray,
    partners: np.ndarray,
    strengths: np.ndarray,
) -> None:
    for b in range(stop):  # outermost, so that the piece stays in the cache
        pair[1] = b
        for a in range(max(start, b + 1), stop):
            pair[0] = a
            if table.gaussian:
                strength = association(table.blocks, a, b)
            else:
                z = 2 * (count_logs(table, pair, 2) + table.xlogx[table.n] - singles[a] - singles[b])
                strength = z - 3 * (table.levels[a] - 1) * (table.levels[b] - 1)
            # With no ties, the lists do not depend on which thread met a pair.
            strength += (1 + abs(strength)) * (scramble(a << 32 | b) >> 32) * 2.0**-51
            for v, other in ((a, b), (b, a)):
                if strength > floors[v]:
                    partners[v, make_room(strengths[v], partners[v], strength)] = other
                    floors[v] = strengths[v, -1]


def interacting_triples(codes: np.ndarray) -> np.ndarray:
    """(m, 3): triples of variables that may interact, though their pairs show little."""
    others = np.full((len(codes), TRIPLES, 2), -1)
    _find_triples(codes, others)
    found = others[..., 0] >= 0
    return np.unique(np.sort(np.c_[np.nonzero(found)[0], others[found]], axis=1), axis=0)


def _find_triples(codes: np.ndarray, triples: np.ndarray) -> None:
    """Put three-way interactions first in `triples`, judged on an even sample of rows with each variable halved."""
    words = int(_TRIPLE_WORK / (len(codes) ** 3 / 6))
    if words < 2:
        return
    codes = codes[:, :: -(-codes.shape[1] // (64 * words))]
    p, n = codes.shape
    halves = np.empty(codes.shape, bool)
    for v, column in enumerate(codes):
        counts = np.bincount(column)
        split = np.abs(np.r_[counts.cumsum(), counts] - n / 2).argmin()
        halves[v] = column <= split if split < len(counts) else column == split - len(counts)
    packed = pack(halves)
    found, strengths = np.full((p, TRIPLES), -1), np.zeros((p, TRIPLES))
    share = halves.mean(axis=1).clip(0.02, 0.98)
    scratch = np.zeros((p, p), np.int32), np.zeros(p, np.int64), np.zeros(p)
    _screen_triples(packed, packed.T.copy(), n, share, 1 / (share * (1 - share)), *scratch, found, strengths)
    triples[found >= 0] = np.column_stack(np.divmod(found[found >= 0], p))


@kernel
def _screen_triples(
    halves: np.ndarray,
    by_word: np.ndarray,
    n: int,
    share: np.ndarray,
    precision: np.ndarray,
    both: np.ndarray,
    all_three: np.ndarray,
    strength: np.ndarray,
    found: np.ndarray,
    strengths: np.ndarray,
) -> None:
    """The statistic is the squared third central co-moment, which is chi-squared on 1 under independence."""
    p = len(halves)
    for a in range(p):
        for b in range(a):
            both[a, b] = shared_bits(halves[a], halves[b])
        for b in range(a):
            for c in range(b):
                all_three[c] = 0
            for w in range(len(by_word)):
                word, words = halves[a, w] & halves[b, w], by_word[w]
                for c in range(b):
                    all_three[c] += popcount(word & words[c])
            sa, sb, with_a, with_b = share[a], share[b], both[a], both[b]
            offset, weight = 2 * n * sa * sb - both[a, b], precision[a] * precision[b] / n
            hits = 0
            for c in range(b):
                moment = all_three[c] - sa * with_b[c] - sb * with_a[c] + share[c] * offset
                strength[c] = value = moment * moment * weight * precision[c]
                hits += value > _TRIPLE_FLOOR
            for c in range(b if hits else 0):
                if strength[c] <= _TRIPLE_FLOOR:
                    continue
                linked = 0  # Two strong pairs lead to the triangle one edge at a time, and need no place here.
                for u, v in ((a, b), (a, c), (b, c)):
                    linked += abs(both[u, v] - n * share[u] * share[v]) > 4 * math.sqrt(n / precision[u] / precision[v])
                for v, others in ((a, b * p + c), (b, a * p + c), (c, a * p + b)):
                    if linked < 2 and strength[c] > strengths[v, -1]:
                        found[v, make_room(strengths[v], found[v], strength[c])] = others
