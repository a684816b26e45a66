"""A thorough look at one variable, for parents that a good graph may lack. It changes speed, never the posterior.

Every possible further parent is scored, and so are pairs of the better ones, and stand-ins for each present parent. On
tables there is also a beam search for a group of rows, named by the levels of a few variables, in which the child
stands out. That finds parents which act only together, as in an AND gate, though each alone shows nothing.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order

from bfviz.engine.directed.blocks import MOST_FREE, TRIED, Guide
from bfviz.engine.directed.families import Score, family_scores
from bfviz.engine.directed.rows import arcs_of, rows_from
from bfviz.engine.directed.tables import Tables
from bfviz.engine.directed.target import Target
from bfviz.engine.jit import kernel
from bfviz.engine.ranking import highest
from bfviz.engine.scores.table import pack, shared_bits

BEAM, DEPTH = 16, 5  # groups that are followed, and the most variables that name one
SCORED = 5  # of the groups at each depth
STAND_INS = 24  # that are tried in place of each parent, from among its likely neighbours and the child's
PAIRED = 6  # of the best further parents
WITHIN_REACH = 5.5  # A family this far below the present one in log posterior is still a lead.
MOST_LEADS = 16  # for one variable


def survey_seconds(target: Target) -> float:
    """Roughly how long the survey of one variable takes."""
    return 1e-3 + 1e-6 * target.p + (target.p + 100) * target.family_seconds


def survey(score: Score, guide: Guide, graph: np.ndarray, child: int, price: float) -> tuple[np.ndarray, np.ndarray]:
    """Leads, as rows of the parents that differ from those in `graph`, and the best family. An arc costs `price`."""
    p, arcs = len(graph), arcs_of(graph)
    parents = graph[child, 1 : 1 + graph[child, 0]]
    below = sparse.csr_array((np.ones(len(arcs)), tuple(arcs.T)), shape=(p, p))
    others = np.setdiff1d(np.arange(p), np.r_[parents, breadth_first_order(below, child, return_predecessors=False)])
    present = family_scores(score, graph, np.array([[child, child]]))[0]
    gains = family_scores(score, graph, np.c_[others, np.full(len(others), child)]) - present - price
    best = others[np.argsort(-gains)[:MOST_LEADS]].tolist()

    changes = {frozenset(pair) for pair in combinations(best[:PAIRED] + parents.tolist(), 2)}
    for parent in parents.tolist():
        near = np.concatenate([guide.partners[slice(*guide.first[TRIED, v : v + 2])] for v in (parent, child)])
        counts = np.bincount(near, minlength=p)[others]
        stand_ins = others[highest(counts, counts > 0, STAND_INS)]
        changes.update(frozenset([parent, other]) for other in stand_ins.tolist())
    if score.tables is not None and len(others):
        changes.update(_conjunctions(score.tables, child, parents, others))
    leads = [frozenset([u]) for u in best] + sorted(changes, key=sorted)
    rows = rows_from([lead.symmetric_difference(parents.tolist()) for lead in leads], graph.shape[1] + DEPTH)
    gains = family_scores(score, rows, np.full((len(rows), 2), child), own_rows=True)
    gains -= present + price * (rows[:, 0] - len(parents))
    order = highest(gains, gains > -WITHIN_REACH, MOST_LEADS)
    family = rows[order[0], : graph.shape[1]] if gains.max(initial=0) > 0 else graph[child]
    return rows_from([leads[i] for i in order], 1 + MOST_FREE), family


def _conjunctions(tables: Tables, child: int, parents: np.ndarray, others: np.ndarray) -> Iterator[frozenset[int]]:
    """Sets of the `others` whose levels pick out unusual rows, within the largest strata of the parents."""
    codes, first, all_bits = tables.columns.codes, tables.columns.first, tables.columns.bits
    owners = np.repeat(np.arange(len(codes)), np.diff(first))
    usable = np.isin(owners, others)
    bits, owners, own = all_bits[usable], owners[usable].tolist(), all_bits[first[child] : first[child + 1]]
    strata = np.cumprod(np.r_[1, np.diff(first)[parents]])[:-1] @ codes[parents]
    kinds, sizes = np.unique(strata, return_counts=True)
    groups = pack(strata == kinds[np.argsort(-sizes, kind="stable")[:BEAM], None])
    totals, names = _overlaps(groups, own)[..., None], [frozenset[int]()] * len(groups)

    def fit(counts: np.ndarray) -> np.ndarray:
        return tables.xlogx[counts].sum(axis=1) - tables.xlogx[counts.sum(axis=1)]

    for _ in range(DEPTH):
        counts = _overlaps(groups[:, None] & own, bits)  # (groups, the child's levels, the others' levels)
        strengths = fit(counts) + fit(totals - counts) - fit(totals)
        narrowed: dict[tuple[frozenset[int], float], tuple[int, int]] = {}  # One group can be reached in many orders.
        for flat in np.argsort(-strengths, axis=None)[: 6 * BEAM].tolist():
            group, level = divmod(flat, len(bits))
            if owners[level] not in names[group] and len(narrowed) < BEAM:
                narrowed.setdefault((names[group] | {owners[level]}, strengths[group, level]), (group, level))
        if not narrowed:
            return
        kept, levels = np.array(list(narrowed.values())).T
        groups, totals, names = groups[kept] & bits[levels], totals[kept], [name for name, _ in narrowed]
        yield from (name for name in names[:SCORED] if len(name) > 1)


def _overlaps(groups: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """How many samples each of the (..., words) groups shares with each row of `bits`."""
    out = np.empty((*groups.shape[:-1], len(bits)), np.int64)
    _count_overlaps(groups.reshape(-1, bits.shape[1]), bits, out.reshape(-1, len(bits)))
    return out


@kernel
def _count_overlaps(groups: np.ndarray, bits: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(groups)):
        for j in range(len(bits)):
            out[i, j] = shared_bits(groups[i], bits[j])
