"""The test statistics behind edges and cliques, for showing."""

import math

import numpy as np

from bfviz.engine.jit import inline, kernel
from bfviz.engine.rng import scramble
from bfviz.engine.scores.bayes import LOCAL
from bfviz.engine.scores.blocks import log_determinant, pair_term, width
from bfviz.engine.scores.cliques import (
    Score,
    edge_key,
    edge_test,
    find,
    independence_test,
    keep,
    make_score,
    pair_test,
    work_out,
)
from bfviz.engine.scores.table import WIDTH, Table, make_table, refresh

_STRATA = 4096


def observed_tests(codes: np.ndarray, levels: np.ndarray, sets: np.ndarray) -> tuple[np.ndarray, ...]:
    """Z, d, the sign and n for the last two of each set given the rest, on the rows that hold the whole set."""
    room = make_table(np.zeros((WIDTH, codes.shape[1]), np.int8), np.full(WIDTH, levels.max()))
    sets, out = np.array(sets, np.int64, order="C"), np.zeros((4, len(sets)))
    score, places = make_score(room, LOCAL, 1.0, 2**10), np.arange(WIDTH)
    _fill_observed(score, codes, levels, sets, places, np.zeros((_STRATA, 3)), out)
    return out[0], out[1], out[2].astype(int), out[3].astype(int)


def edge_tests(score: Score, a: np.ndarray, b: np.ndarray, given: np.ndarray) -> tuple[np.ndarray, ...]:
    """Z, d and the sign of each a with b, given a row of `given` (-1 padded). The sign is 0 where there is no trend."""
    z, d, sign = _describe(score, np.column_stack([given, a, b]), True)
    return z, d, sign.astype(int)


def clique_tests(score: Score, members: np.ndarray) -> tuple[np.ndarray, ...]:
    """Z and d against mutual independence, and the log Bayes factor, for each row of members (-1 padded)."""
    return tuple(_describe(score, members, False))


def _describe(score: Score, sets: np.ndarray, edges: bool) -> np.ndarray:
    out = np.zeros((3, len(sets)))
    _fill(score, np.array(sets, np.int64, order="C"), edges, np.zeros((_STRATA, 3)), out)
    return out


@inline
def _close_up(members: np.ndarray) -> int:
    """Move the members ahead of the padding, and return their number."""
    k = 0
    for v in members:
        members[k] = v
        k += v >= 0
    return k


@kernel
def _fill_observed(
    score: Score,
    codes: np.ndarray,
    levels: np.ndarray,
    sets: np.ndarray,
    places: np.ndarray,
    strata: np.ndarray,
    out: np.ndarray,
) -> None:
    """`score` has room for one set, whose whole rows are copied to its start."""
    room = score.table
    for row in range(len(sets)):
        members, rows = sets[row], 0
        k = _close_up(members)
        for i in range(room.n):
            whole = True
            for j in range(k):
                room.codes[j, rows] = codes[members[j], i]
                whole &= room.codes[j, rows] >= 0
            rows += whole
        for j in range(k):
            room.levels[j], score.keys[j] = levels[members[j]], scramble(row * WIDTH + j + 1)
        own = Score(Table(rows, *room[1:]), *score[1:])
        refresh(own.table, places[:k])
        z, d = edge_test(own, places, k)
        out[0, row], out[1, row], out[3, row] = z if rows > 1 else 0.0, d, rows
        out[2, row] = _sign(own, places, k, z - d + 1, strata) if rows > 1 else 0.0


@kernel
def _fill(score: Score, sets: np.ndarray, edges: bool, strata: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(sets)):
        members = sets[row]
        k = _close_up(members)
        full = (1 << k) - 1
        if edges:
            z, d = edge_test(score, members, k)
            extra = _sign(score, members, k, z - d + 1, strata)
        elif score.table.gaussian:  # one edge at a time, each given the members that come before both ends
            extra, z, d = work_out(score, members, k, True), 0.0, 0.0
            for i in range(k):
                for j in range(i):
                    test = pair_test(score, 1 << i | (2 << j) - 1, i, j)
                    z, d = z + test[0], d + test[1]
                    extra -= pair_term(score.table.blocks, score.sets[0, i], score.sets[0, j])
        else:
            extra = work_out(score, members, k, False)
            z, d = independence_test(score, full)
        out[0, row], out[1, row], out[2, row] = z, d, extra


@inline
def _sign(score: Score, members: np.ndarray, k: int, excess: float, strata: np.ndarray) -> float:
    if score.table.gaussian:
        blocks, columns = score.table.blocks, 0
        for j in range(k):
            columns += width(blocks, members[j])
        log_determinant(blocks, members, k)
        single = width(blocks, members[k - 2]) * width(blocks, members[k - 1]) == 1
        return np.sign(blocks.factor[columns - 1, columns - 2]) if single else 0.0
    key = edge_key(score, members, k, 0)
    bucket, way = find(score.tags, key)
    r = score.statistics[bucket, way] if way >= 0 else _trend(score.table, members, k, strata)
    keep(score, key, r, math.nan)
    linear = -score.table.n * math.log(max(1 - r * r, 1e-12))
    return np.sign(r) if linear > max(0.1 * excess, 1e-9) else 0.0


@inline
def _trend(table: Table, members: np.ndarray, k: int, strata: np.ndarray) -> float:
    """The correlation of the last two members' codes within the strata of the others."""
    xy = xx = yy = 0.0
    used = 0
    for i in range(table.n):
        stratum = 0
        for v in members[: k - 2]:
            stratum = stratum * table.levels[v] + table.codes[v, i]
        stratum &= _STRATA - 1
        used = max(used, stratum + 1)
        x, y = float(table.codes[members[k - 2], i]), float(table.codes[members[k - 1], i])
        xy, xx, yy = xy + x * y, xx + x * x, yy + y * y
        strata[stratum, 0] += 1
        strata[stratum, 1] += x
        strata[stratum, 2] += y
    for s in range(used):
        count, x, y = max(strata[s, 0], 1), strata[s, 1], strata[s, 2]
        xy, xx, yy = xy - x * y / count, xx - x * x / count, yy - y * y / count
        strata[s, 0] = strata[s, 1] = strata[s, 2] = 0
    return xy / math.sqrt(xx * yy) if min(xx, yy) > 1e-9 else 0.0
