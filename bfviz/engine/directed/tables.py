"""A family's score on tables, in which each stratum of the parents' levels is charged for its own rows alone.

In each stratum the child's shares have a Dirichlet prior around its overall shares. With many rows this is the local
Bayes factor of the stratum's G squared, and it holds where G squared does not: in strata of a few rows, and where some
levels never occur.

A weak parent beside strong ones would have every stratum pay again for what the strong ones say. So the score also
allows that it only shifts the shares that the others give, and likewise the next weakest, and so on.

A child that nearly follows from its parents would pay in every stratum to learn how often it slips. So the score also
allows a rule: most strata have one usual level, and all slip from it at the same rate.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from bfviz.engine.directed.rows import merged
from bfviz.engine.directed.strata import (
    CODES,
    COUNTS,
    POOLED_CODES,
    POOLED_COUNTS,
    POOLS,
    Columns,
    count_strata,
    make_columns,
    pool_strata,
    with_room,
)
from bfviz.engine.jit import helper, inline

# The prior is worth 1 / scale rows, times one of these. Some families are nearly deterministic and others weak.
ROW_MULTIPLES = np.array([1 / 9, 1 / 3, 1, 3, 9])
MULTIPLES = len(ROW_MULTIPLES)
SHIFT_MULTIPLE = 16.0  # The prior around the shares that other parents give is worth this many times as much.
SHIFT_COST = 2.0  # in the log prior, for each parent that only shifts them
SHIFT_DEVIATIONS = 2.0  # Shifts are considered if each parent's G squared is this far above its mean under chance.
SHIFT_ROWS = 10.0  # Strata must also have this many rows on average. In thinner ones chance alone passes that test.
RULED = 0.7  # Under a rule, this share of the strata keep to it, and the others have shares of their own.
SLIPS = (0.005, 0.02, 0.06)  # the rates at which rows may slip from a rule
RULE_COST = 2.0  # in the log prior, for a rule and its rate
RULE_LEAVES = 0.6  # A rule is considered if the parents leave under this share of the child's entropy.
FEW_ROWS = 16  # Up to this many, multiplying is quicker than the gamma function.
_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


class Tables(NamedTuple):
    """The data and the prior, as kernels read them."""

    columns: Columns
    shares: np.ndarray  # (all levels,) of the samples
    xlogx: np.ndarray  # (n + 1,)
    prior_counts: np.ndarray  # (all levels + 1, multiples); the last row is a whole stratum's
    log_gammas: np.ndarray  # of the prior counts
    log_risings: np.ndarray  # (all levels + 1, small counts, multiples): log Gamma(prior count + count), less that
    sums: np.ndarray  # scratch: (multiples,) log Bayes factors
    pools: np.ndarray  # scratch: (n, 5), with the columns named below
    ruled: float  # the share of strata that keep to a rule, or 0 if rules are not considered
    shift_rows: float  # the fewest rows to a stratum at which shifts are considered


ROWS, LEVELS, STRATA, SQUARES = range(4)  # a pool's rows, its levels that occur, its strata, and their squared sizes
UNRULED = 4  # a stratum's log probability at the middle multiple


def make_tables(codes: np.ndarray, levels: np.ndarray, ruled: float = RULED, shift_rows: float = SHIFT_ROWS) -> Tables:
    """For (p, n) codes. Before scoring, make the result `ready`."""
    columns, counts, none = make_columns(codes, levels), np.arange(codes.shape[1] + 1.0), np.zeros((0, 0))
    shares = np.bitwise_count(columns.bits.view(np.uint64)).sum(axis=1) / codes.shape[1]
    xlogx = counts * np.log(counts.clip(1))
    return Tables(columns, shares, xlogx, none, none, none[None], none.ravel(), none, ruled, shift_rows)


def ready(tables: Tables, scale: float, most_parents: int) -> Tables:
    """The same data under the local prior with this scale, and with scratch space for one thread."""
    prior_counts = np.outer(np.r_[tables.shares.clip(1e-300), 1], ROW_MULTIPLES / scale)
    factors = prior_counts[:, None] + np.arange(-1.0, np.clip(2**16 // len(prior_counts), 8, 64))[:, None]
    factors[:, 0] = 1
    return tables._replace(
        columns=with_room(tables.columns, most_parents),
        prior_counts=prior_counts,
        log_gammas=gammaln(prior_counts),
        log_risings=np.cumsum(np.log(factors), axis=1),
        sums=np.zeros(MULTIPLES),
        pools=np.zeros((len(tables.xlogx), 5)),
    )


@inline
def _log_rising(start: float, count: int) -> float:
    return math.lgamma(start + count) - math.lgamma(start)


@inline
def _add_log_rising(tables: Tables, row: int, count: int, sign: float) -> None:
    """Add log Gamma(a + count) - log Gamma(a) for each prior count a. Large counts take Stirling's series."""
    if count < tables.log_risings.shape[1]:
        for m in range(MULTIPLES):
            tables.sums[m] += sign * tables.log_risings[row, count, m]
        return
    for m in range(MULTIPLES):
        x = tables.prior_counts[row, m] + count
        series = (x - 0.5) * math.log(x) - x + _LOG_ROOT_TWO_PI + 1 / (12 * x)
        tables.sums[m] += sign * (series - tables.log_gammas[row, m])


