"""Columns that are made from other columns are set aside, joined or split. Honest ones are left alone."""

import json

import numpy as np
import pandas as pd
import pytest

from bfviz.data import Prepared
from tests.data.helpers import automatic, beside_noise, linked, noise, note, undone


def items(rows=400, count=8, seed=0):
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(rows, 1)) + rng.normal(size=(rows, count))
    return pd.DataFrame(np.digitize(latent, [-1.5, -0.5, 0.5, 1.5]) + 1).add_prefix("q")


def with_gaps(frame, share):
    return frame.mask(np.random.default_rng(1).random(frame.shape) < share)


@pytest.mark.parametrize(
    "score",
    [
        lambda q: q.sum(axis=1),
        lambda q: q.mean(axis=1).round(1),
        lambda q: q.q0 + q.q1,
        lambda q: q.q0 + (6 - q.q1) + q.q4 + q.q7,
        lambda q: q.fillna(0) @ np.linspace(0.2, 1, 8),
        lambda q: q.sum(axis=1, skipna=False),
        lambda q: q.mean(axis=1).round(),
        lambda q: np.log(q.sum(axis=1)),
        lambda q: q.sum(axis=1) + 5 * (q.index % 100 == 0),
    ],
    ids=[
        "sum",
        "rounded mean",
        "two items",
        "reversed item",
        "weighted",
        "only if complete",
        "whole mean",
        "log",
        "a few slips",
    ],
)
@pytest.mark.parametrize("share", [0, 0.03, 0.15])
def test_a_score_is_set_aside(score, share):
    frame = with_gaps(items(), share)
    frame.insert(0, "PHQ", score(frame))
    data = automatic(frame)
    assert list(data.set_aside) == ["PHQ"] and "PHQ" in undone(frame, data, "total").names


def test_subscales_a_total_a_mean_and_a_change():
    frame = items(count=12).join(noise(400))
    frame["A"], frame["B"] = frame.iloc[:, :6].sum(axis=1), frame.iloc[:, 6:12].sum(axis=1)
    frame = frame.assign(AB=frame.A + frame.B, per_item=(frame.A + frame.B) / 12, after=frame.n0 + frame.n1 / 2)
    frame = frame.assign(change=frame.after - frame.n0).drop(columns="n1")
    assert set(automatic(frame).set_aside) == {"A", "B", "AB", "per_item", "change"}


def test_of_three_unnamed_columns_the_last_is_the_computed_one():
    frame = noise(100, 3).assign(after=lambda f: f.n0 + f.n1, gain=lambda f: f.n1).drop(columns="n1")
    assert list(automatic(frame).set_aside) == ["gain"]


def test_a_total_at_the_end_of_more_columns_than_rows():
    frame = items(rows=120, count=200)
    assert list(automatic(frame.assign(first_total=frame.iloc[:, :9].sum(axis=1))).set_aside) == ["first_total"]


def test_a_total_stays_without_its_items_or_with_a_part_to_play():
    frame = items().assign(total=lambda q: q.sum(axis=1))
    assert not automatic(frame, variables=["q0", "q1", "total"]).set_aside
    assert "total" in automatic(frame, associated_with="total").names


@pytest.mark.parametrize("frame", [items(count=5), noise(400, 5), noise(400, 2)], ids=["ratings", "numbers", "two"])
def test_keeping_a_total_costs_no_item(frame):
    frame = frame.assign(total=frame.sum(axis=1))
    assert not undone(frame, automatic(frame), "total").set_aside
    assert list(automatic(frame, columns={frame.columns[0]: "keep"}).set_aside) == ["total"]


def test_close_relations_are_no_totals():
    rng = np.random.default_rng(2)
    frame = items().join(noise(400, 3, seed=1))
    frame["total"] = frame.iloc[:, :8].sum(axis=1) + rng.normal(0, 1, 400)
    frame["inches"] = (frame.n0 / 2.54).round(2)
    frame[["rare1", "rare2", "rare3"]] = 0.0
    frame.loc[:1, ["rare1", "rare2", "rare3"]] = [[1, 0, 1], [0, 2, 2]]
    assert not automatic(frame).set_aside


