"""A family's score on tables, in which each combination of the parents' levels is charged for its own rows alone.

Such a combination is a stratum. In each, the child's shares have a Dirichlet prior around its overall shares. With many
rows this is the local Bayes factor of the stratum's G squared, and it stays exact where G squared does not: in strata
of a few rows, and where some levels never occur.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from bfviz.engine.jit import helper, inline, popcount
from bfviz.engine.scores.table import pack

# The prior is worth 1 / scale rows, times one of these. Some families are nearly deterministic and others weak.
ROW_MULTIPLES = np.array([1 / 9, 1 / 3, 1, 3, 9])
MULTIPLES = len(ROW_MULTIPLES)
MOST_CELLS = 2**22  # in a family's full table
_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


class Tables(NamedTuple):
    """A table with no missing cells, as kernels read it. Variable v's levels are the rows from `first[v]` on."""

    codes: np.ndarray  # (p, n) int8
    first: np.ndarray  # (p + 1,)
    bits: np.ndarray  # (all levels, words): the samples that have each level
    shares: np.ndarray  # (all levels,) of the samples
    xlogx: np.ndarray  # (n + 1,)
    prior_counts: np.ndarray  # (all levels + 1, multiples); the last row is a whole stratum's
    log_gammas: np.ndarray  # of the prior counts
    log_risings: np.ndarray  # (all levels + 1, small counts, multiples): log Gamma(prior count + count), less that
    room: np.ndarray  # int32 scratch, (4, any): see the names below
    masks: np.ndarray  # int64 scratch: (parents + 1, words)
    sums: np.ndarray  # scratch: (multiples,)


COUNTS, STRATA, NUMBERS, SEEN = range(4)  # The rows of `room`. NUMBERS is all zero between uses.


def make_tables(codes: np.ndarray, levels: np.ndarray) -> Tables:
    """For (p, n) codes. Before scoring, make the result `ready`."""
    n = codes.shape[1]
    bits = np.vstack([pack(row == np.arange(count)[:, None]) for row, count in zip(codes, levels, strict=True)])
    counts = np.arange(n + 1.0)
    return Tables(
        codes=np.array(codes, np.int8, order="C"),
        first=np.r_[0, np.cumsum(levels)],
        bits=bits,
        shares=np.bitwise_count(bits.view(np.uint64)).sum(axis=1) / n,
        xlogx=counts * np.log(np.maximum(counts, 1)),
        prior_counts=np.zeros((0, 0)),
        log_gammas=np.zeros((0, 0)),
        log_risings=np.zeros((0, 0, 0)),
        room=np.zeros((0, 0), np.int32),
        masks=np.zeros((0, 0), np.int64),
        sums=np.zeros(0),
    )


