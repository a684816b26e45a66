"""The pairwise model through `fit`: what it finds, what it must not find, and that a run can always go on."""

import numpy as np
import pandas as pd
import pytest

import bfviz
from bfviz.engine.pairwise.pilot import ALL_PAIRS_UP_TO
from bfviz.engine.pairwise.prior import places_of, with_candidates
from bfviz.engine.pairwise.walk import Walk
from bfviz.engine.rng import seeded
from bfviz.engine.scores.bayes import LOCAL

pytestmark = pytest.mark.slow


def fit(table, **options):
    return bfviz.fit(table, **{"model": "pairwise", "scale": "auto", "data_type": "auto", "chains": 2} | options)


def named(values):
    return pd.DataFrame(values, columns=[f"v{number}" for number in range(values.shape[1])])


def found(result):
    return {frozenset(pair) for pair in result.edges.query("probability > 0.5")[["source", "target"]].to_numpy()}


def ring(p, n, seed=0, link=0.35):
    """A loop with no chord, and its edges."""
    precision = np.eye(p) - link * (np.roll(np.eye(p), 1, 0) + np.roll(np.eye(p), -1, 0))
    values = np.random.default_rng(seed).normal(size=(n, p)) @ np.linalg.cholesky(np.linalg.inv(precision)).T
    return named(values), {frozenset((f"v{v}", f"v{(v + 1) % p}")) for v in range(p)}


def with_gaps(table, share, seed=0):
    return table.mask(np.random.default_rng(seed).random(table.shape) < share)


@pytest.mark.parametrize("prior", ["local", "mom", "imom"])
def test_a_loop_of_mixed_columns_is_found(prior):
    table, truth = ring(12, 1000)
    table["v1"], table["v4"] = np.exp(table.v1), np.digitize(table.v4, [-1.5, -0.5, 0.5, 1.5])
    table["v7"] = pd.cut(table.v7, [-9, -1, -0.3, 0.3, 1, 9], labels=["oak", "ash", "yew", "elm", "fir"]).astype(str)
    result = fit(table, prior=prior)
    assert result.converged and found(result) == truth


def test_a_wide_table_is_screened_and_found():
    table, truth = ring(ALL_PAIRS_UP_TO + 50, 500)
    result = fit(table)
    assert result.converged and len(found(result) ^ truth) <= 3


@pytest.mark.slow
def test_the_screen_leaves_out_no_pair_with_a_fair_chance(shared):
    run = fit(shared / "data/benchmarks/random1000.csv.gz", updates=1000).reopen()
    pilot, pairs = run.sampler.pilot, np.column_stack(np.triu_indices(run.data.p, 1))
    target = pilot.target(LOCAL, run.sampler.scale)
    walk = Walk(target._replace(prior=with_candidates(target.prior, pairs)), pilot.edges, seeded(0))
    left_out = np.delete(walk.conditional_probabilities(), places_of(walk.target.prior, target.prior.candidates))
    assert 0 < left_out.max() < 0.05


def test_rare_symptoms_of_one_severity_are_linked_only_where_one_brings_on_another():
    rng = np.random.default_rng(0)
    severity = rng.normal(size=5000)
    odds = 3 * severity[:, None] - 3 + rng.logistic(size=(5000, 6))
    odds[:, 1] += 1.5 * (odds[:, 0] > 0)
    result = fit(named(1 * (odds > 0)).assign(severity=severity))
    assert found(result) == {frozenset((f"v{v}", "severity")) for v in range(6)} | {frozenset(("v0", "v1"))}


def test_a_u_shaped_link_is_found_and_a_straight_one_has_no_curve():
    table, truth = ring(6, 600)
    assert not len(fit(table).curves)
    table["u"] = table.v0**2 + np.random.default_rng(1).normal(size=600)
    assert found(fit(table)) == truth | {frozenset(("u", "v0"))}


