"""Covariates, weights and chosen rows, and that real files keep all their rows."""

import json

import numpy as np
import pandas as pd
import pytest

from bfviz import InputError, load
from bfviz.data import Prepared
from tests.data.helpers import automatic, linked, noise, note, undone


@pytest.mark.parametrize("labels", [np.array(list("uvwxyz")), np.array([4, 11, 2, 30, 7, 9])], ids=["words", "numbers"])
def test_a_batch_that_shifts_everything_leaves_no_edge(labels):
    rng = np.random.default_rng(1)
    lot = rng.integers(6, size=600)
    frame = (noise(600, 10) + rng.normal(0, 2, 6)[lot, None]).assign(lot=labels[lot])
    data = automatic(frame, adjust_for="lot")
    assert data.adjusted_for == ["lot"] and "lot" not in data.names and not data.discrete and not linked(data)
    assert len(linked(automatic(frame.drop(columns="lot")))) == 45


@pytest.mark.parametrize("curve", [lambda u: u, np.square, lambda u: np.sin(3 * u), lambda u: u > 0.3])
def test_a_curved_effect_of_a_number_leaves_no_edge_and_a_real_one_stays(curve):
    age = np.random.default_rng(1).uniform(18, 80, 3000)
    frame = noise(3000, 8) + 2 * curve((age[:, None] - 50) / 18)
    frame["n1"] += 0.3 * noise(3000, 8)["n0"]
    assert linked(automatic(frame.assign(age=age), adjust_for=["age"])) == {("n0", "n1")}


def test_covariates_outside_the_variables_in_annotations_and_in_new_samples():
    rng = np.random.default_rng(1)
    frame = noise(100, 6).rename(index="s{}".format)
    about = pd.DataFrame({"age": rng.normal(50, 9, 100), "sex": rng.choice(["f", "m"], 100)}, frame.index)
    data = automatic(load(frame, annotations=about), variables=["n0", "n1"], adjust_for=["age", "sex", "n5"])
    again = Prepared.from_record(json.loads(json.dumps(data.record(), allow_nan=False)), **data.arrays())
    assert again.names == ["n0", "n1"] and again.adjusted_for == ["age", "sex", "n5"]
    np.testing.assert_allclose(again.encode_covariates(frame.join(about)[:3]), data.covariates[:, :3], atol=1e-12)
    assert not again.encode_covariates(frame[["n0"]]).any()


def test_rows_that_lack_a_covariate_are_dropped_and_what_it_determines_is_set_aside():
    town = pd.Series(["Oslo", "Rome", "Pisa", None] * 25)
    data = automatic(noise(100).assign(town=town, north=town == "Oslo"), adjust_for="town")
    assert data.n == 75 and note(data, "rows_lacking").level and list(data.set_aside) == ["north"]


def test_the_most_associated_variables_are_chosen_given_the_covariates():
    rng = np.random.default_rng(1)
    frame, kind, age = noise(300, 20), rng.integers(3, size=300), rng.normal(size=300)
    frame["n3"] += kind == 1
    frame["n7"] += 3 * age
    frame = frame.assign(
        kind=np.array(["u", "v", "w"])[kind], age=age, y=age + 0.5 * frame["n9"] + rng.normal(size=300)
    )
    assert automatic(frame, associated_with="kind", variables=2).names == ["kind", "n3"]
    assert automatic(frame, associated_with="y", variables=2, adjust_for="age").names == ["y", "n9"]


def test_variables_that_chance_associates_with_the_target_are_barred_from_it():
    frame = noise(200, 1000).assign(y=lambda f: f.n0 + f.n1 + noise(200, 1, seed=1).n0)
    data = automatic(frame, associated_with="y", variables=10)
    assert {b for a, b in data.barred if a == "y"} == set(data.names) - {"y", "n0", "n1"}
    assert not automatic(frame.iloc[:, -15:], associated_with="y", variables=10).barred


@pytest.mark.parametrize("data_type", ["auto", "categorical"])
def test_where_keeps_some_rows(data_type):
    frame = noise(120).assign(town=["Oslo", "Rome", "Bern"] * 40, dose=[0, 5] * 60, ill=np.arange(120) < 60)
    data = automatic(frame, where={"town": ["oslo", "Rome"], "dose": "5", "ill": True}, data_type=data_type)
    assert data.n == 20 and data.names == ["n0", "n1", "town"] and data.labels[2] == ["Oslo", "Rome"]