def ready(tables: Tables, scale: float, most_parents: int) -> Tables:
    """The same data under the local prior with this scale, and with scratch space for one thread."""
    prior_counts = np.outer(np.r_[tables.shares.clip(1e-300), 1], ROW_MULTIPLES / scale)
    steps = prior_counts[:, None] + np.arange(-1.0, np.clip(2**16 // len(prior_counts), 8, 64))[:, None]
    steps[:, 0] = 1
    n, most_levels = tables.codes.shape[1], int(np.diff(tables.first).max())
    length = max(min(most_levels ** (most_parents + 1), MOST_CELLS), n)
    return tables._replace(
        prior_counts=prior_counts,
        log_gammas=gammaln(prior_counts),
        log_risings=np.cumsum(np.log(steps), axis=1),
        room=np.zeros((4, length), np.int32),
        masks=np.zeros((most_parents + 1, tables.bits.shape[1]), np.int64),
        sums=np.zeros(MULTIPLES),
    )


@helper
def _count_by_bits(tables: Tables, child: int, parents: np.ndarray) -> int:
    """Walk the tree of strata, intersecting 64 samples at a time and skipping empty branches."""
    bits, first, masks = tables.bits, tables.first, tables.masks
    counts, next_row = tables.room[COUNTS], tables.room[SEEN]
    filled = depth = 0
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
                counts[filled] = inside
                filled, rows = filled + 1, rows - inside
            counts[filled] = rows
            filled += 1
    return filled


@helper
def _count_by_rows(tables: Tables, child: int, parents: np.ndarray) -> int:
    """Number the strata as they turn up, so that the cost does not grow with the empty ones."""
    room, n = tables.room, tables.codes.shape[1]
    counts, strata, numbers, seen = room[COUNTS], room[STRATA], room[NUMBERS], room[SEEN]
    for i in range(n):
        strata[i] = 0
    for u in parents:
        codes, levels = tables.codes[u], np.int32(tables.first[u + 1] - tables.first[u])
        for i in range(n):
            strata[i] = strata[i] * levels + codes[i]
    codes, levels = tables.codes[child], tables.first[child + 1] - tables.first[child]
    found = 0
    for i in range(n):
        stratum = np.uint32(strata[i])  # An unsigned index needs no test of its sign.
        if numbers[stratum] == 0:
            for cell in range(found * levels, (found + 1) * levels):
                counts[cell] = 0
            numbers[stratum], seen[found] = found * levels + 1, stratum
            found += 1
        counts[np.uint64(numbers[stratum] - 1 + codes[i])] += 1
    for j in range(found):
        numbers[seen[j]] = 0
    return found * levels


@inline
def _add_log_rising(tables: Tables, row: int, count: int, sign: float) -> None:
    """Add log Gamma(a + count) - log Gamma(a) for each prior count a. Large counts take Stirling's series."""
    if count < tables.log_risings.shape[1]:
        for m in range(MULTIPLES):
            tables.sums[m] += sign * tables.log_risings[row, count, m]
        return
    for m in range(MULTIPLES):
        x = tables.prior_counts[row, m] + count
        inverse = 1 / x
        series = (x - 0.5) * math.log(x) - x + _LOG_ROOT_TWO_PI + inverse * (1 / 12 - inverse * inverse / 360)
        tables.sums[m] += sign * (series - tables.log_gammas[row, m])


@helper
def table_statistics(tables: Tables, child: int, parents: np.ndarray) -> tuple[float, float, float]:
    """The local log Bayes factor of one or more parents against none, G squared, and its degrees of freedom."""
    n, first, sums = tables.codes.shape[1], tables.first, tables.sums
    levels = first[child + 1] - first[child]
    cells = float(levels)
    for u in parents:
        cells *= first[u + 1] - first[u]
    if cells > MOST_CELLS:
        return -math.inf, 0.0, 0.0
    if cells * (tables.bits.shape[1] + 32) <= 16 * n:
        filled = _count_by_bits(tables, child, parents)
    else:
        filled = _count_by_rows(tables, child, parents)

    for m in range(MULTIPLES):
        sums[m] = 0.0
    fit = squares = null = 0.0
    for start in range(0, filled, levels):
        rows = 0
        for level in range(levels):
            count = tables.room[COUNTS, start + level]
            if count:
                _add_log_rising(tables, first[child] + level, count, 1.0)
                rows, fit = rows + count, fit + tables.xlogx[count]
        _add_log_rising(tables, len(tables.shares), rows, -1.0)
        fit, squares = fit - tables.xlogx[rows], squares + rows * rows
    for share in tables.shares[first[child] : first[child + 1]]:
        null += n * share * math.log(max(share, 1e-300))

    # The overall shares come from these same rows, so both hypotheses are conditioned on them. The alternative spreads
    # them more widely than the null does, by the design effect of rows that come in strata.
    best, total = -math.inf, 0.0
    for m in range(MULTIPLES):
        prior_rows = tables.prior_counts[-1, m]
        sums[m] += (levels - 1) / 2 * math.log((squares / n + prior_rows) / (1 + prior_rows))
        best = max(best, sums[m])
    for m in range(MULTIPLES):
        total += math.exp(sums[m] - best)
    return best + math.log(total / MULTIPLES) - null, 2 * (fit - null), (levels - 1.0) * (filled // levels - 1)
