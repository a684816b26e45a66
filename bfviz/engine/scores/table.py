"""The data as the clique score's kernels see it, and the counting of contingency tables."""

from typing import NamedTuple

import numpy as np

from bfviz.engine.jit import inline, kernel, popcount
from bfviz.engine.rng import scramble
from bfviz.engine.scores.blocks import Blocks, make_blocks, no_blocks
from bfviz.engine.scores.regression import Design, make_design

WIDTH = 8  # the most variables in any set that is scored


class Table(NamedTuple):
    """Levels with no missing cells, and room to count in; or, if `gaussian`, the regression score's `blocks` alone."""

    n: int
    gaussian: bool
    blocks: Blocks
    codes: np.ndarray  # (p, n) int8
    levels: np.ndarray  # (p,)
    first: np.ndarray  # (p,) each variable's first row in `bits`
    bits: np.ndarray  # (all levels, words) the samples that have each level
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


def make_table(codes: np.ndarray, levels: np.ndarray) -> Table:
    """Wrap (p, n) int8 levels with no missing cells. After changing them in place, call `refresh`."""
    table = _blank(codes, np.array(levels, np.int64))
    refresh(table, np.arange(len(codes)))
    return table


def regression_table(design: Design, priced: bool = False) -> Table:
    """The data for the regression score. If `priced`, thin and seldom observed pairs are asked for more evidence."""
    table = _blank(np.zeros((design.p, 0), np.int8), np.zeros(design.p, np.int64))
    return table._replace(gaussian=True, blocks=make_blocks(design, WIDTH, priced))


def numbers_table(values: np.ndarray) -> Table:
    """For the regression score on (p, n) numbers as they stand, with no missing cell."""
    return regression_table(make_design(values, np.zeros(len(values)), np.ones(len(values))))


def _blank(codes: np.ndarray, levels: np.ndarray) -> Table:
    n = codes.shape[1]
    words, counts = -(-n // 64), np.arange(n + 1.0)
    return Table(
        n=n,
        gaussian=False,
        blocks=no_blocks(),
        codes=codes,
        levels=levels,
        first=np.cumsum(levels) - levels,
        bits=np.zeros((levels.sum(), words), np.int64),
        xlogx=counts * np.log(np.maximum(counts, 1)),
        masks=np.zeros((WIDTH + 1, max(words, 2 * WIDTH)), np.int64),
        cells=np.zeros(n, np.int64),
        counts=np.zeros((2 << n.bit_length(), 2), np.int64),
    )


def sample_size(table: Table) -> float:
    """The n of a Bayes factor."""
    return table.blocks.margins.n if table.gaussian else table.n


def with_own_scratch(table: Table) -> Table:
    """The same data, for another thread that screens pairs."""
    return table._replace(**{name: np.zeros_like(getattr(table, name)) for name in ("masks", "cells", "counts")})


@kernel
def refresh(table: Table, variables: np.ndarray) -> None:
    """Bring the packed bits of `variables` up to date with their codes."""
    for v in variables:
        for row in range(table.first[v], table.first[v] + table.levels[v]):
            for w in range(table.bits.shape[1]):
                table.bits[row, w] = 0
        for i in range(table.n):
            table.bits[table.first[v] + table.codes[v, i], i >> 6] |= 1 << (i & 63)


@inline
def shared_bits(x: np.ndarray, y: np.ndarray) -> int:
    total = 0
    for w in range(len(y)):
        total += popcount(x[w] & y[w])
    return total


@inline
def count_logs(table: Table, members: np.ndarray, k: int) -> float:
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
