"""The directed model's score, moves and equivalence classes, against slow and plain versions."""

from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bfviz
from bfviz.engine.directed.chain import count_graphs
from bfviz.engine.directed.families import family_scores
from bfviz.engine.directed.guiding import learnt_guide, make_guide
from bfviz.engine.directed.moves import COLD, LEARNT
from bfviz.engine.directed.rivals import rival_blocks
from bfviz.engine.directed.rows import arcs_of, depths, graph_of, tidied
from bfviz.engine.directed.surveying import survey
from bfviz.engine.directed.tables import make_tables
from bfviz.engine.directed.target import Target, make_rules
from bfviz.engine.directed.walk import Walk
from bfviz.engine.mcmc.estimating import estimate
from bfviz.engine.mcmc.tally import ARC, EDGE, make_tally
from bfviz.engine.problem import Problem, no_pairs
from bfviz.engine.rng import seeded
from bfviz.engine.scores.bayes import PRIORS
from bfviz.engine.scores.regression_margins import pair_log_priors
from tests import exact, exact_directed

pytestmark = pytest.mark.slow


def target_of(codes, tiers=None, **options):
    problem = Problem(codes.astype(np.int8), codes.max(axis=1) + 1, tiers=tiers)
    return Target(make_tables(problem.values, problem.levels), make_rules(problem, 12), sparse=True, **options)


def counted(target, graphs):
    tally = make_tally(target.p, directed=True, batches=2, width=graphs.shape[2])
    for batch in range(2):
        count_graphs(tally, graphs[batch::2], target, batch)
    return tally


def arc_shares(target, graphs):
    arcs = estimate([counted(target, graphs)], ARC)
    return dict(zip(map(tuple, arcs.members[:, :2].tolist()), arcs.probability, strict=True))


def largest_gap(one, other):
    return max((abs(one.get(key, 0) - other.get(key, 0)) for key in {*one, *other}), default=0)


@given(st.integers(0, 10**6), st.sampled_from([12, 90, 700]), st.integers(1, 4), st.sampled_from(PRIORS))
def test_scores_on_tables_match_the_plain_formula(seed, n, count, prior):
    rng = np.random.default_rng(seed)
    parents = rng.integers(rng.integers(2, 5, (count, 1)), size=(count, n))
    child = np.digitize(rng.uniform(0.2, 2, count) @ (parents - 1) + rng.normal(0, rng.uniform(0, 1), n), [-1, 0.5])
    codes = np.array([pd.factorize(row)[0] for row in (child, *parents)])
    target = target_of(codes, prior=PRIORS.index(prior), scale=0.3)
    target = replace(target, rules=target.rules._replace(variable_terms=np.zeros(count + 1)))
    graph = graph_of(np.array([(u, 0) for u in range(1, count + 1)]), count + 1, count)
    plain = exact_directed.family_score(codes, 0, list(range(1, count + 1)), prior, 0.3)
    assert family_scores(target.score(), graph)[0] == pytest.approx(plain, abs=2e-3)


def test_a_weak_parent_beside_strong_ones_is_not_charged_for_what_they_say():
    rng = np.random.default_rng(0)
    a, b, weak = rng.integers([[5], [5], [3]], size=(3, 3000))
    child = np.where(rng.random(3000) < 0.03 + 0.09 * weak, (a + b + 1) % 5, (a + b) % 5)
    target = target_of(np.array([child, a, b, weak]))
    without, within = (
        family_scores(target.score(), graph_of(np.array([(u, 0) for u in parents]), 4, 3))[0]
        for parents in ([1, 2], [1, 2, 3])
    )
    assert within > without + 10


def gain_by_rules(child, parents):
    target = target_of(np.vstack([child, parents]))
    graph = graph_of(np.array([(u + 1, 0) for u in range(len(parents))]), len(parents) + 1, len(parents))
    without = replace(target, data=target.data._replace(ruled=0.0))
    return family_scores(target.score(), graph)[0] - family_scores(without.score(), graph)[0]


