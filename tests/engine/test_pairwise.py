"""The pairwise sampler against its posterior written out slowly, on every graph of four or five variables."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import combinations
from math import comb, log

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bfviz.engine.pairwise.cliques import clique_shares
from bfviz.engine.pairwise.jumps import NO_JUMPS, with_jumps
from bfviz.engine.pairwise.moves import ADD_OR_DROP, JUMP, MOVE_END
from bfviz.engine.pairwise.pilot import Knowledge, piloting
from bfviz.engine.pairwise.prior import REQUIRED, no_pairs, plain_prior, terms_of, with_candidates
from bfviz.engine.pairwise.sampler import PairwiseSampler
from bfviz.engine.pairwise.walk import Walk
from bfviz.engine.rng import seeded
from bfviz.engine.scores.regression import make_design
from tests.exact import log_bf

PRIORS = {"local": 0.1, "mom": 0.03, "imom": 0.01}
ROWS = 80

with_and_without_hubs = pytest.mark.parametrize("hubs", [[], [1], [0, 2]], ids=["no hub", "one hub", "two hubs"])


@cache
def table(p=5):
    """Weakly dependent numbers, a two-level variable and three unordered levels."""
    rng = np.random.default_rng(3)
    values = rng.normal(size=(p, ROWS)) + 0.65 * rng.normal(size=ROWS)
    values[1] += 0.5 * values[0]
    values[2] = np.digitize(values[2], [-0.5, 0.5])
    values[3] = values[3] > 0
    return make_design(values, np.array([0, 0, 3, 2, 0][:p]), np.arange(p) != 2)


def slow_score(design, prior, scale):
    """A variable's score with a set of neighbours, by determinants."""
    ridges = [[1 / ROWS if design.levels[v] else 0] * width for v, width in enumerate(design.widths)]
    blocks = [design.columns[design.first[v] : design.first[v + 1]] for v in range(design.p)]
    spread = ROWS * scale
    shrinkage = 1 if prior == "imom" else spread / (1 + spread)

    def log_determinant(members):
        rows = np.vstack([blocks[v] for v in members])
        return np.linalg.slogdet(np.atleast_2d(np.corrcoef(rows)) + np.diag(sum((ridges[v] for v in members), [])))[1]

    def z(v, others):
        if not others:
            return 0.0
        log_lambda = log_determinant([v, *others]) - log_determinant([v]) - log_determinant(others)
        return -(ROWS - 2 - sum(len(blocks[u]) for u in [v, *others]) / 2) * log_lambda

    @cache
    def score(v, others):
        total = shrinkage * z(v, others) / 2
        for u in others:
            own, d = max(z(v, others) - z(v, [w for w in others if w != u]), 0), len(blocks[v]) * len(blocks[u])
            total += log_bf(own, d, ROWS, prior, scale) - shrinkage * own / 2
            if prior == "mom":
                total -= (spread * d / (1 + spread * d) - shrinkage) * max(own - 50, 0) / 2
        return total

    return score