@pytest.mark.parametrize(
    "kind", ["normal", "few rows with gaps", "mostly gaps", "rare symptoms", "mostly zeros", "heavy tails"]
)
def test_noise_gives_no_edge(kind):
    edges = 0
    for seed in range(4):
        rng = np.random.default_rng(seed)
        table = {
            "normal": named(rng.normal(size=(200, 30))),
            "few rows with gaps": with_gaps(named(rng.normal(size=(20, 30))), 0.3, seed),
            "mostly gaps": with_gaps(named(rng.normal(size=(300, 20))), 0.7, seed),
            "rare symptoms": named((rng.random((500, 40)) < 0.02).astype(int)),
            "mostly zeros": named(rng.lognormal(size=(150, 40)) * (rng.random((150, 40)) < 0.08)),
            "heavy tails": named(rng.standard_cauchy(size=(100, 30))),
        }[kind]
        edges += len(found(fit(table)))
    assert edges <= 1


def test_gaps_in_a_short_table_cost_little_more_than_the_rows_that_they_take():
    gappy = complete = 0
    for seed in range(5):
        table, truth = ring(30, 100, seed, link=0.45)
        gappy += len(found(fit(with_gaps(table, 0.4, seed))) & truth)
        complete += len(found(fit(table[:36])) & truth)
    assert gappy > 0.75 * complete > 50


def test_missing_cells_in_a_long_table_make_no_edge():
    table, truth = ring(8, 100_000)
    result = fit(with_gaps(table, 0.1))
    assert found(result) == truth


def test_constraints_hold_and_a_start_is_only_a_start():
    table, truth = ring(8, 500)
    result = fit(table, required=[("v0", "v4")], forbidden=[("v1", "v2")])
    assert frozenset(("v0", "v4")) in found(result) and frozenset(("v1", "v2")) not in found(result)
    assert all(graph.tolist().count([0, 4]) == 1 and [1, 2] not in graph.tolist() for graph in result.graphs)
    assert found(fit(table, start=[("v0", "v3"), ("v5", "v2")])) == truth


@pytest.mark.parametrize("p", [10, ALL_PAIRS_UP_TO + 10])
@pytest.mark.parametrize("first", [3000, 23_000, 300_000])
def test_a_saved_run_goes_on_as_if_it_had_never_stopped(tmp_path, p, first):
    table = with_gaps(ring(p, 120)[0], 0.05)
    stopped = fit(table, updates=first)
    stopped.save(tmp_path / "run.bfviz")
    opened = bfviz.open_run(tmp_path / "run.bfviz")
    pd.testing.assert_frame_equal(opened.edges, stopped.edges)
    pd.testing.assert_frame_equal(opened.resume(updates=900_000 - first).edges, fit(table, updates=900_000).edges)


def test_a_run_saved_during_its_pilot_comes_to_the_same_end(tmp_path):
    table = ring(10, 200)[0]
    stopped = fit(table, seconds=0.001)
    assert stopped.updates == 0 and stopped.diagnostics.warming and not stopped.converged
    stopped.save(tmp_path / "run.bfviz")
    pd.testing.assert_frame_equal(bfviz.open_run(tmp_path / "run.bfviz").resume().edges, fit(table).edges)


def test_retuning_reaches_what_a_fresh_run_does():
    table = ring(10, 100)[0]
    run = fit(table).reopen()
    run.retune(prior="imom")
    retuned, fresh = run.complete(), fit(table, prior="imom")
    assert retuned.converged and retuned.scale == fresh.scale
    one, other = (result.pairs.set_index(["source", "target"]).probability for result in (retuned, fresh))
    assert (one - other).abs().max() < 0.05


def test_dask_gives_the_same_edges():
    distributed = pytest.importorskip("distributed")
    table = ring(10, 100)[0]
    with distributed.Client(n_workers=1, threads_per_worker=2, dashboard_address=None) as client:
        remote = fit(table, executor=client.get_executor(pure=False))
    pd.testing.assert_frame_equal(remote.edges, fit(table).edges)


def test_few_rows_leave_room_for_a_scale_that_suits_ordinary_effects():
    assert fit(ring(40, 100, link=0.25)[0], updates=1000).scale == 0.1


def test_many_weak_edges_bring_the_scale_down_and_noise_leaves_it_alone():
    assert fit(ring(40, 200, link=0.13)[0], updates=1000).scale < 0.2
    assert fit(ring(40, 200, link=0)[0], updates=1000).scale > 1
