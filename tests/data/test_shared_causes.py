"""Variables that only share their causes get no edge, and those with a link of their own keep it."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bfviz
from tests.data.helpers import automatic

pytestmark = pytest.mark.slow

NAMES = [f"d{i}" for i in range(8)]


def among_outcomes(result):
    edges = result.edges.query("probability > 0.9 and source in @NAMES and target in @NAMES")
    return {tuple(sorted(pair)) for pair in zip(edges.source, edges.target, strict=True)}


def outcomes(rng, score, binary):
    """Eight that follow the score, of which the second also follows the first."""
    columns = {}
    for name in NAMES:
        own = score + (1.5 if binary else 0.3) * columns["d0"] if name == "d1" else score
        columns[name] = 1 * (rng.random(len(own)) < expit(own)) if binary else own + rng.normal(size=len(own))
    return pd.DataFrame(columns)


def driven(kind, rows=3000):
    rng = np.random.default_rng(1)
    age, weight, sex, site = rng.normal(size=rows), rng.normal(size=rows), rng.integers(2, size=rows), np.arange(rows)
    site = rng.permutation(site % 60)
    score, other = {
        "two numbers": (1.5 * age + 1.5 * weight - 1, weight),
        "age and sex": (1.5 * age + 2.5 * sex - 2, np.array(["f", "m"])[sex]),
        "faster growth": (age * (0.3 + sex) + 0.5 * sex, np.array(["f", "m"])[sex]),
        "many sites": (1.2 * age + 1.5 * rng.normal(size=60)[site] - 1, [f"site {number}" for number in site]),
    }[kind]
    return outcomes(rng, score, binary=kind != "faster growth").assign(age=age, other=other)


@pytest.mark.parametrize("held", [[], ["age", "other"]], ids=["in the network", "held fixed"])
@pytest.mark.parametrize("kind", ["two numbers", "age and sex", "faster growth", "many sites"])
def test_two_causes_link_nothing_that_they_drive(kind, held):
    assert among_outcomes(bfviz.fit(driven(kind), adjust_for=held)) == {("d0", "d1")}


def test_a_site_with_few_rows_in_each_links_nothing():
    assert among_outcomes(bfviz.fit(driven("many sites", 500))) <= {("d0", "d1")}


def test_a_category_of_many_levels_gets_the_edges_that_it_clearly_has_and_no_others():
    rng = np.random.default_rng(0)
    site = rng.integers(60, size=3000)
    frame = pd.DataFrame(rng.normal(size=(3000, 8)), columns=NAMES).assign(site=[f"site {number}" for number in site])
    frame[NAMES[:3]] += 0.25 * rng.normal(size=(60, 3))[site]
    edges = bfviz.fit(frame).edges.query("probability > 0.5 and target == 'site'")
    assert sorted(edges.source) == NAMES[:3]


def test_covariates_that_only_add_up_get_no_joint_columns():
    rng = np.random.default_rng(0)
    age, weight = rng.normal(size=(2, 3000))
    data = automatic(outcomes(rng, age + weight, False).assign(age=age, other=weight), adjust_for=["age", "other"])
    assert not any(covariate.joint for covariate in data.adjustments)


def test_new_samples_get_the_joint_columns_of_the_fitted_ones():
    frame = driven("faster growth")
    result = bfviz.fit(frame, adjust_for=["age", "other"])
    assert result.data.adjustments[-1].joint
    np.testing.assert_allclose(result.data.encode_covariates(frame[:50]), result.data.covariates[:, :50], atol=1e-9)
    with pytest.warns(UserWarning, match="other is missing"):
        assert np.isfinite(result.predict(frame[:5].drop(columns="other"), target="d2").predicted).all()


def diary(subjects, visits):
    """With a link between the first two outcomes, between subjects and within them."""
    rng = np.random.default_rng(0)
    values = (rng.normal(size=(subjects, visits, 8)) + 0.8 * rng.normal(size=(subjects, 1, 8))).reshape(-1, 8)
    values[:, 1] += 0.5 * values[:, 0]
    rows = np.arange(len(values))
    return pd.DataFrame(values, columns=NAMES).assign(id=rows // visits + 1, visit=rows % visits + 1)


@pytest.mark.parametrize("levels", ["fm", "abcd"])
def test_what_describes_the_subject_links_nothing_that_it_drives(levels):
    frame = diary(400, 10)
    kind = np.random.default_rng(1).integers(len(levels), size=401)[frame.id]
    frame[NAMES] = frame[NAMES].add(1.2 * (kind % 2), axis=0)
    assert among_outcomes(bfviz.fit(frame.assign(kind=np.array(list(levels))[kind]))) == {("d0", "d1")}


def test_a_change_between_two_visits_links_nothing_that_changes():
    frame = diary(2000, 2)
    frame[NAMES] = frame[NAMES].add(0.5 * frame.visit, axis=0)
    assert among_outcomes(bfviz.fit(frame)) == {("d0", "d1")}


def test_what_describes_the_subject_is_judged_on_the_number_of_subjects():
    frame = diary(60, 40)
    traits = np.random.default_rng(1).normal(size=(61, 12))[frame.id]
    result = bfviz.fit(frame.join(pd.DataFrame(traits).add_prefix("trait")))
    assert result.edges.query("probability > 0.9")[["source", "target"]].to_numpy().tolist() == [["d0", "d1"]]
    pair = result.pairs_among(["trait0", "trait1"]).iloc[0]
    assert pair.effect_high - pair.effect_low > 3 / np.sqrt(60)


def test_ratings_at_the_floor_are_not_linked_to_the_visit():
    frame = diary(60, 20)
    frame[NAMES] = np.digitize(frame[NAMES], [1, 2, 2.8])
    assert bfviz.fit(frame).edges.query("probability > 0.9 and target == 'visit'").empty


def test_an_interaction_shows_within_subjects():
    frame = diary(60, 20)
    changes = frame[NAMES] - frame.groupby("id")[NAMES].transform("mean")
    frame["d4"] += changes.d2 * changes.d3
    assert {("d2", "d4"), ("d3", "d4")} <= among_outcomes(bfviz.fit(frame))