def test_weights_undo_a_biased_sample_and_count_for_fewer_rows():
    frame = noise(8000, 3)
    chance = np.where((frame.n0 > 0) == (frame.n1 > 0), 0.8, 0.2)
    frame = frame.assign(survey_weight=1 / chance)[np.random.default_rng(1).random(8000) < chance]
    weighted, weights = automatic(frame), frame["survey_weight"]
    plain = undone(frame, weighted, "guessed_weights")
    assert ("n0", "n1") in linked(plain) and not linked(weighted) and weighted.p == 3
    assert weighted.design.n == pytest.approx(weights.sum() ** 2 / (weights**2).sum())


def test_weights_are_known_by_a_mean_of_one_and_the_final_ones_are_taken():
    first, more = np.exp(noise(300, seed=1).to_numpy().T / 3)
    assert automatic(noise(300).assign(weight=first / first.mean())).weighted_by == "weight"
    frame = noise(300).assign(dweight=first, pspwght=first * more)
    data = automatic(frame)
    assert (data.weighted_by, data.p) == ("pspwght", 2) and undone(frame, data, "guessed_weights").weights is None
    assert automatic(frame, variables=["n0", "n1"]).weighted_by == "pspwght"
    assert automatic(frame, model="hdbcs").weights is None


def test_a_mass_that_was_scaled_to_a_mean_of_one_stays_a_variable():
    size, other = noise(300, seed=1).to_numpy().T
    narrow, wide, pulse = (each / each.mean() for each in (np.exp(size / 6), np.exp(size / 2), np.exp(other / 5)))
    for columns in ({"weight": narrow}, {"weight": wide, "height": size + other}, {"weight": wide, "pulse": pulse}):
        data = automatic(frame := noise(300).assign(**columns))
        assert "weight" in data.names and undone(frame, data, "unused_weights").weights is not None
    assert automatic(noise(300).assign(weight=wide, height=other)).weighted_by == "weight"
    assert automatic(noise(300).assign(weight=np.tile([0.8, 0.9, 1.3], 100))).weighted_by == "weight"


def test_a_mass_and_the_weights_of_a_part_of_the_survey_stay_variables():
    mass = np.exp(noise(300, seed=1).n0 / 3)
    data = automatic(noise(300).assign(weight=mass))
    assert data.p == 3 and not any(each.level for each in data.notes)
    for column in ({"final_weight": mass}, {"dweight": mass}, {"survey_weight": mass[:100]}):
        data = automatic(frame := noise(300).assign(**column))
        assert (data.n, data.p) == (300, 3) and undone(frame, data, "unused_weights").weights is not None


@pytest.mark.parametrize(
    "options, words",
    [
        ({"where": {"town": "Pisa"}}, "'Pisa' in town, which holds Oslo, Rome"),
        ({"where": {"town": "Oslo", "w": 2}}, "leaves 0 rows"),
        ({"adjust_for": "twon"}, "Did you mean 'town'"),
        ({"adjust_for": "name"}, "too many to hold fixed"),
        ({"sample_weights": "town"}, "holds text"),
        ({"sample_weights": "n0"}, "negative"),
        ({"adjust_for": "town", "data_type": "categorical"}, "cannot honour adjust_for"),
        ({"sample_weights": "w", "levels": 3}, "cannot honour sample_weights"),
        ({"repeats": "within"}, "Name their column in group"),
    ],
)
def test_a_clear_refusal(options, words):
    frame = noise(40).assign(town=["Oslo", "Rome"] * 20, w=[1, 2] * 20, name=[f"k{i}x" for i in range(40)])
    with pytest.raises(InputError, match=words):
        automatic(frame, **options)


@pytest.mark.slow
def test_no_real_file_loses_a_variable_or_a_row_to_a_guess(shared):
    folder = shared / "data"
    paths = [*folder.glob("benchmarks/*.gz"), *folder.glob("tables/[bcmt]*"), *folder.glob("tables/*.tsv")]
    for path in [*paths, folder / "snp/asthma.csv"]:
        table = load(path)
        data = automatic(table)
        assert set(data.set_aside.values()) <= {"with a constant value"}, path.name
        assert data.n == len(table.frame) and not data.transformed, path.name
        experiments, species = path.name.startswith("sachs"), path.name.startswith("mushroom")
        assert bool(len(data.covariates)) == experiments, path.name
        findings = {each.kind for each in data.notes if each.level} - {"frequencies"}
        assert findings == ({"unnamed_blocks"} if experiments else {"possible_blocks"} if species else set()), path.name