def test_curves_that_nearly_determine_each_other_are_no_totals():
    rng, wavelengths = np.random.default_rng(0), np.linspace(0, 1, 30)
    spectra = rng.normal(size=(300, 3)) @ np.vander(wavelengths, 3).T + rng.normal(0, 0.01, (300, 30))
    assert not automatic(pd.DataFrame(spectra).round(4)).set_aside


def test_bands_and_recodings_are_set_aside_and_a_follow_up_is_not():
    frame = items().assign(score=lambda q: q.sum(axis=1), age=np.random.default_rng(1).integers(18, 80, 400))
    severity = pd.cut(frame.score, [0, 18, 28, 40], labels=["mild", "moderate", "severe"]).astype(str)
    frame = frame.assign(severity=severity, case=frame.score > 25, q2_r=6 - frame.q2, Zq3=frame.q3 / 1.2 - 2.5)
    frame = frame.assign(age_group=frame.age // 20, q1_after=items(seed=1).q1, q10=frame.q1 // 3)
    assert set(automatic(frame).set_aside) == {"score", "severity", "case", "q2_r", "Zq3", "age_group"}


@pytest.mark.parametrize("frame", [items(count=14), 1 * (items(count=14) > 3)], ids=["ratings", "symptoms"])
def test_a_cut_off_is_set_aside_without_its_total(frame):
    total = frame.iloc[:, 2:11].sum(axis=1)
    frame = with_gaps(frame.assign(case=np.where(total > total.quantile(0.7), "yes", "no")), 0.02)
    data = automatic(frame)
    assert list(data.set_aside) == ["case"] and "case" in undone(frame, data, "total").names


def test_a_diagnosis_that_only_goes_with_the_items_is_no_cut_off():
    frame = items().assign(case=lambda q: q.sum(axis=1) + 2 * noise(400).n0 > 27, high=lambda q: q.q3 > 3)
    assert not automatic(frame).set_aside
    assert not automatic((items(count=4) > 3).assign(either=lambda q: q.any(axis=1))).set_aside


@pytest.mark.parametrize("seed", range(12))
def test_a_cause_that_parts_few_rows_by_chance_is_no_cut_off(seed):
    cause = noise(70, 1, seed).to_numpy()
    assert not automatic((noise(70, 20, seed + 100) + 2 * cause).assign(ill=cause > 0.3)).set_aside


def test_a_cut_off_in_few_rows_is_set_aside_if_it_would_link_its_items():
    assert list(automatic(noise(90, 5).assign(case=lambda f: f.sum(axis=1) > 0.5)).set_aside) == ["case"]


def test_a_disease_with_many_clear_signs_is_no_cut_off():
    rng = np.random.default_rng(1)
    disease = rng.integers(2, size=(300, 1))
    signs = pd.DataFrame(disease ^ (rng.random((300, 25)) < 0.15)).add_prefix("sign")
    assert not automatic(signs.assign(disease=disease)).set_aside


def test_a_ratio_is_set_aside_only_beside_its_parts():
    rng = np.random.default_rng(0)
    frame = beside_noise(height=rng.normal(170, 9, 300).round(), weight=rng.normal(75, 12, 300).round())
    frame = frame.assign(BMI=(1e4 * frame.weight / frame.height**2).round(1), heart_rate=rng.normal(70, 8, 300))
    assert list(automatic(frame).set_aside) == ["BMI"] and not automatic(frame.drop(columns="height")).set_aside


def regions(rows=300):
    return pd.Series(np.random.default_rng(0).choice(["north", "northeast", "south", "west"], rows), name="region")


@pytest.mark.parametrize("options", [{}, {"drop_first": True}, {"dtype": int, "prefix_sep": ""}])
def test_indicators_are_joined(options):
    region = regions()
    frame = pd.get_dummies(region.to_frame(), **options).join(noise(300))
    data = automatic(frame)
    assert data.names == ["n0", "n1", "region"] and data.levels[2] == 4 and not data.ordered[2]
    assert pd.crosstab(region, data.values[2]).gt(0).sum().eq(1).all()
    again = Prepared.from_record(json.loads(json.dumps(data.record())), **data.arrays())
    np.testing.assert_array_equal(again.encode(frame[:5])[0][2], data.values[2, :5])
    assert undone(frame, data, "joined").names == list(frame.columns)
    assert automatic(frame, adjust_for="region").covariates.shape == (3, 300)


@pytest.mark.parametrize("drop_first", [False, True])
@pytest.mark.parametrize("no, yes", [(1, 2), (2, 1), ("no", "yes"), ("Unchecked", "Checked"), ("nein", "ja")])
def test_indicators_in_any_coding_are_joined(no, yes, drop_first):
    ticks = pd.get_dummies(regions().to_frame(), drop_first=drop_first)
    frame = ticks.map(lambda tick: yes if tick else no).join(noise(300))
    data = automatic(frame)
    assert data.names == ["n0", "n1", "region"]
    assert ((data.values[2] == data.labels[2].index("south")) == ticks["region_south"]).all()
    again = Prepared.from_record(json.loads(json.dumps(data.record())), **data.arrays())
    np.testing.assert_array_equal(again.encode(frame[:1])[0][2], data.values[2, :1])


def test_of_two_opposites_coded_1_and_2_the_first_stays_and_honest_questions_all_do():
    questions = (items() > 3) + 1
    assert not automatic(questions).set_aside
    assert list(automatic(questions.assign(male=[1, 2] * 200, female=[2, 1] * 200)).set_aside) == ["female"]


def test_indicators_with_no_shared_name_and_a_choice_of_some():
    frame = pd.get_dummies(regions()).join(noise(300))
    assert automatic(frame).labels[2] == ["north", "northeast", "south", "west"]
    assert automatic(frame, variables=["north", "south", "n0"]).names == ["north", "south", "n0"]


def test_indicators_beside_their_source_are_set_aside():
    frame = pd.get_dummies(regions(), prefix="is").join(regions()).join(noise(300))
    assert automatic(frame).names == ["region", "n0", "n1"]


def test_boxes_that_are_ticked_or_empty():
    ticks = np.random.default_rng(0).random((300, 3)) < 0.4
    frame = pd.DataFrame(np.where(ticks, ["Bus", "Car", "Bike"], None), columns=["Q1_1", "Q1_2", "Q1_3"]).join(
        noise(300)
    )
    data = automatic(frame)
    assert data.names[2:] == ["Q1_1: Bus", "Q1_2: Car", "Q1_3: Bike"] and (ticks == data.values[2:].T).all()
    assert (ticks == data.encode(frame)[0][2:].T).all()
    one_only = pd.get_dummies(regions(), prefix="region", dtype=float).replace(0, np.nan).join(noise(300))
    assert (joined := automatic(one_only)).names[2:] == ["region"] and not np.isnan(joined.encode(one_only)[0]).any()
    skipped_together = beside_noise(**dict.fromkeys("abc", [1, np.nan] * 30))
    assert automatic(skipped_together).names == ["n0", "n1"]


def test_many_empty_lists_are_no_answers():
    frame = beside_noise(why=["a;b", "a;c", "b;c", "a;b;c", "a", "b", "c", None, None, None, None, None] * 30)
    assert (np.isnan(automatic(frame).values[2]) == frame["why"].isna()).all()


def test_rare_symptoms_are_not_joined():
    symptoms = pd.DataFrame(np.random.default_rng(0).random((300, 60)) < 0.02).add_prefix("symptom_")
    assert not note(automatic(symptoms), "joined")


@pytest.mark.parametrize("separator", [";", ", ", "|"])
def test_ticked_options_are_split(separator):
    options = np.array(["Cost", "Distance", "Fear, or shame"])
    ticks = np.random.default_rng(0).random((300, 3)) < 0.5
    frame = beside_noise(why=[separator.join(options[row]) for row in ticks])
    frame["n0"] += ticks[:, 1]
    data = automatic(frame)
    assert data.names[2:] == [f"why: {option}" for option in options] and ("n0", "why: Distance") in linked(data)
    np.testing.assert_array_equal(data.values[2:].T, ticks)
    assert data.encode(pd.DataFrame({"why": ["Distance"]}))[0][2:, 0].tolist() == [0, 1, 0]
    assert automatic(frame, variables=["why", "n0"]).p == 4 and "why" in undone(frame, data, "split").names


@pytest.mark.parametrize(
    "labels",
    [
        ["Yes, often", "Yes, once", "No"],
        ["Austin, TX", "Dallas, TX", "Paris, TX", "Paris, France", "Monaco"],
        ["0|0", "0|1", "1|1"],
        ["White", "Black/African", "Asian/Pacific", "Other/mixed"],
    ],
)
def test_labels_with_commas_are_not_split(labels):
    assert automatic(beside_noise(x=labels * 20)).names == ["x", "n0", "n1"]


def test_row_numbers_are_set_aside():
    rng = np.random.default_rng(0)
    group = np.arange(200) // 100
    frame = beside_noise(X=rng.permutation(300)[:200], line=np.arange(200) + 7, group=group)
    frame = frame.assign(rank=rng.permutation(200), age=np.sort(rng.integers(18, 80, 200)))
    frame["lfd"] = np.sort(rng.permutation(300)[:200]) + 1000
    data = automatic(frame)
    assert list(data.set_aside) == ["X", "line", "lfd"] and "line" in undone(frame, data, "row_numbers").names
    assert "line" in automatic(frame, variables=["line", "group"]).names


def test_timestamps_are_set_aside_and_dates_of_birth_are_not():
    rng = np.random.default_rng(0)
    began = pd.Timestamp("2024-03-01") + pd.to_timedelta(np.sort(rng.integers(3 * 10**6, size=200)), "s")
    born = pd.Timestamp("1950-01-01") + pd.to_timedelta(rng.integers(20_000, size=200), "D")
    data = automatic(beside_noise(began=began, ended=(began + pd.Timedelta("5min")).astype(str), born=born))
    assert list(data.set_aside) == ["began", "ended"] and not data.transformed


def test_what_survey_tools_write_beside_the_answers_is_set_aside():
    rng = np.random.default_rng(0)
    seconds, status = 1_700_000_000 + rng.integers(10**6, size=100), rng.choice([0, 2], 100)
    frame = beside_noise(
        started=seconds, submit_time=1000 * seconds, endurance=rng.normal(9, 1, 100), phq_complete=status
    )
    assert list(automatic(frame).set_aside) == ["started", "submit_time"]
    assert "phq_complete" in automatic(frame.assign(record_id=range(100))).set_aside


@pytest.mark.parametrize("write", ["/".join, " + ".join, str])
def test_other_ways_to_write_a_list(write):
    ticks = np.random.default_rng(0).random((300, 3)) < 0.6
    lists = [write(np.array(["bus", "car", "tram"])[row].tolist()) for row in ticks]
    np.testing.assert_array_equal(automatic(beside_noise(how=lists)).values[2:].T, ticks)


@pytest.mark.parametrize("seed", range(5))
def test_a_cause_with_many_sure_signs_is_no_band_of_their_sum(seed):
    rng = np.random.default_rng(seed)
    cause = rng.integers(3, size=(300, 1))
    signs = np.where(rng.random((300, 6)) < 0.06, rng.integers(3, size=(300, 6)), cause)
    assert not automatic(with_gaps(pd.DataFrame(np.c_[signs, cause]).add_prefix("q"), 0.1)).set_aside


@pytest.mark.parametrize("formula", ["n0 / n2", "n0 * n2 / 22.5", "100 * n3 / n1**2"])
def test_an_exact_ratio_is_set_aside_whatever_its_name(formula):
    frame = np.exp(noise(300, 5) / 3).round(2)
    computed = frame.eval(formula)
    assert list(automatic(frame.assign(marker=computed.round(3))).set_aside) == ["marker"]
    assert not automatic(frame.assign(marker=(computed * np.exp(noise(300, seed=1).n0 / 30)).round(3))).set_aside


def test_a_mechanism_that_one_cause_can_settle_is_no_cut_off():
    jam, spare, fault = np.random.default_rng(0).random((3, 2000)) < [[0.1], [0.3], [0.1]]
    frame = beside_noise(jam=jam & ~spare, spare=spare, fault=fault | jam & ~spare)
    assert not automatic(frame.assign(stopped=frame.fault & ~spare)).set_aside
