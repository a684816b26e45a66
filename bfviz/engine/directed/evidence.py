"""The tests that are listed beside a directed network's edges and cliques."""

from dataclasses import replace

import numpy as np

from bfviz.engine.directed.families import BARRED, Score, family_scores
from bfviz.engine.directed.gaps import gap_terms
from bfviz.engine.directed.tables import Tables, table_statistics
from bfviz.engine.directed.target import Target, plain_rules
from bfviz.engine.jit import kernel
from bfviz.engine.mcmc.summary import ALWAYS_LISTED, CliqueTests, EdgeTests, Estimates
from bfviz.engine.problem import Problem
from bfviz.engine.scores.evidence import observed_tests
from bfviz.engine.scores.regression import Design
from bfviz.engine.scores.regression_tests import pair_tests, set_tests
from bfviz.engine.scores.table import WIDTH

LEAST_TREND = 0.1  # On tables an edge has a sign if a straight line accounts for this share of its statistic.


def plain_score(target: Target) -> Score:
    """A score of the data alone."""
    data, rules = target.data, plain_rules(target.p, target.rules.most_parents)
    if not isinstance(data, Tables):
        data = data._replace(margins=data.margins._replace(needed=0.0))
    return replace(target, data=data, rules=rules).score()


def edge_tests(score: Score, design: Design, edges: np.ndarray, given: np.ndarray) -> EdgeTests:
    """Of each edge given its padded row of variables. The Bayes factor is the mean over its two directions."""
    z, df, sign = pair_tests(design, edges, given)
    gains = [
        _scores(score, child, np.c_[given, parent]) - _scores(score, child, given)
        for parent, child in (edges.T, edges.T[::-1])
    ]
    if score.tables is not None:
        levels, (a, b), linear = np.r_[np.diff(score.tables.columns.first), 1], edges.T, z
        z = (_g_squared(score.tables, b, np.c_[given, a]) - _g_squared(score.tables, b, given)).clip(0)
        df = (levels[edges] - 1).prod(axis=1) * levels[given].prod(axis=1)
        sign = sign * (linear > np.maximum(LEAST_TREND * (z - df + 1), 1e-9))
    return EdgeTests(z, df, np.where(np.isnan(gains), gains[::-1], gains).mean(axis=0), sign, given)


def on_observed_rows(tests: EdgeTests, problem: Problem, edges: Estimates, scale: float) -> EdgeTests:
    """Filled-in cells would flatter an edge. Its statistic leaves their rows out, and its Bayes factor is charged."""
    pairs, given = edges.members[:, :2], np.sort(tests.given, axis=1)[:, 2 - WIDTH :]
    sets = np.c_[np.full((len(pairs), WIDTH - 2 - given.shape[1]), -1), given, pairs]
    retested = np.isin(sets, problem.missing[:, 0]).any(axis=1) & (edges.probability >= ALWAYS_LISTED)
    retested &= (tests.given >= 0).sum(axis=1) <= WIDTH - 2
    tests.z[retested], _, tests.sign[retested], _ = observed_tests(problem.values, problem.levels, sets[retested])
    linked = edges.probability > 0.5
    tests.log_bf[linked] += gap_terms(problem, pairs[linked], scale)
    return tests


def clique_tests(score: Score, design: Design, members: np.ndarray) -> CliqueTests:
    """Of each padded row of variables against their mutual independence, with each member given those before it."""
    z, log_bf = np.zeros(len(members)), np.zeros(len(members))
    for place in range(1, members.shape[1]):
        rows = members[:, place] >= 0
        family = members[rows, place], members[rows, :place]
        log_bf[rows] += _scores(score, *family)
        z[rows] += 0.0 if score.tables is None else _g_squared(score.tables, *family)
    if score.tables is None:
        return CliqueTests(*set_tests(design, members), log_bf)
    levels = np.r_[np.diff(score.tables.columns.first), 1][members]
    return CliqueTests(z, levels.prod(axis=1) - 1 - (levels - 1).sum(axis=1), log_bf)


def _rows(parents: np.ndarray) -> np.ndarray:
    """Padded lists of parents as rows of a graph."""
    ordered = np.sort(parents.astype(np.int64).view(np.uint64), axis=1).view(np.int64)  # The padding goes last.
    return np.ascontiguousarray(np.c_[(parents >= 0).sum(axis=1), ordered])


def _scores(score: Score, children: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """NaN where the data are too few for the family."""
    scores = family_scores(score, _rows(parents), np.c_[children, children], own_rows=True)
    return np.where(scores > BARRED, scores, np.nan)


def _g_squared(tables: Tables, children: np.ndarray, parents: np.ndarray) -> np.ndarray:
    out = np.zeros(len(children))
    _fill_g_squared(tables, np.array(children, np.int64), _rows(parents), out)
    return out


@kernel
def _fill_g_squared(tables: Tables, children: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    for j in range(len(rows)):
        if rows[j, 0]:
            out[j] = table_statistics(tables, children[j], rows[j, 1 : rows[j, 0] + 1])[1]