def test_a_rule_pays_once_for_its_slips_and_other_tables_gain_nothing():
    rng = np.random.default_rng(0)
    parents = rng.integers(2, size=(5, 2000))
    assert gain_by_rules((parents.sum(axis=0) > 2) ^ (rng.random(2000) < 0.02), parents) > 10
    assert gain_by_rules(rng.random(2000) < 0.1 + 0.16 * parents.sum(axis=0), parents) == 0
    assert gain_by_rules(rng.random(2000) < 0.02, parents) == 0


def test_the_scale_stays_wide_unless_the_tables_are_weak():
    def chosen(weight, seed):
        rng = np.random.default_rng(seed)
        codes = rng.integers(3, size=(16, 1000))
        for v in range(1, 16):
            table = rng.dirichlet(np.full(3, weight), 3).cumsum(axis=1)
            codes[v] = (rng.random((1000, 1)) > table[codes[v - 1], :2]).sum(axis=1)
        return target_of(codes).best_scale(graph_of(np.c_[:15, 1:16], 16, 2), 2.0)

    assert min(chosen(1, seed) for seed in range(5)) > 0.3
    assert max(chosen(12, seed) for seed in range(5)) < 0.3


@pytest.mark.parametrize("tiers", [[-1] * 4, [0, 0, 1, 1], [0, -1, -1, 1], [0, 1, 2, -1]], ids=str)
def test_every_graph_of_four_is_counted_as_its_equivalence_class(tiers):
    graphs = [graph for graph, *_ in exact.structures(4, True) if exact_directed.in_tiers(graph, tiers)]
    target = target_of(np.eye(4, dtype=int), np.array(tiers))
    for graph, turning in list(zip(graphs, exact_directed.open_arcs(graphs), strict=True))[1:]:
        expected = dict.fromkeys(graph.edges, 1) | {arc[::way]: 0.5 for arc in turning for way in (1, -1)}
        assert arc_shares(target, graph_of(np.array(graph.edges), 4, 3)[None]) == expected


@given(st.integers(0, 10**6))
def test_rows_hold_a_graph_and_tell_its_cycles(seed):
    graph = exact_directed.random_dag(7, 0.5, np.random.default_rng(seed))
    graph.add_edge(seed % 3, 3 + seed % 4)
    rows = graph_of(np.array(graph.edges), 7, 6)
    assert set(map(tuple, arcs_of(rows).tolist())) == set(graph.edges)
    assert (depths(rows) is not None) == nx.is_directed_acyclic_graph(graph)


def error_of_moves(turns, rungs=1, tamper=lambda ladder: ladder, learnt=False):
    """The largest error in an arc's probability when the walk makes only these turns, and its counts of moves."""
    codes = exact.loose_table(4, 60, seed=1).to_numpy().T
    target = target_of(codes, scale=0.3)
    walk = Walk(target, np.zeros((4, 4), np.int64), seeded(1))
    short = {name: getattr(walk.ladder, name)[: 1 + rungs] for name in ("graphs", "scores", "arcs", "heats")}
    walk.ladder = tamper(walk.ladder._replace(turns=np.array(turns), **short))
    pairs = np.array([*combinations(range(4), 2), (0, 1), (0, 1), (1, 3)])
    guide = make_guide(pairs, pairs[1:], 4)
    if learnt:
        graphs = tidied(Walk(target, np.zeros((4, 4), np.int64), seeded(2)).step(guide, 0.7, 0, 400, 4))
        lead = np.array([[3, 2, 0, 1, 0, 0, 0, 0, 0]])
        guide = learnt_guide(guide, pairs, estimate([counted(target, graphs)], EDGE), graphs, lead, seed=0)
    found = arc_shares(target, walk.step(guide, 0.7, 0, 60_000, 2))
    return largest_gap(found, exact_directed.posterior(codes, range(4), scale=0.3)[2]), walk.ladder.tried