def enumerated(design, prior, scale, graph_prior):
    """The log posterior of every graph, by its edges."""
    pairs, score = list(combinations(range(design.p), 2)), slow_score(design, prior, scale)
    terms = dict(zip(pairs, terms_of(graph_prior, np.array(pairs)), strict=True))
    required, logs = {pair for pair in pairs if terms[pair] >= REQUIRED}, {}
    hubs = graph_prior.hubs
    for size in range(len(pairs) + 1):
        for edges in combinations(pairs, size):
            if required <= set(edges):
                graph, counted = nx.Graph(edges), sum(not (hubs[a] or hubs[b]) for a, b in edges)
                logs[edges] = (
                    sum(score(v, tuple(u for u in sorted(graph[v]) if hubs[u] or not hubs[v])) for v in graph) / 2
                    + sum(terms[edge] for edge in edges if edge not in required)
                    - graph_prior.learns_density * log(comb(len(pairs), min(counted, len(pairs) // 2)))
                )
    return logs


def normalised(logs):
    weights = np.exp(np.array(list(logs.values())) - max(logs.values()))
    return dict(zip(logs, weights / weights.sum(), strict=True))


def edge_shares(graphs):
    shares = Counter()
    for edges, weight in graphs.items():
        shares.update(dict.fromkeys(edges, weight))
    return shares


def largest_gap(one, other):
    return max(abs(one.get(key, 0) - other.get(key, 0)) for key in {*one, *other})


def sampled(design, prior, knowledge, chunk=50_000, updates=300_000):
    effect_prior = list(PRIORS).index(prior), PRIORS[prior], 0.0
    sampler = PairwiseSampler(design, knowledge, no_pairs(), effect_prior, chains=2, seed=1, shared={})
    with ThreadPoolExecutor(1) as executor:
        while sampler.lanes[0].clock < updates:
            sampler.advance(min(chunk, updates - sampler.lanes[0].clock), executor)
    return sampler


def probabilities(summary):
    return dict(zip(map(tuple, summary.edges.members.tolist()), summary.edges.probability, strict=True))


def pilot_of(design, hubs):
    """No table this small has hubs of its own."""
    *_, pilot = piloting(design, Knowledge())
    return replace(pilot, prior=pilot.prior._replace(hubs=np.isin(np.arange(design.p), hubs)))


def target_of(design, prior, hubs):
    return pilot_of(design, hubs).target(list(PRIORS).index(prior), PRIORS[prior])


@with_and_without_hubs
@pytest.mark.parametrize("prior", PRIORS)
def test_every_graph_scores_as_written_out(prior, hubs):
    target = target_of(table(4), prior, hubs)
    for edges, expected in enumerated(table(4), prior, PRIORS[prior], target.prior).items():
        walk = Walk(target, np.array(edges, int).reshape(-1, 2), seeded(0))
        assert walk.log_posterior() == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize(
    "knowledge",
    [Knowledge(), Knowledge(learns_density=False), Knowledge(np.array([[0, 4]]), np.array([[0, 1]]))],
    ids=["sparse", "uniform", "constrained"],
)
def test_the_sampler_matches_enumeration(prior, knowledge):
    sampler = sampled(table(), prior, knowledge)
    exact = edge_shares(normalised(enumerated(table(), prior, PRIORS[prior], sampler.pilot.prior)))
    assert sum(0.15 < share < 0.85 for share in exact.values()) >= 3
    assert largest_gap(probabilities(sampler.summary()), exact) < 0.02
    assert sampler.summary().converged


@pytest.mark.parametrize("hubs", [[1], [0, 2]])
def test_the_sampler_matches_enumeration_with_hubs(hubs, monkeypatch):
    pilot = pilot_of(table(), hubs)
    monkeypatch.setattr("bfviz.engine.pairwise.sampler.piloting", lambda *_: iter([pilot]))
    sampler = sampled(table(), "local", Knowledge())
    exact = edge_shares(normalised(enumerated(table(), "local", PRIORS["local"], pilot.prior)))
    assert sampler.summary().hubs.tolist() == hubs
    assert sum(0.15 < share < 0.85 for share in exact.values()) >= 3
    assert largest_gap(probabilities(sampler.summary()), exact) < 0.02


def test_enumeration_would_notice_another_scale():
    sampler = sampled(table(), "local", Knowledge())
    wrong = edge_shares(normalised(enumerated(table(), "local", 3 * PRIORS["local"], sampler.pilot.prior)))
    assert largest_gap(probabilities(sampler.summary()), wrong) > 0.04


@with_and_without_hubs
@pytest.mark.parametrize("move", [MOVE_END, ADD_OR_DROP, JUMP], ids=["move an end", "add or drop", "jump"])
def test_each_move_keeps_the_posterior(move, hubs):
    """The move under test is made twenty times for each toggle, so that a fault in it would show."""
    design = table(4)
    target = target_of(design, "local", hubs)
    pairs = target.prior.candidates
    jumps = NO_JUMPS
    for marks in ([1, -1, 0, 0, 0, 0], [0, 1, 1, -1, 0, 0], [0, 0, 0, 1, 1, 1]):
        jumps = with_jumps(jumps, pairs, np.array(marks).clip(0), (-np.array(marks)).clip(0))
    if move == ADD_OR_DROP:  # It needs no help, and must also reach the pairs that are not candidates.
        bare = plain_prior(target.prior.margins, target.prior.variable_terms, learns_density=True)
        bare = bare._replace(hubs=target.prior.hubs)
        target, schedule = target._replace(prior=with_candidates(bare, pairs[:1])), [-move] * 42
    else:
        schedule = [entry for pair in range(len(pairs)) for entry in [pair, *[-move] * 20]]
    walk = Walk(target, no_pairs(), seeded(5), jumps=jumps)
    walk.walker = walk.walker._replace(schedule=np.array(schedule, np.int32))
    draws, seen = 12_000, Counter()
    for _ in range(draws):
        walk.sweep()
        seen[tuple(map(tuple, walk.edges().tolist()))] += 1 / draws
    exact = normalised(enumerated(design, "local", PRIORS["local"], target.prior))
    assert walk.walker.moves[move, 1] > draws / 2
    assert largest_gap(seen, exact) < 0.02
    assert largest_gap(edge_shares(seen), edge_shares(exact)) < 0.02


def test_the_length_of_a_chunk_changes_nothing():
    one, other = (sampled(table(), "mom", Knowledge(), chunk, 150_000).state() for chunk in (977, 10**6))
    assert one.keys() == other.keys()
    for name in one:
        np.testing.assert_array_equal(one[name], other[name], name)


@pytest.mark.parametrize(
    "name", ["chain0/edges", "chain1/draws", "pilot/candidates", "round/candidates", "round/visits", "chain0/position"]
)
def test_a_state_that_points_out_of_bounds_is_refused(name):
    sampler = sampled(table(), "local", Knowledge(), updates=60_000)
    state = sampler.state()
    sampler.restore(state)
    with pytest.raises(ValueError, match="not sound"):
        sampler.restore(state | {name: state[name] + 10**6})


@given(st.integers(3, 14), st.floats(0.1, 0.9), st.integers(0, 10**6))
def test_cliques_are_those_that_networkx_finds(p, density, seed):
    graphs = [nx.gnp_random_graph(p, density, seed + number) for number in range(4)]
    members, shares = clique_shares([np.array(graph.edges, int).reshape(-1, 2) for graph in graphs], p, 10**4)
    expected = Counter(tuple(sorted(c)) for graph in graphs for c in nx.find_cliques(graph) if len(c) > 1)
    assert {tuple(row[row >= 0]): 4 * share for row, share in zip(members, shares, strict=True)} == expected
