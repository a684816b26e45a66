"""The score f of a set of variables, behind a cache of fixed size.

    f(C) = min over pairs a, b in C of  f(C-a) + f(C-b) - f(C-a-b) + log BF(a, b | C-a-b)

and 0 for fewer than two. Under the regression score each pair's own log prior is added to its log BF, and so counts
once for every edge of a graph. A set is known by the sum of its members' random keys. Its score depends on nothing but
the set, so what the cache happens to hold never changes a chain.
"""

import math
from typing import NamedTuple

import numpy as np

from bfviz.engine.jit import helper, inline, popcount
from bfviz.engine.rng import scramble
from bfviz.engine.scores.bayes import LOCAL, log_bf
from bfviz.engine.scores.blocks import log_determinant, pair_term, width, wilks_test
from bfviz.engine.scores.table import WIDTH, Table, count_logs, sample_size

WAYS = 4


class Score(NamedTuple):
    table: Table
    prior: int
    spread: float  # n times the prior's scale
    keys: np.ndarray  # (p,) A variable gets a new key when its values change, which retires its cached sets.
    tags: np.ndarray  # (buckets, 2 * WAYS) int64: WAYS keys, newest first, and in the same cache line...
    values: np.ndarray  # ...their scores: the same memory as float64. NaN once the prior has changed.
    statistics: np.ndarray  # (buckets, WAYS): each set's `count_logs` or `log_determinant`, which no prior changes
    sets: np.ndarray  # scratch: (2, WIDTH), the set in order and a subset of it
    subsets: np.ndarray  # scratch: (2 ** WIDTH, 2), statistic and score by bit mask


