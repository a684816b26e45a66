"""With no options, the data choose the model."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import bfviz
from benchmarks.calibration import directed_tables, items_with_gaps, numbers, symptoms
from benchmarks.common import UNDIRECTED, f1, found
from benchmarks.hdbcs import gaussian_network
from bfviz.engine import choosing
from bfviz.engine.scores.regression import make_design
from bfviz.models.dag import Dag

pytestmark = pytest.mark.slow
SHORT = {"updates": 60_000}


@pytest.mark.parametrize(
    ("simulate", "model"),
    [(numbers, "pairwise"), (items_with_gaps, "pairwise"), (symptoms, "pairwise"), (directed_tables, "dag")],
)
def test_the_model_that_made_the_data_is_chosen(simulate, model):
    table, truth = simulate(20, 3000, 2, np.random.default_rng(11))
    result = bfviz.fit(table, **SHORT)
    assert result.model == model and f1(found(result), truth) > 0.75
    assert model in result.choice.partition("was chosen, as")[0] and result.choice in result.methods()


def test_numbers_with_many_colliders_choose_the_directed_model():
    assert bfviz.fit(gaussian_network(40, 300)[0], **SHORT).model == "dag"


def test_a_directed_network_with_gaps_is_still_chosen():
    rng = np.random.default_rng(5)
    table = directed_tables(20, 3000, 2, rng)[0]
    assert bfviz.fit(table.mask(rng.random(table.shape) < 0.1), **SHORT).model == "dag"


def test_an_xor_triple_is_found_among_noise():
    bits = np.random.default_rng(0).integers(2, size=(120, 100))
    bits[:, 70] = bits[:, 3] ^ bits[:, 41]
    result = bfviz.fit(pd.DataFrame(bits).add_prefix("v"), updates=300_000)
    assert found(result) == {frozenset(pair) for pair in [("v3", "v41"), ("v3", "v70"), ("v41", "v70")]}


def test_noise_is_a_tie_and_goes_to_the_pairwise_model():
    result = bfviz.fit(pd.DataFrame(np.random.default_rng(1).integers(3, size=(300, 20))).add_prefix("v"), **SHORT)
    assert result.model == "pairwise" and "about as well" in result.choice and not found(result)


def test_a_table_too_large_for_the_directed_pilot_says_so(monkeypatch):
    monkeypatch.setattr(Dag, "affordable", lambda *_: False)
    result = bfviz.fit(directed_tables(10, 500, 2, np.random.default_rng(2))[0], **SHORT)
    assert result.model == "pairwise" and "too large" in result.choice


def test_a_run_saved_before_the_choice_shows_a_network_and_ends_as_one_that_never_stopped(tmp_path):
    table = directed_tables(12, 2000, 2, np.random.default_rng(3))[0]
    early = bfviz.fit(table, seconds=0.001)
    assert early.model == "pairwise" and found(early) and not early.converged
    early.save(tmp_path / "run.bfviz")
    resumed, whole = bfviz.open_run(tmp_path / "run.bfviz").resume(**SHORT), bfviz.fit(table, **SHORT)
    assert resumed.model == "dag"
    pd.testing.assert_frame_equal(resumed.edges, whole.edges)


def test_tables_predict_as_counting_the_other_rows_does():
    codes, levels = np.random.default_rng(4).integers([2, 3, 2], size=(40, 3)).T, np.array([2, 3, 2])
    parents = np.array([[-1, -1], [0, -1], [0, 1]])
    predicted = choosing.by_tables(codes, levels, parents)
    for v, row in product(range(3), range(0, 40, 7)):
        others, joint = np.delete(codes, row, axis=1), np.ones(levels[v])
        for level, child in product(range(levels[v]), range(3)):
            tried, given = np.where(np.arange(3) == v, level, codes[:, row]), parents[child][parents[child] >= 0]
            alike = others[child, (tried[given] == others[given].T).all(axis=1)]
            share = (np.sum(codes[child] == tried[child]) + 1) / (40 + levels[child])
            joint[level] *= (np.sum(alike == tried[child]) + share) / (len(alike) + 1)
        assert predicted[v, row] == pytest.approx(np.log(joint[codes[v, row]] / joint.sum()))


def test_a_complete_graph_predicts_alike_whether_directed_or_not():
    rng = np.random.default_rng(6)
    values = rng.normal(size=(3, 200)).cumsum(axis=0)
    values[1] = np.digitize(values[1], [-1, 1])
    design = make_design(values, np.array([0, 3, 0]), np.array([True, False, True]))
    hubs = np.zeros(3, bool)
    predictors = choosing.predictor_columns(design, np.array([[0, 1], [0, 2], [1, 2]]), np.zeros((0, 2), int), hubs)
    lead, _ = choosing.regression_lead(design, predictors, np.array([[-1, -1], [0, -1], [0, 1]]), hubs)
    assert lead == pytest.approx(0, abs=0.01)


def test_the_defaults_are_accurate_on_the_undirected_benchmarks(shared):
    scores = []
    for name in UNDIRECTED:
        truth = set(map(frozenset, pd.read_csv(shared / f"data/benchmarks/{name}_moral.csv").to_numpy()))
        result = bfviz.fit(shared / f"data/benchmarks/{name}.csv.gz", updates=500_000)
        assert result.model == "pairwise", name
        scores.append(f1(found(result), truth))
    assert np.mean(scores) >= 0.925
