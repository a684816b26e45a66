"""Counting a child's levels in each stratum, which is a combination of its parents' levels that occurs."""

from typing import NamedTuple

import numpy as np

from bfviz.engine.directed.rows import merged
from bfviz.engine.jit import helper, popcount
from bfviz.engine.scores.table import pack

MOST_CELLS = 2**22  # in a family's full table
# The rows of `room`. A stratum's code has a digit for each parent, and its counts stand together.
COUNTS, CODES = 0, 1
POOLED_COUNTS, POOLED_CODES = 2, 3  # of the strata that are left when one parent is ignored
POOLS = 4  # the pooled stratum that each stratum falls in
NUMBERS = 5  # by code, one more than a stratum's number. It is all zero between uses.
SCRATCH = 6


class Columns(NamedTuple):
    """A table with no missing cells. Variable v's levels are the rows of `bits` from `first[v]` on."""

    codes: np.ndarray  # (p, n) int8
    first: np.ndarray  # (p + 1,)
    bits: np.ndarray  # (all levels, words): the samples that have each level
    room: np.ndarray  # int32 scratch, with the rows named above
    masks: np.ndarray  # int64 scratch: (parents + 1, words)


def make_columns(codes: np.ndarray, levels: np.ndarray) -> Columns:
    """For (p, n) codes. The result needs `with_room` before it can count."""
    bits = np.vstack([pack(row == np.arange(count)[:, None]) for row, count in zip(codes, levels, strict=True)])
    room, masks = np.zeros((0, 0), np.int32), np.zeros((0, 0), np.int64)
    return Columns(np.array(codes, np.int8, order="C"), np.r_[0, np.cumsum(levels)], bits, room, masks)


def with_room(columns: Columns, most_parents: int) -> Columns:
    """The same data with scratch space of its own, for one thread."""
    most_levels = int(np.diff(columns.first).max())
    length = max(min(most_levels ** (most_parents + 1), MOST_CELLS), columns.codes.shape[1], most_parents + 1)
    masks = np.zeros((most_parents + 1, columns.bits.shape[1]), np.int64)
    return columns._replace(room=np.zeros((SCRATCH + 1, length), np.int32), masks=masks)


@merged
def count_strata(columns: Columns, child: int, parents: np.ndarray) -> int:
    """Fill in COUNTS and CODES. Returns how many strata there are, or 0 if the full table is too large."""
    cells = float(columns.first[child + 1] - columns.first[child])
    for u in parents:
        cells *= columns.first[u + 1] - columns.first[u]
    if cells > MOST_CELLS:
        return 0
    if cells * (columns.bits.shape[1] + 32) <= 16 * columns.codes.shape[1]:
        return _count_by_bits(columns, child, parents)
    return _count_by_rows(columns, child, parents)


@helper
def _count_by_bits(columns: Columns, child: int, parents: np.ndarray) -> int:
    """Walk the tree of strata, intersecting 64 samples at a time and skipping empty branches."""
    bits, first, masks, room = columns.bits, columns.first, columns.masks, columns.room
    next_row = room[SCRATCH]
    strata = filled = depth = 0
    next_row[0] = first[parents[0]]
    while depth >= 0:
        if next_row[depth] == first[parents[depth] + 1]:
            depth -= 1
            continue
        own, mask = bits[next_row[depth]], masks[depth]
        above = masks[depth - 1] if depth else own
        next_row[depth] += 1
        rows = 0
        for w in range(len(own)):
            mask[w] = word = above[w] & own[w]
            rows += popcount(word)
        if rows and depth < len(parents) - 1:
            depth += 1
            next_row[depth] = first[parents[depth]]
        elif rows:
            for level in range(first[child], first[child + 1] - 1):
                own, inside = bits[level], 0
                for w in range(len(own)):
                    inside += popcount(mask[w] & own[w])
                room[COUNTS, filled] = inside
                filled, rows = filled + 1, rows - inside
            code = 0
            for j in range(len(parents)):
                code = code * (first[parents[j] + 1] - first[parents[j]]) + next_row[j] - 1 - first[parents[j]]
            room[COUNTS, filled], room[CODES, strata] = rows, code
            filled, strata = filled + 1, strata + 1
    return strata


@helper
def _count_by_rows(columns: Columns, child: int, parents: np.ndarray) -> int:
    """Number the strata as they turn up, so that the cost does not grow with the empty ones."""
    room, n = columns.room, columns.codes.shape[1]
    counts, of_rows, numbers = room[COUNTS], room[SCRATCH], room[NUMBERS]
    for i in range(n):
        of_rows[i] = 0
    for u in parents:
        codes, levels = columns.codes[u], np.int32(columns.first[u + 1] - columns.first[u])
        for i in range(n):
            of_rows[i] = of_rows[i] * levels + codes[i]
    codes, levels = columns.codes[child], columns.first[child + 1] - columns.first[child]
    strata = 0
    for i in range(n):
        code = np.uint32(of_rows[i])  # An unsigned index needs no test of its sign.
        if numbers[code] == 0:
            for cell in range(strata * levels, (strata + 1) * levels):
                counts[cell] = 0
            numbers[code], room[CODES, strata] = strata + 1, code
            strata += 1
        counts[np.uint64((numbers[code] - 1) * levels + codes[i])] += 1
    for j in range(strata):
        numbers[room[CODES, j]] = 0
    return strata


@helper
def pool_strata(columns: Columns, strata: int, levels: int, parents: np.ndarray, ignored: int) -> int:
    """Pool the strata that differ only in the parent at this place. Returns how many are left."""
    room, first = columns.room, columns.first
    stride = 1
    for u in parents[ignored + 1 :]:
        stride *= first[u + 1] - first[u]
    span = stride * (first[parents[ignored] + 1] - first[parents[ignored]])
    pools = 0
    for j in range(strata):
        code = np.uint32(room[CODES, j])
        pooled = room[CODES, j] - np.int64(code % np.uint32(span)) + np.int64(code % np.uint32(stride))
        if room[NUMBERS, pooled] == 0:
            for cell in range(pools * levels, (pools + 1) * levels):
                room[POOLED_COUNTS, cell] = 0
            room[NUMBERS, pooled], room[POOLED_CODES, pools] = pools + 1, pooled
            pools += 1
        room[POOLS, j] = pool = room[NUMBERS, pooled] - 1
        for level in range(levels):
            room[POOLED_COUNTS, pool * levels + level] += room[COUNTS, j * levels + level]
    for pool in range(pools):
        room[NUMBERS, room[POOLED_CODES, pool]] = 0
    return pools
