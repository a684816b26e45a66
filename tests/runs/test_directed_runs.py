"""What users get from the directed model."""

import pickle
from concurrent.futures import Executor, Future
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bfviz
from bfviz import InputError
from tests.runs.test_runs import assert_same, star, sure

pytestmark = pytest.mark.slow


def fit(frame, **options):
    return bfviz.fit(frame, **{"model": "dag", "chains": 2, "updates": 400_000} | options)


def arcs(result):
    return result.arcs.set_index(["source", "target"]).probability


def chain(n, p=3, flips=0.15, seed=0):
    changes = np.random.default_rng(seed).random((n, p)) < np.r_[0.5, np.full(p - 1, flips)]
    return pd.DataFrame(changes.cumsum(axis=1) % 2, columns=list("abcdefgh")[:p])


def links(*pairs):
    return set(map(frozenset, pairs))


def test_the_count_of_levels_points_no_arrow():
    rng = np.random.default_rng(0)
    many = rng.integers(10, size=600)
    frame = pd.DataFrame({"many": [chr(97 + k) for k in many], "two": rng.random(600) < 0.1 + 0.8 * (many % 2)})
    assert arcs(fit(frame)).to_dict() == pytest.approx({("many", "two"): 0.5, ("two", "many"): 0.5})


def test_tiers_point_an_arc_and_those_that_follow_from_it():
    found = arcs(fit(chain(2000), tiers=[["a"], ["b"]]))
    assert found["a", "b"] > 0.99 and found["b", "c"] > 0.9
    assert ("b", "a") not in found


def test_a_variable_keeps_nine_parents():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((6000, 9)) < 0.15).add_prefix("cause")
    frame["effect"] = frame.any(axis=1)
    result = fit(frame)
    assert result.cliques.iloc[0]["size"] == 10 and not result.diagnostics.capped
    assert fit(frame, max_parents=3).diagnostics.capped


NOISE = {
    "binary": lambda rng: rng.integers(2, size=(200, 30)),
    "ten levels": lambda rng: rng.integers(10, size=(300, 20)),
    "rare values": lambda rng: rng.random((500, 30)) < 0.02,
    "25 rows": lambda rng: rng.integers(2, size=(25, 30)),
}


@pytest.mark.parametrize("kind", NOISE)
def test_noise_gives_no_edge_at_any_scale_that_can_be_chosen(kind):
    frame = pd.DataFrame(NOISE[kind](np.random.default_rng(0))).map("level {}".format)
    for scale in ("auto", 2.0, (40 / len(frame)) ** 0.5, 20 / len(frame)):
        assert not sure(fit(frame, scale=scale))


@pytest.mark.parametrize("data_type", ["categorical", "gaussian"])
def test_missing_cells_make_no_edge(data_type):
    rng = np.random.default_rng(0)
    frame = chain(3000).join(pd.DataFrame(rng.integers(2, size=(3000, 12))).add_prefix("noise"))
    if data_type == "gaussian":
        frame = frame * 0 + np.c_[rng.normal(size=(3000, 3)).cumsum(axis=1), rng.normal(size=(3000, 12))]
    gaps = rng.random(frame.shape) < np.r_[0, 0.5, 0, np.full(12, 0.4)]
    gaps[:, -3:] = gaps[:, -1:]
    assert sure(fit(frame.mask(gaps), data_type=data_type)) == links("ab", "bc")


def test_a_covariate_is_held_fixed():
    rng = np.random.default_rng(0)
    age = rng.normal(size=(500, 1))
    frame = pd.DataFrame(np.c_[age + rng.normal(size=(500, 3)), age], columns=["a", "b", "c", "age"])
    frame["b"] += frame.a
    assert sure(fit(frame, adjust_for=["age"])) == links("ab")


def test_known_pairs_that_prove_right_lift_the_others_on_their_list():
    rng = np.random.default_rng(2)
    x = rng.normal(size=(200, 30))
    x[:, 15:] += np.r_[np.full(10, 0.7), np.full(5, 0.12)] * x[:, :15]
    frame = pd.DataFrame(x).add_prefix("x")
    true = [(f"x{v}", f"x{v + 15}") for v in range(15)]
    plain, told, misled = (
        fit(frame, known=known).pairs.set_index(["source", "target"]).probability[true[10:]].mean()
        for known in ((), true, [(f"x{v}", f"x{v + 1}") for v in range(15)])
    )
    assert told > plain + 0.2
    assert misled == pytest.approx(plain, abs=0.05)


def test_the_first_of_two_equal_columns_shows_their_edge():
    frame = chain(1000, 2).assign(copy=lambda table: 1 - table.a)
    assert sure(fit(frame), 0.6) == links("ab", ("a", "copy"))


def test_the_scale_does_not_depend_on_the_seed_and_retuning_matches_a_fresh_run():
    frame = chain(2000, p=8, flips=0.42)
    first, fresh = fit(frame, seed=5), fit(frame, prior="mom", updates=None)
    assert first.scale == fit(frame, seed=6).scale < 2
    run = first.reopen()
    run.retune(prior="mom")
    run.extend()
    retuned = run.complete()
    assert retuned.converged and retuned.scale == fresh.scale
    assert arcs(retuned).sub(arcs(fresh), fill_value=0).abs().max() < 0.05


class Travelling(Executor):
    """Chains go there and back as they would to another process."""

    def submit(self, function, *arguments):
        future = Future()
        future.set_result(pickle.loads(pickle.dumps(function(*pickle.loads(pickle.dumps(arguments))))))
        return future


@pytest.mark.parametrize("data_type", ["categorical", "gaussian"])
def test_neither_saving_nor_travel_changes_a_run(data_type, tmp_path):
    frame, options = star(10, 150, missing=0.05), {"data_type": data_type, "known": [("v0", "v1"), ("v0", "v2")]}
    fit(frame, updates=150_002, **options).save(tmp_path / "run")
    resumed = bfviz.open_run(tmp_path / "run").resume(updates=249_998, executor=Travelling())
    assert_same(fit(frame, **options), resumed)


@pytest.mark.parametrize("name", ["chain0/ladder", "pilot_graph", "guide_partners", "guide_first", "pilot_cells"])
def test_a_damaged_state_never_reaches_a_kernel(name, tmp_path):
    result = fit(star(6, 100, missing=0.05), updates=10_000)
    replace(result, state=result.state | {name: result.state[name] + 100}).save(tmp_path / "run")
    with pytest.raises(InputError, match="not sound"):
        bfviz.open_run(tmp_path / "run")


def test_an_earlier_releases_run_keeps_its_score():
    (path,) = (Path(__file__).parents[1] / "saved/format2").glob("dag*")
    resumed = bfviz.open_run(path).resume(updates=1000)
    assert "jump" in resumed.diagnostics.acceptance
    assert "likelihood-ratio statistics" in resumed.methods()


@pytest.mark.parametrize("options", [{"max_parents": 8}, {"tiers": [["a"], ["b"]]}], ids=str)
def test_the_dissertations_test_refuses_what_it_cannot_do(options):
    with pytest.raises(InputError, match="max_parents up to 7|neither tiers"):
        fit(chain(100), correct_thin_tables=False, **options)