@helper
def _log_mean(sums: np.ndarray) -> float:
    """The log of the mean Bayes factor over the multiples. It leaves `sums` at zero, for their next use."""
    best, total = sums[0], 0.0
    for value in sums:
        best = value if value > best else best
    for m in range(MULTIPLES):
        total += math.exp(sums[m] - best)
        sums[m] = 0.0
    return best + math.log(total / MULTIPLES)


@inline
def _log_design_effect(mean_size: float, prior_rows: float) -> float:
    """The shares that strata are centred on come from these same rows, so both hypotheses are conditioned on them.

    The alternative spreads each more widely than the null does, by this factor, since its rows come in strata.
    """
    return math.log((mean_size + prior_rows) / (1 + prior_rows))


@helper
def _around_overall_shares(tables: Tables, strata: int, start: int, levels: int) -> tuple[float, float]:
    """The log Bayes factor of the strata against none, and half their G squared. The child's levels are at `start`."""
    n, counts = len(tables.xlogx) - 1, tables.columns.room[COUNTS]
    fit = squares = null = 0.0
    for j in range(strata):
        rows, before = 0, tables.sums[MULTIPLES // 2]
        for level in range(levels):
            count = counts[j * levels + level]
            if count:
                _add_log_rising(tables, start + level, count, 1.0)
                rows, fit = rows + count, fit + tables.xlogx[count]
        _add_log_rising(tables, len(tables.shares), rows, -1.0)
        fit, squares = fit - tables.xlogx[rows], squares + rows * rows
        tables.pools[j, ROWS], tables.pools[j, UNRULED] = rows, tables.sums[MULTIPLES // 2] - before
    for level in range(start, start + levels):
        null += n * tables.shares[level] * math.log(tables.shares[level] + 1e-300)
    for m in range(MULTIPLES):
        tables.sums[m] += (levels - 1) / 2 * _log_design_effect(squares / n, tables.prior_counts[-1, m])
    best = _log_mean(tables.sums)
    if tables.ruled and fit > RULE_LEAVES * null:
        by_rule = _by_rule(tables, strata, start, levels) - RULE_COST
        by_rule += (levels - 1) / 2 * _log_design_effect(squares / n, tables.prior_counts[-1, 1])
        best = by_rule if by_rule > best else best
    return best - null, fit - null


@helper
def _by_rule(tables: Tables, strata: int, start: int, levels: int) -> float:
    """The log probability of the counts under a rule, at the best rate. Usual levels follow the overall shares."""
    counts, best = tables.columns.room[COUNTS], -math.inf
    for slip in SLIPS:
        kept, slipped, total, ratio = math.log1p(-slip), math.log(slip / (levels - 1)), 0.0, 1.0
        for j in range(strata):
            rows, unruled, odds = tables.pools[j, ROWS], tables.pools[j, UNRULED], 0.0
            for level in range(levels):
                count = counts[j * levels + level]
                log_odds = count * kept + (rows - count) * slipped - unruled
                if log_odds > -30:
                    odds += tables.shares[start + level] * math.exp(min(log_odds, 500.0))
            total, ratio = total + unruled, ratio * (1 - tables.ruled + tables.ruled * odds)
            if not 1e-50 < ratio < 1e50:
                total, ratio = total + math.log(ratio), 1.0
        total += math.log(ratio)
        best = total if total > best else best
    return best


@helper
def _test_within_pools(tables: Tables, strata: int, pools: int, levels: int) -> tuple[float, float]:
    """G squared of the strata against their pools, and its degrees of freedom. It fills in `tables.pools`."""
    room, about, xlogx = tables.columns.room, tables.pools, tables.xlogx
    fit = freedom = 0.0
    for pool in range(pools):
        rows = found = 0
        for cell in range(pool * levels, (pool + 1) * levels):
            count = room[POOLED_COUNTS, cell]
            rows, found, fit = rows + count, found + (count > 0), fit - xlogx[count]
        about[pool, ROWS], about[pool, LEVELS], about[pool, STRATA], about[pool, SQUARES] = rows, found, 0, 0
        fit, freedom = fit + xlogx[rows], freedom - (found - 1)
    for j in range(strata):
        rows, pool = 0, room[POOLS, j]
        for cell in range(j * levels, (j + 1) * levels):
            rows, fit = rows + room[COUNTS, cell], fit + xlogx[room[COUNTS, cell]]
        about[pool, STRATA] += 1
        about[pool, SQUARES] += rows * rows
        fit, freedom = fit - xlogx[rows], freedom + about[pool, LEVELS] - 1
    return 2 * fit, freedom


@helper
def _around_pooled_shares(tables: Tables, strata: int, pools: int, levels: int) -> float:
    """The log Bayes factor of the strata against their pools, after `_test_within_pools`."""
    room, about = tables.columns.room, tables.pools
    for m in range(MULTIPLES):
        prior_rows, total, ratio = SHIFT_MULTIPLE * tables.prior_counts[-1, m], 0.0, 1.0
        for pool in range(pools):
            if about[pool, LEVELS] > 1 and about[pool, STRATA] > 1:  # Any other pool can show nothing.
                mean_size = about[pool, SQUARES] / about[pool, ROWS]
                total += (about[pool, LEVELS] - 1) / 2 * _log_design_effect(mean_size, prior_rows)
        for j in range(strata):
            pool, rows = room[POOLS, j], 0
            if about[pool, LEVELS] == 1 or about[pool, STRATA] == 1:
                continue
            for level in range(levels):
                count = room[COUNTS, j * levels + level]
                if count == 0:
                    continue
                rarity = about[pool, ROWS] / room[POOLED_COUNTS, pool * levels + level]
                if count <= FEW_ROWS:  # Each row's chance given those before it, over its chance in the pool
                    for i in range(count):
                        ratio *= (prior_rows + i * rarity) / (prior_rows + rows + i)
                else:
                    total += _log_rising(prior_rows / rarity, count) + count * math.log(rarity)
                    total -= _log_rising(prior_rows + rows, count)
                rows += count
                if not 1e-100 < ratio < 1e100:
                    total, ratio = total + math.log(ratio), 1.0
        tables.sums[m] = total + math.log(ratio)
    return _log_mean(tables.sums)


@merged
def _pool_over_weakest(tables: Tables, strata: int, levels: int, parents: np.ndarray, gone: int) -> tuple[int, int]:
    """Pool the strata over the parent that adds least to the others, among those without a bit in `gone`.

    Returns its place and the number of pools. The place is -1 if any parent adds no more than chance might.
    """
    weakest, least, pools = -1, math.inf, 0
    for turn in range(len(parents) + 1):
        place = turn if turn < len(parents) else weakest
        if not gone >> place & 1:
            pools = pool_strata(tables.columns, strata, levels, parents, place)
            z, freedom = _test_within_pools(tables, strata, pools, levels)
            if z - freedom <= SHIFT_DEVIATIONS * math.sqrt(2 * freedom) + 1e-6:
                return -1, 0
            if z - freedom < least - 1e-6:
                weakest, least = place, z - freedom
    return weakest, pools


@helper
def table_statistics(tables: Tables, child: int, parents: np.ndarray) -> tuple[float, float, float]:
    """The local log Bayes factor of one or more parents against none, G squared, and its degrees of freedom."""
    first, room = tables.columns.first, tables.columns.room
    levels, strata = first[child + 1] - first[child], count_strata(tables.columns, child, parents)
    score, z, freedom, shifts, gone = -math.inf, 0.0, (levels - 1.0) * (strata - 1), 0.0, 0
    for left in range(len(parents) if strata else 0, 0, -1):
        log_bf, fit = _around_overall_shares(tables, strata, first[child], levels)
        if left == len(parents):
            z = 2 * fit
        if log_bf + shifts > score:
            score = log_bf + shifts
        if left == 1 or strata * tables.shift_rows > len(tables.xlogx) - 1:
            break
        weakest, pools = _pool_over_weakest(tables, strata, levels, parents, gone)
        if weakest < 0:
            break
        shifts += _around_pooled_shares(tables, strata, pools, levels) - SHIFT_COST
        gone, strata = gone | 1 << weakest, pools
        for cell in range(pools * levels):
            room[COUNTS, cell] = room[POOLED_COUNTS, cell]
        for pool in range(pools):
            room[CODES, pool] = room[POOLED_CODES, pool]
    return score, z, freedom
