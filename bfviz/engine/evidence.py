"""The test statistics behind edges and cliques, for showing."""

import math

import numpy as np

from bfviz.engine.bayes import LOCAL
from bfviz.engine.jit import inline, kernel
from bfviz.engine.score import (
    Score,
    edge_key,
    edge_test,
    find,
    independence_test,
    keep,
    make_score,
    pair_test,
    partial_correlation,
    work_out,
)
from bfviz.engine.table import WIDTH, Table, filled, make_table

_STRATA = 4096


class Evidence:
    """Tests on (p, n) values, whose missing cells are filled in at random first."""

    def __init__(self, values: np.ndarray, levels: np.ndarray) -> None:
        self.score = make_score(make_table(filled(values, 0), levels), LOCAL, 1.0, 2**14)

    def tests(self, a: np.ndarray, b: np.ndarray, given: np.ndarray) -> tuple[np.ndarray, ...]:
        return edge_tests(self.score, a, b, given)


def edge_tests(score: Score, a: np.ndarray, b: np.ndarray, given: np.ndarray) -> tuple[np.ndarray, ...]:
    """Z, d and the sign of each a with b, given a row of `given` (-1 padded). The sign is 0 where there is no trend."""
    z, d, sign = _describe(score, np.column_stack([given, a, b]), True)
    return z, d, sign.astype(int)


def clique_tests(score: Score, members: np.ndarray) -> tuple[np.ndarray, ...]:
    """Z and d against mutual independence, and the score f, for each row of members (-1 padded)."""
    return tuple(_describe(score, members, False))


def _describe(score: Score, sets: np.ndarray, edges: bool) -> np.ndarray:
    if len(sets) and (sets >= 0).sum(axis=1).max() > WIDTH:
        raise ValueError(f"A test takes at most {WIDTH} variables.")
    out = np.zeros((3, len(sets)))
    _fill(score, np.array(sets, np.int64, order="C"), edges, np.zeros((_STRATA, 3)), out)
    return out


@kernel
def _fill(score: Score, sets: np.ndarray, edges: bool, strata: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(sets)):
        members, k = sets[row], 0
        for v in members:
            members[k] = v
            k += v >= 0
        full = (1 << k) - 1
        if edges:
            z, d = edge_test(score, members, k)
            extra = _sign(score, members, k, z - d + 1, strata)
        elif score.table.gaussian:  # one edge at a time, each given the members that come before both ends
            extra, z, d = work_out(score, members, k, True), 0.0, k * (k - 1) / 2
            for i in range(k):
                for j in range(i):
                    z += pair_test(score, 1 << i | (2 << j) - 1, i, j)[0]
        else:
            extra = work_out(score, members, k, False)
            z, d = independence_test(score, full)
        out[0, row], out[1, row], out[2, row] = z, d, extra


@inline
def _sign(score: Score, members: np.ndarray, k: int, excess: float, strata: np.ndarray) -> float:
    if score.table.gaussian:
        i = j = 0
        for m in range(k):
            i, j = (m if score.sets[0, m] == members[k - 2] else i), (m if score.sets[0, m] == members[k - 1] else j)
        return np.sign(partial_correlation(score.subsets, score.matrix, (1 << k) - 1, i, j))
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
