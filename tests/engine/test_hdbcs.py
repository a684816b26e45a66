import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import multigammaln

import bfviz
from benchmarks.hdbcs import gaussian_network
from bfviz.data import prepare
from bfviz.engine.hdbcs.score import make_scorer, own_log_bf, standardised
from bfviz.engine.hdbcs.search import significant
from bfviz.errors import InputError
from bfviz.result import Run
from bfviz.settings import Settings


def search(data, **options):
    return bfviz.fit(data, **{"model": "hdbcs", "sweeps": 10} | options)


def found(result):
    edges = result.edges[result.edges.probability > 0.5]
    return {frozenset(pair) for pair in zip(edges.source, edges.target, strict=True)}


def f1(result, truth):
    return 2 * len(found(result) & truth) / (len(found(result)) + len(truth))


def log_marginal(x, delta, tau):
    """Of (k, n) values with mean 0, under an inverse-Wishart(delta + k - 1, tau I) prior."""
    k, n = x.shape
    df = delta + k - 1
    gammas = multigammaln((df + n) / 2, k) - multigammaln(df / 2, k) - n * k / 2 * np.log(np.pi)
    return gammas + df * k / 2 * np.log(tau) - (df + n) / 2 * np.linalg.slogdet(tau * np.eye(k) + x @ x.T)[1]


def against_independence(x, delta, tau):
    return log_marginal(x, delta, tau) - sum(log_marginal(row[None], delta, tau) for row in x)


def same(a, b):
    pd.testing.assert_frame_equal(a.edges, b.edges)
    assert (a.updates, a.log_posterior) == (b.updates, b.log_posterior)


@pytest.fixture(scope="module")
def network():
    return gaussian_network(60, 200)


@pytest.fixture(scope="module")
def gappy(network):
    return network[0].mask(np.random.default_rng(0).random(network[0].shape) < 0.05)


@given(st.integers(0, 1000), st.integers(3, 80), st.floats(0.5, 20), st.sampled_from([0.01, 0.4, 2.5, 50]))
@pytest.mark.slow
def test_every_ordering_scores_the_inverse_wishart_marginal(seed, n, delta, tau):
    x = standardised(np.random.default_rng(seed).normal(size=(5, n)).cumsum(axis=0))
    scores = own_log_bf(make_scorer(x, delta, tau), np.array(list(permutations(range(5)))), whole=True)
    assert scores == pytest.approx(against_independence(x, delta, tau), abs=1e-7)


def test_the_tables_hold_its_own_bayes_factors_and_score(network):
    result = search(network[0], delta=5, tau=2, odds=0.01)
    x = dict(zip(result.data.names, standardised(result.data.values), strict=True))

    def f(*names):
        return against_independence(np.array([x[name] for name in names]), 5, 2) if names else 0.0

    assert list(result.cliques.log_bf) == pytest.approx([f(*members) for members in result.cliques.members])
    edges = zip(result.edges.source, result.edges.target, result.edges.given, strict=True)
    assert list(result.edges.log_bf) == pytest.approx([f(*s, a, b) + f(*s) - f(*s, a) - f(*s, b) for a, b, s in edges])
    parents = {
        name: [result.data.names[u] for u in row if u >= 0] for name, row in zip(x, result.best.parents[0], strict=True)
    }
    total = sum(f(*given, v) - f(*given) + len(given) * np.log(0.01) for v, given in parents.items())
    assert result.log_posterior == pytest.approx(total)


def test_it_recovers_a_network_in_four_steps(network):
    settings = Settings(model="hdbcs", sweeps=10)
    sampler = Run(prepare(network[0], settings), settings).sampler
    stages, shares = [sampler.stage], [0.0]
    with ThreadPoolExecutor(1) as executor:
        while sampler.progress < 1:
            assert sampler.summary().warming
            sampler.advance(2000, executor)
            stages.append(sampler.stage)
            shares.append(sampler.progress)
    assert [stage[5] for stage in dict.fromkeys(stages)] == list("1234")
    assert shares == sorted(shares)
    result = search(network[0])
    assert f1(result, network[1]) > 0.9
    assert (result.measure, result.converged, result.diagnostics.warming) == ("weight", False, False)


@given(st.integers(0, 1000), st.integers(2, 12), st.integers(8, 60), st.integers(1, 4), st.integers(1, 10**4))
@pytest.mark.slow
def test_every_model_is_a_dag_within_the_rules(seed, p, n, max_parents, updates):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, p)).cumsum(axis=1)).add_prefix("v")
    forbidden = [pair for pair in combinations(frame, 2) if rng.random() < 0.2]
    result = search(frame, max_parents=max_parents, forbidden=forbidden, starts=1 + seed % 3, updates=updates)
    for graph in result.graphs.parents:
        assert nx.is_directed_acyclic_graph(nx.DiGraph([(u, v) for v, row in enumerate(graph) for u in row if u >= 0]))
    assert result.graphs.parents.shape[2] <= max_parents
    assert result.edges.probability.between(0, 1).all()
    assert not set(map(frozenset, forbidden)) & set(map(frozenset, result.edges[["source", "target"]].to_numpy()))