@pytest.mark.parametrize(("block", "pairs", "toggles"), [(0, 4, 0), (0, 0, 8), *((size, 0, 0) for size in range(1, 6))])
def test_each_move_keeps_the_posterior(block, pairs, toggles):
    assert error_of_moves([(block, pairs, toggles, COLD)])[0] < 0.02


def test_learnt_blocks_keep_the_posterior():
    assert error_of_moves([(LEARNT, 0, 0, COLD)], learnt=True)[0] < 0.02


@given(st.integers(0, 10**6))
def test_a_learnt_block_joins_the_graphs_that_it_came_from(seed):
    rng = np.random.default_rng(seed)
    graphs = np.array([graph_of(np.array([*exact_directed.random_dag(7, 0.6, rng).edges]), 7, 6) for _ in range(2)])
    pairs = np.array(list(combinations(range(7), 2)))
    spans, rows = rival_blocks(graphs, pairs, np.ones(len(pairs)), 64, rng)
    one, other = ([set(row[1 : 1 + row[0]]) for row in graph] for graph in graphs)
    for start, stop in spans:
        members = rows[start:stop, 0]
        assert [set(row[2 : 2 + row[1]]) for row in rows[start:stop]] == [one[v] ^ other[v] for v in members]
        mixed = [other[v] if v in members else one[v] for v in range(7)]
        assert not any(v in mixed[u] for v in range(7) for u in mixed[v])


def test_a_survey_finds_parents_that_act_only_together():
    rng = np.random.default_rng(0)
    codes = (rng.random((60, 8000)) < 0.15).astype(int)
    codes[0] = rng.random(8000) < np.where(codes[1:4].all(axis=0), 1, 0.03)
    target, empty = target_of(codes), np.zeros((60, 13), np.int64)
    guide = make_guide(no_pairs(), no_pairs(), 60)
    found = [survey(target.score(), guide, empty, child, target.price(0))[1] for child in (0, 7)]
    assert [row[1 : 1 + row[0]].tolist() for row in found] == [[1, 2, 3], []]
    assert family_scores(target.score(), empty, np.array([(1, 0), (2, 0), (3, 0)])).max() < target.price(0)


def test_exchanges_keep_the_posterior():
    """The cold graph has no move of its own here, so all that it holds came by exchange."""
    error, tried = error_of_moves([(3, 2, 0, COLD + 1), (2, 2, 0, COLD + 2)], rungs=3)
    assert error < 0.02
    assert tried[:-1].sum() == 0 < tried[-1, 1]


def test_a_wrong_target_is_caught():
    assert error_of_moves([(3, 0, 0, COLD)], tamper=lambda ladder: ladder._replace(heats=ladder.heats * 0.6))[0] > 0.04


CASES = [
    *({"prior": prior, "scale": 0.03} for prior in PRIORS),
    *({"prior": prior, "scale": 0.05, "data_type": "gaussian"} for prior in PRIORS),
    {"scale": 0.3, "max_parents": 1, "graph_prior": "uniform"},
    {"scale": 0.3, "required": [("a", "b"), ("c", "b")], "forbidden": [("a", "d")], "start": [("c", "d")]},
    {"scale": 0.3, "tiers": [["d"], ["a", "b"]], "required": [("a", "d"), ("b", "d")]},
]


@pytest.mark.parametrize("options", CASES, ids=str)
def test_a_run_matches_enumeration(options):
    options = {"data_type": "categorical"} | options
    frame = exact.loose_table(4, 60, seed=1, gaussian=options["data_type"] == "gaussian")
    result = bfviz.fit(frame, model="dag", chains=2, **options)
    data, terms = result.data, None
    if data.gaussian:
        terms = pair_log_priors(data.design.margins, np.argwhere(np.ones((4, 4)))).reshape(4, 4)
    edges, cliques, arcs, best = exact_directed.posterior(data.values, data.names, pair_terms=terms, **options)
    assert result.converged
    assert exact.largest_error(result, edges, cliques) < 0.02
    assert largest_gap(result.arcs.set_index(["source", "target"]).probability.to_dict(), arcs) < 0.02
    assert result.log_posterior == pytest.approx(best, abs=1e-3)