def make_score(table: Table, prior: int, scale: float, slots: int) -> Score:
    """With room for `slots` sets, a power of two."""
    buckets = slots // WAYS
    memory = np.zeros((buckets + 1) * 2 * WAYS, np.int64)
    tags = memory[-memory.ctypes.data % 64 // 8 :][: buckets * 2 * WAYS].reshape(buckets, -1)
    keys = np.random.default_rng(0).integers(-(2**63), 2**63, len(table.levels))
    scratch = np.zeros((2, WIDTH), np.int64), np.zeros((2**WIDTH, 2))
    spread = float(sample_size(table) * scale)
    return Score(table, prior, spread, keys, tags, tags.view(float), np.zeros((buckets, WAYS)), *scratch)


def with_prior(score: Score, prior: int, scale: float) -> Score:
    """The same cache under another prior. `score` itself must not be used again."""
    spread = float(sample_size(score.table) * scale)
    if (prior, spread) != (score.prior, score.spread):
        score.values[:, WAYS:] = np.nan
    return score._replace(prior=prior, spread=spread)


@inline
def find(tags: np.ndarray, key: int) -> tuple[int, int]:
    """The key's bucket, and its place there or -1."""
    bucket = (key >> 8) & (len(tags) - 1)
    way = -1
    for w in range(WAYS):
        way = w if tags[bucket, w] == key else way
    return bucket, way


@inline
def keep(score: Score, key: int, statistic: float, value: float) -> None:
    bucket, way = find(score.tags, key)
    if way < 0:
        way = 0
        for w in range(WAYS - 1, 0, -1):
            score.tags[bucket, w] = score.tags[bucket, w - 1]
            score.tags[bucket, WAYS + w] = score.tags[bucket, WAYS + w - 1]
            score.statistics[bucket, w] = score.statistics[bucket, w - 1]
    score.tags[bucket, way] = key
    score.values[bucket, WAYS + way] = value
    score.statistics[bucket, way] = statistic


@inline
def set_score(score: Score, members: np.ndarray, k: int) -> float:
    """f of the first `k` members, in any order."""
    if k < 2:
        return 0.0
    key = 0
    for j in range(k):
        key += score.keys[members[j]]
    bucket, way = find(score.tags, key)
    value = score.values[bucket, WAYS + way]
    if way < 0 or math.isnan(value):
        return work_out(score, members, k, False)
    return value


@inline
def edge_gain(score: Score, shared: np.ndarray, k: int, a: int, b: int) -> float:
    """The change in a graph's score from joining a and b, whose `k` common neighbours start `shared`."""
    gain = 0.0
    for term in range(4 if k > 1 else 1 + 2 * k):  # S+a+b, S+a, S+b, S
        shared[k], shared[k + 1] = (b if term == 2 else a), b
        value = set_score(score, shared, k + (2, 1, 1, 0)[term])
        gain += -value if 0 < term < 3 else value
    return gain


@helper
def work_out(score: Score, members: np.ndarray, k: int, every_subset: bool) -> float:
    """f from its subsets, smallest first. Leaves the sorted set in `sets[0]`, and what it used in `subsets`."""
    table, ordered, subset, subsets = score.table, score.sets[0], score.sets[1], score.subsets
    for j in range(k):
        place = 0
        for i in range(k):
            place += members[i] < members[j]
        ordered[place] = members[j]
    # Under the local prior every order of adding edges gives the same sum: one test against full independence.
    additive = score.prior == LOCAL and not table.gaussian
    full = (1 << k) - 1
    subsets[0, 0], subsets[0, 1] = table.xlogx[table.n], 0.0
    mask = 0
    while mask < full:
        mask = min(max(2 * mask, 1), full) if additive and not every_subset else mask + 1
        size = key = 0
        for j in range(k):
            subset[size] = ordered[j]
            size += mask >> j & 1
            key += score.keys[ordered[j]] * (mask >> j & 1)
        bucket, way = find(score.tags, key)
        value = score.values[bucket, WAYS + way]
        if way >= 0:
            subsets[mask, 0] = score.statistics[bucket, way]
        elif table.gaussian:
            subsets[mask, 0] = log_determinant(table.blocks, subset, size)
        else:
            subsets[mask, 0] = count_logs(table, subset, size)
        if way < 0 or math.isnan(value):
            value = 0.0 if size < 2 else _additive(score, mask) if additive else _least(score, mask)
            keep(score, key, subsets[mask, 0], value)
        subsets[mask, 1] = value
    return subsets[full, 1]


@inline
def _additive(score: Score, mask: int) -> float:
    z, d = independence_test(score, mask)
    return log_bf(LOCAL, score.spread, z, d)


@inline
def _least(score: Score, mask: int) -> float:
    f = score.subsets[:, 1]
    least = math.inf
    for i in range(WIDTH):
        for j in range(i * (mask >> i & 1)):
            if mask >> j & 1:
                z, d = pair_test(score, mask, i, j)
                a, b = 1 << i, 1 << j
                evidence = log_bf(score.prior, score.spread, z, d)
                evidence += pair_term(score.table.blocks, score.sets[0, i], score.sets[0, j])
                least = min(least, f[mask - a] + f[mask - b] - f[mask - a - b] + evidence)
    return least


@inline
def independence_test(score: Score, mask: int) -> tuple[float, float]:
    """Z and d against mutual independence, for a categorical subset of the set last worked out."""
    h = score.subsets[:, 0]
    half, cells, free = h[mask] - h[0], 1.0, 1.0
    for j in range(WIDTH):
        if mask >> j & 1:
            levels = score.table.levels[score.sets[0, j]]
            half += h[0] - h[1 << j]
            cells *= levels
            free += levels - 1
    return max(2 * half, 0.0), cells - free


@inline
def pair_test(score: Score, mask: int, i: int, j: int) -> tuple[float, float]:
    """Z and d for places i and j given the rest of `mask`, in the set last worked out."""
    h, a, b = score.subsets[:, 0], 1 << i, 1 << j
    information = h[mask] + h[mask - a - b] - h[mask - a] - h[mask - b]
    if score.table.gaussian:
        blocks, members, columns = score.table.blocks, score.sets[0], 0
        for m in range(WIDTH):
            if mask >> m & 1:
                columns += width(blocks, members[m])
        one, other = width(blocks, members[i]), width(blocks, members[j])
        return wilks_test(blocks, information, one, other, columns, popcount(mask)), float(one * other)
    d = 1.0
    for m in range(WIDTH):
        if mask >> m & 1:
            d *= score.table.levels[score.sets[0, m]] - (m == i) - (m == j)
    return max(2 * information, 0.0), d


@inline
def edge_test(score: Score, members: np.ndarray, k: int) -> tuple[float, float]:
    """Z and d for the last two of `k` members, given the others."""
    work_out(score, members, k, True)
    i = j = 0
    for m in range(k):
        i += members[m] < members[k - 2]
        j += members[m] < members[k - 1]
    return pair_test(score, (1 << k) - 1, i, j)


@inline
def edge_key(score: Score, members: np.ndarray, k: int, topic: int) -> int:
    """A key under which to cache one more fact, numbered `topic`, about the same test."""
    key = scramble(score.keys[members[k - 2]] + score.keys[members[k - 1]] + topic)
    for j in range(k - 2):
        key += score.keys[members[j]]
    return key
