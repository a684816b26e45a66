"""The score of a family, which is a variable with its parents. A graph's score is the sum over its families.

It is the local log Bayes factor of the parents against none, what a non-local prior makes of each parent's own test,
and each arc's own log prior.
"""

import math
from typing import NamedTuple

import numpy as np

from bfviz.engine.directed import regressions as on_regressions
from bfviz.engine.directed import tables as on_tables
from bfviz.engine.directed.regressions import Regressions, regression_statistics
from bfviz.engine.directed.rows import copy_row, merged, toggle
from bfviz.engine.directed.tables import Tables, table_statistics
from bfviz.engine.jit import helper, inline, kernel, popcount
from bfviz.engine.rng import scramble
from bfviz.engine.scores.bayes import LOCAL, log_bf
from bfviz.engine.scores.regression_margins import pair_log_prior

REQUIRED = 1e9  # the term of an arc that no move may remove
BARRED = -1e30  # The score of a family that is not allowed. It is finite, so that sums and differences stay numbers.
# On tables a non-local prior builds on the local prior at its own scale times this, the ratio of their default scales.
LOCAL_MULTIPLE = (1.0, 2 / 0.348, 2 / 0.133)
ENTRY = np.dtype([("key", "i8"), ("score", "f8")])
TEST = np.dtype([("key", "i8"), ("z", "f8"), ("freedom", "f8")])


class Rules(NamedTuple):
    """What is known about arcs apart from their tests."""

    most_parents: int
    pairs: np.ndarray  # sorted: a * p + b for each pair with a term of its own, both ways round
    terms: np.ndarray  # their log prior odds, REQUIRED or BARRED
    variable_terms: np.ndarray  # (p,) in the log prior of each arc at a variable
    tiers: np.ndarray  # (p,) No arc runs to a lower tier. A variable at -1 is free.
    observed: np.ndarray  # (p, words): a bit for each row that is not missing. With no missing cell, no words.
    least_overlap: int  # Two variables that are observed together on fewer rows are never in one family.


class NonLocal(NamedTuple):
    """MoM or iMoM."""

    prior: int
    spread: float  # n times the prior's scale
    tests: np.ndarray  # a cache of TEST
    others: np.ndarray  # scratch: all the parents but one


class Score(NamedTuple):
    """One of `tables` and `regressions` is None, as `non_local` may be. The code for such a part is not compiled."""

    tables: Tables | None
    regressions: Regressions | None
    non_local: NonLocal | None
    rules: Rules
    cache: np.ndarray  # of ENTRY. A newer family takes the place of an older.


def make_score(data: Tables | Regressions, rules: Rules, prior: int, scale: float, entries: int) -> Score:
    """A score for one thread, with a cache of `entries`, a power of two."""
    tables = regressions = non_local = None
    if isinstance(data, Tables):
        tables = on_tables.ready(data, scale * LOCAL_MULTIPLE[prior], rules.most_parents)
    else:
        regressions = on_regressions.ready(data, scale, rules.most_parents)
    if prior != LOCAL:
        others = np.zeros(rules.most_parents, np.int64)
        non_local = NonLocal(prior, rows_of(data) * scale, np.zeros(entries, TEST), others)
    return Score(tables, regressions, non_local, rules, np.zeros(entries, ENTRY))


def rows_of(data: Tables | Regressions) -> float:
    """The sample size that tests use."""
    return float(data.columns.codes.shape[1] if isinstance(data, Tables) else data.margins.n)


@inline
def child_key(child: int) -> int:
    """A family's key is this plus the `parent_key` of each parent."""
    return scramble(-1 - child)


@inline
def parent_key(parent: int) -> int:
    return scramble(1 + parent)


@inline
def key_of(child: int, parents: np.ndarray) -> int:
    key = child_key(child)
    for u in parents:
        key += parent_key(u)
    return key


@helper
def _pair_term(rules: Rules, a: int, b: int) -> float:
    shared = 0
    for w in range(rules.observed.shape[1]):
        shared += popcount(rules.observed[a, w] & rules.observed[b, w])
    code, low, high = a * len(rules.tiers) + b, 0, len(rules.pairs)
    while low < high:
        middle = (low + high) // 2
        if rules.pairs[middle] < code:
            low = middle + 1
        else:
            high = middle
    term = rules.terms[low] if low < len(rules.pairs) and rules.pairs[low] == code else 0.0
    return BARRED if shared < rules.least_overlap and term != REQUIRED else term