@pytest.mark.parametrize("updates", [500, 12_000, 60_000])
@pytest.mark.slow
def test_stopping_saving_and_resuming_change_nothing(gappy, updates, tmp_path):
    part = search(gappy, updates=updates)
    assert part.diagnostics.warming
    same(part, search(gappy, updates=part.updates))
    part.save(tmp_path / "part.bfviz")
    opened = bfviz.open_run(tmp_path / "part.bfviz")
    same(opened, part)
    same(opened.resume(), search(gappy))


def test_chunks_cores_and_travel_change_nothing(gappy):
    settings = Settings(model="hdbcs", sweeps=10, chains=1)
    run = Run(prepare(gappy, settings), settings)
    with ThreadPoolExecutor(1) as executor:
        while not run.finished:
            run.sampler.advance(7777, executor)
            run.sampler.lanes = pickle.loads(pickle.dumps(run.sampler.lanes))
    same(run.result(), search(gappy, chains=5))


def test_averaging_keeps_the_distinct_models_within_epsilon():
    models = np.zeros((4, 3, 8), np.int32)
    models[0, 2, :3], models[1, 2, :3], models[2, 1, :2] = (2, 0, 1), (2, 1, 0), (1, 0)
    kept, totals = significant(models, np.array([9000.0, 9000, 9001, 8990]), 1e-3, 10)
    assert (list(totals), kept[0, 1, 0]) == ([9001, 9000], 1)


def test_a_lone_pair_is_weighted_by_its_posterior_odds():
    frame = pd.DataFrame(np.random.default_rng(3).normal(size=(40, 2)) @ [[1, 0.8], [0, 1]], columns=["a", "b"])
    edge = search(frame, odds=0.2, epsilon=0, sweeps=50).edges.iloc[0]
    odds = 2 * 0.2 * np.exp(edge.log_bf)  # the arc can point either way
    assert 0.05 < edge.probability < 0.99
    assert edge.probability == pytest.approx(odds / (1 + odds))


def test_wide_noise_gives_almost_no_edge_where_odds_of_one_in_p_give_many():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(49, 2000)))
    assert len(found(search(noise, sweeps=2))) <= 1
    assert len(found(search(noise, sweeps=2, odds=1 / 2000))) > 20


def test_missing_cells_make_no_edges():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(2000, 40))).add_prefix("v")
    frame.iloc[:1200, 3:25] = np.nan
    frame["v1"] += frame.v0
    frame["v2"] += frame.v1
    frame.loc[rng.random(2000) < 0.3, "v1"] = np.nan
    assert found(search(frame)) == {frozenset(["v0", "v1"]), frozenset(["v1", "v2"])}


@pytest.mark.parametrize("tau", [1e-6, 1])
def test_copies_of_a_column_are_linked(network, tau):
    result = search(network[0].assign(**{f"copy{i}": network[0].x1 for i in range(9)}), tau=tau)
    assert {f"copy{i}" for i in range(9)} <= nx.node_connected_component(result.best_graph, "x1")
    assert np.isfinite(result.edges[["z", "log_bf"]]).all(axis=None)


@pytest.mark.parametrize("option", ["required", "start"])
def test_edges_that_it_cannot_honour_are_refused(network, option):
    with pytest.raises(InputError, match="dag model"):
        search(network[0], **{option: [("x1", "x2")]})


def test_gauss200(shared):
    truth = set(map(frozenset, pd.read_csv(shared / "data/benchmarks/gauss200_moral.csv").to_numpy()))
    assert f1(search(shared / "data/benchmarks/gauss200.csv.gz"), truth) > 0.85


@pytest.mark.slow
def test_shuffled_west_gives_almost_no_edge(shared):
    frame = bfviz.load(shared / "data/expression/west2001_intensity.csv.gz").frame
    shuffled = pd.DataFrame(np.random.default_rng(0).permuted(frame.to_numpy(), axis=0), columns=frame.columns)
    assert len(found(search(shuffled, sweeps=2))) <= 2


def test_it_says_when_max_parents_holds_it_back():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 4)), columns=list("abcd"))
    frame["d"] += frame.a + frame.b + frame.c
    assert [search(frame, max_parents=most).diagnostics.capped for most in (2, 3)] == [True, False]
