"""The data as kernels see it, and the two statistics that every test is built from."""

import math
from typing import NamedTuple

import numpy as np

from bfviz.engine.jit import helper, inline, kernel, popcount
from bfviz.engine.rng import scramble

WIDTH = 8  # the most variables in any set that is scored


class Table(NamedTuple):
    """A table with no missing cells, and room to count in. One of `codes` and `scores` has no columns."""

    n: int
    gaussian: bool
    codes: np.ndarray  # (p, n) int8
    levels: np.ndarray  # (p,)
    first: np.ndarray  # (p,) each variable's first row in `bits`
    bits: np.ndarray  # (all levels, words) the samples that have each level
    scores: np.ndarray  # (p, n) float64
    moments: np.ndarray  # (p, 2) of the scores: sum / sqrt(n), and 1 / sqrt(centred sum of squares)
    xlogx: np.ndarray  # (n + 1,)
    masks: np.ndarray  # scratch: (WIDTH + 1, words or more)
    cells: np.ndarray  # scratch: (n,)
    counts: np.ndarray  # scratch: (a power of two, 2), zero between uses


def least_overlap(n: int) -> int:
    """Two variables that are observed together on fewer rows than this get no edge, as it would feed itself."""
    return min(max(n // 20, 3), 100)


def missing_cells(values: np.ndarray) -> np.ndarray:
    return np.isnan(values) if values.dtype.kind == "f" else values < 0


def pack(flags: np.ndarray) -> np.ndarray:
    """(rows, n) booleans as (rows, words) bits."""
    packed = np.zeros((len(flags), -(-flags.shape[1] // 64) * 8), np.uint8)
    packed[:, : -(-flags.shape[1] // 8)] = np.packbits(flags, axis=1, bitorder="little")
    return packed.view(np.int64)


def filled(values: np.ndarray, *seed: int) -> np.ndarray:
    """A copy in which each missing cell is a random draw from the observed cells of its variable."""
    rng = np.random.default_rng(seed)
    full = np.array(values, order="C")
    missing = missing_cells(values)
    for v in np.flatnonzero(missing.any(axis=1)):
        full[v, missing[v]] = rng.choice(values[v, ~missing[v]], missing[v].sum())
    return full


def make_table(full: np.ndarray, levels: np.ndarray) -> Table:
    """Wrap (p, n) values with no missing cells. After changing them in place, call `refresh`."""
    p, n = full.shape
    gaussian = full.dtype.kind == "f"
    levels = np.array(levels, np.int64)
    words = -(-n // 64)
    x = np.arange(n + 1.0)
    table = Table(
        n,
        gaussian,
        np.empty((p, 0), np.int8) if gaussian else full,
        levels,
        np.cumsum(levels) - levels,
        np.zeros((levels.sum(), words), np.int64),
        full if gaussian else np.empty((p, 0)),
        np.zeros((p, 2)),
        x * np.log(np.maximum(x, 1)),
        np.zeros((WIDTH + 1, max(words, 2 * WIDTH)), np.int64),
        np.zeros(n, np.int64),
        np.zeros((2 << n.bit_length(), 2), np.int64),
    )
    refresh(table, np.arange(p))
    return table


def with_own_scratch(table: Table) -> Table:
    """The same data, for another thread."""
    return table._replace(**{name: np.zeros_like(getattr(table, name)) for name in ("masks", "cells", "counts")})


@kernel
def refresh(table: Table, variables: np.ndarray) -> None:
    """Bring the packed bits or the moments of `variables` up to date with their values."""
    for v in variables:
        if table.gaussian:
            total = squares = 0.0
            for x in table.scores[v]:
                total += x
                squares += x * x
            table.moments[v, 0] = total / math.sqrt(table.n)
            table.moments[v, 1] = 1 / math.sqrt(max(squares - total * total / table.n, 1e-300))
            continue
        for row in range(table.first[v], table.first[v] + table.levels[v]):
            for w in range(table.bits.shape[1]):
                table.bits[row, w] = 0
        for i in range(table.n):
            table.bits[table.first[v] + table.codes[v, i], i >> 6] |= 1 << (i & 63)


@inline
def correlation(table: Table, a: int, b: int) -> float:
    centred = dot(table.scores[a], table.scores[b]) - table.moments[a, 0] * table.moments[b, 0]
    return centred * (table.moments[a, 1] * table.moments[b, 1])


def dot(x: np.ndarray, y: np.ndarray) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[i] * y[i]
    return total


dot = helper(dot, fastmath={"reassoc", "contract"})  # free to reorder, so that it can use vector instructions


@inline
def shared_bits(x: np.ndarray, y: np.ndarray) -> int:
    total = 0
    for w in range(len(y)):
        total += popcount(x[w] & y[w])
    return total


@inline
def entropy(table: Table, members: np.ndarray, k: int) -> float:
    """The sum of count * log(count) over the contingency table of the first `k` members."""
    if k == 0:
        return table.xlogx[table.n]
    size = 1
    for j in range(k):
        size *= table.levels[members[j]]
    if k > 1 and size <= 8 * table.n // (table.bits.shape[1] + 16):
        return _by_bits(table, members, k)
    return _by_rows(table, members, k)


@inline
def _by_bits(table: Table, members: np.ndarray, k: int) -> float:
    """Walk the tree of cells, intersecting 64 samples at a time and skipping empty branches."""
    bits, masks, level = table.bits, table.masks, table.masks[WIDTH]
    last = members[k - 1]
    total = 0.0
    depth = level[0] = 0
    while depth >= 0:
        v = members[depth]
        if level[depth] == table.levels[v]:
            depth -= 1
            continue
        own = bits[table.first[v] + level[depth]]
        level[depth] += 1
        above, mask = masks[depth - 1] if depth else own, masks[depth]
        count = 0
        for w in range(len(own)):
            mask[w] = word = above[w] & own[w]
            count += popcount(word)
        if count < 2:
            continue
        if depth < k - 2:
            depth += 1
            level[depth] = 0
            continue
        for row in range(table.first[last] + 1, table.first[last] + table.levels[last]):
            inside = shared_bits(mask, bits[row])
            total += table.xlogx[inside]
            count -= inside
        total += table.xlogx[count]
    return total


@inline
def _by_rows(table: Table, members: np.ndarray, k: int) -> float:
    """Count in a hash table of the occupied cells, so that the cost does not grow with the empty ones."""
    cells, counts = table.cells, table.counts
    size = 1
    for i in range(table.n):
        cells[i] = 0
    for j in range(k):
        codes, levels = table.codes[members[j]], table.levels[members[j]]
        size *= levels
        for i in range(table.n):
            cells[i] = cells[i] * levels + codes[i]
    wrap = len(counts) - 1
    occupied = 0
    for i in range(table.n):
        slot = cell = cells[i]
        if size > len(counts):
            slot = scramble(cell) & wrap
            while counts[slot, 0] and counts[slot, 1] != cell:
                slot = (slot + 1) & wrap
            counts[slot, 1] = cell
        cells[occupied] = slot
        occupied += counts[slot, 0] == 0
        counts[slot, 0] += 1
    total = 0.0
    for i in range(occupied):
        total += table.xlogx[counts[cells[i], 0]]
        counts[cells[i], 0] = 0
    return total
