"""Runs as a whole: repeatability, budgets, retuning, diagnostics, and hard data."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bfviz
from bfviz.data import prepare
from bfviz.engine.mcmc import tally
from bfviz.examples import EXAMPLES
from bfviz.result import Run
from bfviz.settings import Settings
from tests import exact
from tests.toy import GRAPH, fit_graph

PRIORS = ["local", "mom", "imom"]


def noise(n, p, levels=2, seed=0):
    codes = np.random.default_rng(seed).integers(levels, size=(n, p))
    return pd.DataFrame(codes, columns=[f"v{j}" for j in range(p)])


def star(p=30, n=300, missing=0.0):
    """More neighbours on one variable than a row has room for at first."""
    rng = np.random.default_rng(1)
    hub = rng.integers(2, size=(n, 1))
    frame = pd.DataFrame(np.c_[hub, hub ^ (rng.random((n, p - 1)) < 0.2)], columns=[f"v{j}" for j in range(p)])
    return frame.mask(rng.random(frame.shape) < missing)


def sure(result, threshold=0.5):
    edges = result.edges[result.edges.probability > threshold]
    return set(map(frozenset, zip(edges.source, edges.target, strict=True)))


def assert_same(one, other):
    for name in ("edges", "cliques", "arcs", "trace"):
        pd.testing.assert_frame_equal(getattr(one, name), getattr(other, name), check_exact=True)
    assert (one.updates, one.log_posterior, one.scale) == (other.updates, other.log_posterior, other.scale)


@given(
    st.sampled_from([{}, {"model": "dag"}, {"model": "cluster"}, {"published": True}, {"scale": "auto"}]),
    st.sampled_from([0.0, 0.05]),
    st.lists(st.integers(1, 40_000), min_size=2, max_size=3),
)
@pytest.mark.slow
def test_neither_chunks_nor_threads_change_a_run(options, missing, chunks):
    frame, options = star(14, 120, missing), options | {"chains": 2}
    with ThreadPoolExecutor(1) as one_core:
        whole = fit_graph(frame, updates=2 * sum(chunks), executor=one_core, **options)
    pieces = fit_graph(frame, updates=2 * chunks[0], **options)
    for chunk in chunks[1:]:
        pieces = pieces.resume(updates=2 * chunk)
    assert whole.updates == 2 * sum(chunks)
    assert_same(whole, pieces)


@pytest.mark.parametrize("model", ["graph", "dag", "cluster"])
@pytest.mark.slow
def test_a_run_resumes_once_it_is_jumping(model):
    whole = fit_graph(EXAMPLES["alarm"].path, model=model, correct_thin_tables=False, updates=1_200_000)
    assert whole.diagnostics.acceptance["jump"] > 0
    pieces = fit_graph(EXAMPLES["alarm"].path, model=model, correct_thin_tables=False, updates=200_000)
    for _ in range(5):
        pieces = pieces.resume(updates=200_000)
    assert_same(whole, pieces)


@pytest.mark.slow
def test_a_run_stopped_by_time_or_convergence_can_be_repeated():
    frame = exact.loose_table()
    timed, free = fit_graph(frame, seconds=0.05), fit_graph(frame)
    assert_same(timed, fit_graph(frame, updates=timed.updates))
    assert free.converged
    assert_same(free, fit_graph(frame))
    assert not free.edges.equals(fit_graph(frame, seed=2).edges)


@pytest.mark.parametrize("model", ["graph", "dag"])
def test_a_hub_outgrows_its_row(model):
    result = fit_graph(star(), model=model, correct_thin_tables=False, updates=10**6)
    assert sure(result) == {frozenset(("v0", f"v{j}")) for j in range(1, 30)}
    assert nx.is_tree(result.best_graph)


@pytest.mark.slow
def test_retuning_gives_the_new_posterior():
    settings = Settings(**GRAPH, updates=4_000_000)
    run = Run(prepare(exact.loose_table(), settings), settings)
    run.complete()
    run.retune(prior="mom", scale=0.01)
    result = run.complete()
    assert result.retuned and (result.scale, result.updates) == (0.01, 8_000_000)
    assert (
        exact.largest_error(result, *exact.posterior(run.data.values, run.data.names, "graph", "mom", 0.01)[:2]) < 0.02
    )


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.slow
def test_noise_gives_no_edge(prior):
    assert not sure(fit_graph(noise(120, 100), prior=prior, updates=3_000_000))


@pytest.mark.parametrize("model", ["graph", "dag"])
@pytest.mark.parametrize(("levels", "n"), [(2, 120), (5, 200), (10, 500)])
@pytest.mark.slow
def test_noise_gives_no_edge_at_the_automatic_scale(model, levels, n):
    result = fit_graph(noise(n, 30, levels).map("level {}".format), model=model, scale="auto", updates=10**6)
    assert not sure(result)
    assert result.scale == 2.0


def test_the_automatic_scale_is_where_the_best_graph_peaks():
    frame = star(6, 2000) ^ (np.random.default_rng(0).random((2000, 6)) < 0.25)
    result = fit_graph(frame, scale="auto", updates=10**6)
    peak = result.scale
    assert 2.0 * 10 / 2000 <= peak < 0.3
    for scale in (peak / 2, peak * 2):
        assert fit_graph(frame, scale=scale, updates=10**6).log_posterior < result.log_posterior


@pytest.mark.parametrize(
    ("model", "prior"), [("graph", prior) for prior in PRIORS] + [("dag", "mom"), ("cluster", "imom")]
)
@pytest.mark.slow
def test_an_interaction_with_no_pairwise_signal_is_found(model, prior):
    frame = noise(300, 100)
    frame["v77"] = frame.v5 ^ frame.v31 ^ (np.random.default_rng(1).random(300) < 0.15)
    top = fit_graph(frame, model=model, prior=prior, updates=2_000_000).cliques.iloc[0]
    assert top.members == ("v5", "v31", "v77") and top.probability > 0.9


@pytest.mark.slow
def test_tree100_gives_its_edges_and_no_more(shared):
    truth = pd.read_csv(shared / "data/benchmarks/tree100_moral.csv")
    result = fit_graph(shared / "data/benchmarks/tree100.csv.gz", updates=10**7)
    assert sure(result) == set(map(frozenset, truth.to_numpy()))


@pytest.mark.slow
def test_seeds_agree_on_alarm(shared):
    results = [fit_graph(shared / "data/benchmarks/alarm10k.csv.gz", seed=seed) for seed in (1, 2)]
    assert all(result.converged and result.log_posterior == pytest.approx(98474.41, abs=0.01) for result in results)
    one, other = (result.edges.set_index(["source", "target"]).probability for result in results)
    assert one.sub(other, fill_value=0).abs().max() < 0.05


@pytest.mark.slow
def test_chains_that_disagree_are_not_converged_and_say_where():
    """The published chain cannot move a strong edge from a variable to its copy."""
    frame = star(8, 3000).assign(copy=lambda table: table.v0)
    result = fit_graph(frame, published=True, chains=4, updates=2 * 10**7)
    worst = result.diagnostics.unsettled.iloc[0]
    assert not result.converged and worst.spread == 1 and worst.rhat > 1.1 and worst.mc_error > 0.2
    assert f"{worst.source} – {worst.target}" in result.diagnostics.verdict
    assert "published" in result.diagnostics.advice


@pytest.mark.slow
def test_a_diffuse_posterior_is_not_sent_back_to_its_best_graph():
    """Under the uniform prior, typical graphs on noise lie hundreds below the best, which the search keeps raising."""
    result = fit_graph(noise(120, 300), graph_prior="uniform", updates=5_000_000, chains=2)
    late = result.trace[result.trace.updates > 300_000].log_posterior
    assert late.max() < result.log_posterior - 0.6 * (result.log_posterior - late.median())


@pytest.mark.slow
def test_one_chain_or_a_short_run_is_never_converged():
    assert not fit_graph(exact.loose_table(), chains=1, updates=10**7).converged
    short = fit_graph(exact.loose_table(), updates=2)
    assert not short.converged and short.diagnostics.warming


@pytest.mark.slow
def test_monte_carlo_errors_match_the_spread_between_seeds():
    runs = [fit_graph(exact.loose_table(), updates=300_000, seed=seed).edges for seed in range(24)]
    edges = pd.concat(runs).groupby(["source", "target"]).agg(spread=("probability", "std"), error=("mc_error", "mean"))
    assert 0.7 < (edges.error / edges.spread).median() < 1.6


def test_a_clique_limit_that_binds_is_reported():
    frame = noise(600, 4)
    frame["v3"] = (frame.v0 + frame.v1 + frame.v2 + frame.v3) // 2
    assert "max_clique=4" in fit_graph(frame, max_clique=3, updates=10**5).diagnostics.advice
    assert not fit_graph(star(8), max_clique=2, updates=10**5).diagnostics.capped


def test_false_discovery_rate_and_its_threshold():
    result = fit_graph(exact.loose_table(), updates=10**5)
    top = result.edges.probability
    assert result.fdr(top[2]) == pytest.approx(1 - top[:3].mean())
    assert result.threshold_for(result.fdr(top[2]) + 1e-9) == top[2]
    assert result.threshold_for(0.0) == 1.0 and result.fdr(1.1) == 0


def test_edges_carry_the_test_given_their_clique():
    frame = noise(500, 4)
    frame["v2"], frame["v3"] = frame.v0 & frame.v1, 1 - frame.v3
    result = fit_graph(frame, prior="mom", updates=10**5)
    edge = result.edges.set_index(["source", "target"]).loc["v0", "v2"]
    assert (edge.given, edge.sign) == (("v1",), 1)
    assert (edge.z, edge.df) == pytest.approx(exact.statistic(result.data.values, 0, 2, [1]))
    assert edge.log_bf == pytest.approx(exact.log_bf(edge.z, 2, 500, "mom", 0.348))


def test_the_tally_stays_bounded_and_keeps_what_is_common():
    table, rng = tally.make_tally(200, False, batches=1), np.random.default_rng(0)
    for _ in range(400):
        parents = np.zeros((1, 200, 8), np.int32)
        parents[0, 1:, 0], parents[0, 1:, 1] = 1, rng.integers(np.arange(1, 200))
        tally.record_all(table, parents, np.ones(1))
        if tally.nearly_full(table):
            tally.prune(table)
    found = tally.contents(table)
    assert len(found["keys"]) <= 2**14 * 3 // 4
    assert found["counts"][(found["members"][:, :2] == [0, 1]).all(axis=1)].ravel().tolist() == [400, 400]


def test_a_pair_seldom_seen_together_gets_no_edge():
    frame = star(4, 400).astype(float)
    frame.loc[:196, "v0"] = frame.loc[203:, "v1"] = np.nan
    assert frozenset(("v0", "v1")) not in sure(fit_graph(frame, updates=200_000), 0)


def test_missing_numbers_keep_a_chain_a_chain():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame((rng.normal(size=(800, 3)) * [1, 0.5, 0.5]).cumsum(axis=1), columns=list("abc"))
    frame.loc[rng.random(800) < 0.3, "b"] = np.nan
    assert sure(fit_graph(frame, data_type="gaussian", updates=10**6)) == {frozenset("ab"), frozenset("bc")}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"priors": "mom"}, "Did you mean 'prior'"),
        ({"scale": -1}, "scale cannot be -1"),
        ({"max_clique": 2.5}, "whole number from 2 to 6"),
        ({"required": ["ab"]}, "list of pairs"),
        ({"required": [("a", "bb")]}, "Did you mean 'b'"),
        ({"forbidden": [("a", "a")]}, "with itself"),
        ({"required": [("a", "b")], "forbidden": [("b", "a")]}, "forbidden, and also required"),
        ({"required": list(combinations("abc", 2)), "max_clique": 2}, "clique of 3"),
        ({"model": "cluster", "required": ["ab", "bc"], "forbidden": ["ac"]}, "list of pairs"),
        ({"model": "cluster", "required": [("a", "b"), ("b", "c")], "forbidden": [("a", "c")]}, "also link"),
        ({"model": "dag", "published": True}, "no dag model"),
        ({"runs": 3}, "Set published"),
    ],
    ids=str,
)
def test_bad_options_name_their_cause(options, message):
    with pytest.raises(bfviz.InputError, match=message):
        fit_graph(exact.loose_table(), **options)


@pytest.mark.parametrize("options", [{}, {"model": "dag"}, {"model": "cluster"}, {"published": True}], ids=str)
def test_two_variables_are_enough(options):
    assert sure(fit_graph(star(2), updates=20_000, **options)) == {frozenset(("v0", "v1"))}
    assert fit_graph(star(2), updates=20_000, forbidden=[("v0", "v1")], **options).edges.empty


def test_too_many_variables_for_one_network_are_refused(monkeypatch):
    monkeypatch.setattr("bfviz.runs.problem.MAX_VARIABLES", 4)
    with pytest.raises(bfviz.InputError, match="5 variables, and the limit for one network is 4"):
        fit_graph(exact.loose_table())


@pytest.mark.slow
def test_kernels_compile_with_nowhere_to_cache():
    """numba is told to use the given folder alone, and that cannot be made."""
    settings = {
        "NUMBA_CACHE_DIR": os.path.join(__file__, "x"),
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
    }
    code = "import bfviz; print(bfviz.log_bayes_factor(0, 1, 120))"
    output = subprocess.check_output([sys.executable, "-c", code], env=os.environ | settings, text=True)
    assert float(output) == pytest.approx(np.log(0.0644), abs=1e-3)