@helper
def work_out(
    tables: Tables | None,
    regressions: Regressions | None,
    non_local: NonLocal | None,
    rules: Rules,
    child: int,
    parents: np.ndarray,
) -> float:
    """A family's score, without looking in the cache. The parents are in order."""
    if len(parents) == 0 or len(parents) > rules.most_parents:
        return BARRED if len(parents) else 0.0
    total = 0.0
    for i in range(len(parents)):
        u = parents[i]
        for j in range(i):  # Parents of one child are neighbours in the graph that is shown.
            if _pair_term(rules, u, parents[j]) == BARRED:
                return BARRED
        term = _pair_term(rules, u, child)
        if regressions is not None:
            term += pair_log_prior(regressions.margins, u, child) if term != REQUIRED else 0.0
        if term < -REQUIRED or rules.tiers[u] > rules.tiers[child] >= 0:
            return BARRED
        total += term + rules.variable_terms[u] + rules.variable_terms[child]
    if tables is not None:
        local, z, freedom = table_statistics(tables, child, parents)
    if regressions is not None:
        local, z, freedom = regression_statistics(regressions, child, parents)
    if local < BARRED:
        return BARRED
    if non_local is not None:
        total += _beyond_local(tables, regressions, non_local, child, parents, z, freedom)
    return total + local


@helper
def _beyond_local(
    tables: Tables | None,
    regressions: Regressions | None,
    non_local: NonLocal,
    child: int,
    parents: np.ndarray,
    z: float,
    freedom: float,
) -> float:
    """The log of the non-local Bayes factor over the local one, summed over each parent's test given the others."""
    key, tests, others = key_of(child, parents), non_local.tests, non_local.others[: len(parents) - 1]
    test = tests[key & len(tests) - 1]
    test.key, test.z, test.freedom = key, z, freedom
    total = 0.0
    for left_out in range(len(parents)):
        other_key = key - parent_key(parents[left_out])
        test = tests[other_key & len(tests) - 1]
        if test.key != other_key:
            for j in range(len(others)):
                others[j] = parents[j + (j >= left_out)]
            test.key, test.z, test.freedom = other_key, 0.0, 0.0
            if tables is not None and len(others):
                _, test.z, test.freedom = table_statistics(tables, child, others)
            if regressions is not None and len(others):
                _, test.z, test.freedom = regression_statistics(regressions, child, others)
        own_z, own_freedom = max(z - test.z, 0.0), max(freedom - test.freedom, 1.0)
        spread, local_spread, most = non_local.spread, non_local.spread, math.inf
        if tables is not None:  # The test has the rows of one stratum of the others, and strong parents gain nothing.
            spread /= 1 + test.freedom / max(tables.columns.first[child + 1] - tables.columns.first[child] - 1, 1)
            local_spread, most = spread * own_freedom, 0.0
        local = log_bf(np.int64(LOCAL), local_spread, own_z, own_freedom)  # type: ignore[arg-type]
        total += min(log_bf(non_local.prior, spread, own_z, own_freedom) - local, most)
    return total


@merged
def fresh_score(score: Score, child: int, row: np.ndarray) -> float:
    """The score of a child with a row of parents."""
    return work_out(score.tables, score.regressions, score.non_local, score.rules, child, row[1 : row[0] + 1])


@merged
def family_score(score: Score, child: int, row: np.ndarray) -> float:
    """As `fresh_score`, from the cache if it is there."""
    key = key_of(child, row[1 : row[0] + 1])
    entry = score.cache[key & len(score.cache) - 1]
    if entry.key != key:
        entry.key, entry.score = key, fresh_score(score, child, row)
    return entry.score


def family_scores(
    score: Score, graph: np.ndarray, toggled: np.ndarray | None = None, own_rows: bool = False
) -> np.ndarray:
    """The scores of a graph's families; or for each of (m, 2) arcs, that of its head's family with it `toggled`.

    An arc from a variable to itself changes nothing. With `own_rows`, `graph` has a row of parents for each arc.
    """
    arcs = np.tile(np.arange(len(graph))[:, None], 2) if toggled is None else toggled
    out, row = np.empty(len(arcs)), np.zeros(graph.shape[1] + 1, np.int64)
    arcs = np.c_[arcs, np.arange(len(arcs)) if own_rows else arcs[:, 1]]
    _fill_scores(score, np.array(graph, np.int64, order="C"), np.array(arcs, np.int64, order="C"), row, out)
    return out


@kernel
def _fill_scores(score: Score, graph: np.ndarray, arcs: np.ndarray, row: np.ndarray, out: np.ndarray) -> None:
    for j in range(len(arcs)):
        tail, head = arcs[j, 0], arcs[j, 1]
        copy_row(graph[arcs[j, 2]], row)
        if tail != head:
            toggle(row, tail)
        out[j] = family_score(score, head, row)
