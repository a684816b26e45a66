import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bfviz
from benchmarks.simulated import normal_rows, partial_correlations, with_gaps
from bfviz.analysis.communities import find_communities, modularity, stays_with


def test_centralities_are_near_the_truth_and_inside_their_intervals(fitted, effects):
    nodes = fitted.nodes
    explained = 1 - 1 / np.linalg.inv(np.eye(10) - effects).diagonal()
    truths = {"strength": np.abs(effects).sum(axis=1), "influence": effects.sum(axis=1), "predictability": explained}
    for name, truth in truths.items():
        np.testing.assert_allclose(nodes[name], truth, atol=0.1)
        assert nodes[name].between(nodes[f"{name}_low"], nodes[f"{name}_high"]).all()
        assert ((nodes[f"{name}_low"] <= truth) & (truth <= nodes[f"{name}_high"])).sum() >= 8
    assert nodes.degree.sum() == pytest.approx(2 * fitted.edges.probability.sum())


@pytest.mark.parametrize(("rows", "gaps"), [(60, 0), (200, 0.2)])
def test_intervals_of_centralities_hold_the_truth_though_most_edges_are_missed(rows, gaps):
    held = []
    for rng in map(np.random.default_rng, range(8)):
        effects = partial_correlations(20, rng)
        nodes = bfviz.fit(with_gaps(normal_rows(effects, rows, rng), gaps, rng), model="pairwise").nodes
        truths = {"strength": np.abs(effects).sum(axis=1), "influence": effects.sum(axis=1)}
        held.append([(nodes[f"{name}_low"] <= x) & (x <= nodes[f"{name}_high"]) for name, x in truths.items()])
    assert np.mean(held, axis=(0, 2)).min() > 0.9


def test_draws_have_the_edges_probabilities_and_intervals(fitted):
    draws, top = fitted.draws(1000), fitted.edges.iloc[0]
    by_pair = draws.groupby(["source", "target"]).effect
    shares = (by_pair.size() / 1000).reindex(fitted.edges.set_index(["source", "target"]).index, fill_value=0)
    np.testing.assert_allclose(shares, fitted.edges.probability, atol=0.2)
    limits = by_pair.get_group((top.source, top.target)).quantile([0.025, 0.975])
    np.testing.assert_allclose(limits, [top.effect_low, top.effect_high], atol=0.006)
    assert fitted.draws(5).equals(fitted.draws(5)) and not fitted.draws(5).equals(fitted.draws(5, seed=1))


@pytest.mark.parametrize("count", [0, 2.5, "many", 10**12])
def test_a_bad_count_of_draws_is_refused(fitted, count):
    with pytest.raises(bfviz.InputError, match="count cannot be"):
        fitted.draws(count)


def test_a_network_with_no_edges_has_its_tables(normal):
    result = bfviz.fit(normal[["v0", "v1"]], forbidden=[("v0", "v1")], updates=1000, model="pairwise")
    assert result.edges.empty and "effect" in result.edges and len(result.pairs) == 1 and result.draws(3).empty
    assert result.nodes.strength.tolist() == [0, 0] and result.communities.tolist() == [1, 2]


@given(st.lists(st.integers(3, 12), min_size=2, max_size=4))
def test_communities_are_of_any_size_and_numbered_from_the_largest(sizes):
    member = np.repeat(np.arange(len(sizes)), sizes)
    pairs = np.argwhere(np.triu(member[:, None] == member, 1))
    bridges = np.c_[np.cumsum(sizes)[:-1] - 1, np.cumsum(sizes)[:-1]]
    weights = np.r_[np.full(len(pairs), 0.3), np.full(len(bridges), 0.02)]
    found = find_communities(len(member) + 1, np.r_[pairs, bridges], weights)
    assert stays_with(found[:-1], member).all()
    assert np.bincount(found)[1:].tolist() == [*sorted(sizes, reverse=True), 1]


@pytest.mark.parametrize("seed", range(3))
def test_communities_are_as_modular_as_those_of_networkx(seed):
    graph = nx.gnm_random_graph(300, 700, seed)
    pairs, weights = np.array(graph.edges), np.random.default_rng(seed).uniform(0.1, 0.4, 700)
    nx.set_edge_attributes(graph, dict(zip(graph.edges, weights, strict=True)), "weight")
    found = find_communities(300, pairs, weights)
    reached = nx.community.modularity(graph, [np.flatnonzero(found == number).tolist() for number in set(found)])
    assert modularity(found, pairs, weights) == pytest.approx(reached)
    assert reached > nx.community.modularity(graph, nx.community.louvain_communities(graph, seed=0)) - 0.01


@pytest.mark.slow
def test_the_communities_of_bfi_are_its_five_traits(shared):
    items = [f"{trait}{number}" for trait in "ACENO" for number in range(1, 6)]
    result = bfviz.fit(shared / "data/tables/bfi.csv", variables=items, adjust_for=["age", "gender"])
    assert result.nodes.groupby("community").variable.agg(list).tolist() == np.reshape(items, (5, 5)).tolist()
