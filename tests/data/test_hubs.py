"""A variable that drives hundreds of others gets those edges, and its followers get none from it alone."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bfviz

pytestmark = pytest.mark.slow

LINKED = ("g0", "g1")


def genes(signal, rng):
    """Each column of the signal with noise. The second also follows the first."""
    noise = rng.normal(size=signal.shape)
    noise[:, 1] += noise[:, 0]
    return pd.DataFrame(signal + noise).add_prefix("g")


def driven(kind, rows=200, count=300):
    rng = np.random.default_rng(4)
    a, b = rng.normal(size=(2, rows))
    slopes = rng.uniform(0.7, 1.5, (2, count)) * rng.choice([-1, 1], (2, count))
    if kind == "two numbers":
        return genes(np.c_[a, b] @ slopes, rng).assign(a=a, b=b)
    if kind == "tissue":
        tissue = rng.integers(4, size=rows)
        return genes(1.5 * rng.normal(size=(4, count))[tissue], rng).assign(a=np.array([*"wxyz"])[tissue])
    if kind == "curve":
        return genes(np.c_[a, a**2 / 2] @ slopes, rng).assign(a=a)
    if kind == "time":
        time = rng.random((rows, 1))
        return genes(1.5 * np.sin(5 * time + rng.uniform(0, 6, count)), rng).assign(a=time)
    assert kind == "product"
    return genes(np.c_[a, b] @ slopes + np.outer(a * b, slopes[0] / 2), rng).assign(a=a, b=b)


def hubs_of(result):
    return {result.data.names[hub] for hub in result.hubs}


def at_hubs_and_others(result):
    edges = result.edges.query("probability > 0.5")
    at_hub = edges.source.isin(["a", "b"]) | edges.target.isin(["a", "b"])
    return edges[at_hub], set(zip(edges.source[~at_hub], edges.target[~at_hub], strict=True))


@pytest.mark.parametrize(
    ("kind", "most"), [("two numbers", 2), ("tissue", 2), ("curve", 2), ("time", 2), ("product", 6)]
)
def test_followers_are_linked_to_their_hubs_and_not_to_each_other(kind, most):
    """Of 44,849 pairs with no link, at `most` so many get an edge. A hub that is missed leaves hundreds."""
    frame = driven(kind)
    result = bfviz.fit(frame)
    at_hubs, others = at_hubs_and_others(result)
    assert hubs_of(result) == {"a", "b"} & set(frame)
    assert len(at_hubs) > 0.95 * 300 * len(result.hubs)
    assert LINKED in others
    assert len(others - {LINKED}) <= most


@pytest.mark.parametrize("kind", ["two numbers", "tissue", "time"])
def test_gaps_in_a_hub_link_none_of_its_followers(kind):
    frame = driven(kind, count=150)
    result = bfviz.fit(frame.assign(a=frame.a[frame.index % 4 > 0]))
    assert "a" in hubs_of(result)
    assert len(at_hubs_and_others(result)[1] - {LINKED}) <= 2
    assert np.isnan(result.data.design.values[result.data.names.index("a")]).sum() == 50


@pytest.mark.parametrize(("rows", "count"), [(1500, 150), (500, 12)])
def test_rare_symptoms_of_one_severity_are_not_linked(rows, count):
    rng = np.random.default_rng(0)
    severity = rng.normal(size=rows)
    frame = pd.DataFrame(1 * (rng.random((rows, count)) < expit(1.5 * severity - 3)[:, None])).add_prefix("g")
    at_hubs, others = at_hubs_and_others(bfviz.fit(frame.assign(a=severity)))
    assert len(at_hubs) == count
    assert len(others) <= 1


@pytest.mark.parametrize(("error", "hubs"), [(0, {"a"}), (1, set())])
def test_a_severity_is_the_hub_of_a_few_symptoms_but_a_rough_measure_of_it_is_not(error, hubs):
    rng = np.random.default_rng(5)
    severity = rng.normal(size=300)
    frame = pd.DataFrame(1 * (rng.random((300, 12)) < expit(1.5 * severity - 2)[:, None])).add_prefix("g")
    assert hubs_of(bfviz.fit(frame.assign(a=rng.normal(severity, error)), model="pairwise", updates=1000)) == hubs


@pytest.mark.parametrize("model", ["auto", "dag"])
@pytest.mark.parametrize("seed", range(4))
def test_a_few_followers_of_a_curve_on_a_small_table_are_not_linked(seed, model):
    rng = np.random.default_rng(seed)
    time = rng.random((100, 1))
    frame = genes(1.5 * np.sin(5 * time + rng.uniform(0, 6, 12)), rng).assign(a=time)
    result = bfviz.fit(frame, model=model, seed=0)
    at_hubs, others = at_hubs_and_others(result)
    assert hubs_of(result) == {"a"}
    assert len(at_hubs) >= 11
    assert len(others - {LINKED}) <= 1


def test_a_rough_measure_of_a_curved_cause_is_no_hub():
    rng = np.random.default_rng(0)
    time = rng.random((300, 1))
    frame = genes(1.5 * np.sin(5 * time + rng.uniform(0, 6, 12)), rng).assign(a=rng.normal(time, 0.15))
    assert not hubs_of(bfviz.fit(frame, model="pairwise", updates=1000))


def test_what_follows_a_follower_is_not_linked_to_the_curved_hub():
    rng = np.random.default_rng(0)
    time = rng.random((300, 1))
    frame = genes(1.5 * np.sin(5 * time + np.arange(10)), rng).assign(a=time)
    result = bfviz.fit(frame.assign(last=rng.normal(frame.g3)), seed=0)
    at_hubs, others = at_hubs_and_others(result)
    assert hubs_of(result) == {"a"}
    assert ("g3", "last") in others
    assert "last" not in {*at_hubs.source, *at_hubs.target}


@pytest.mark.parametrize("kind", ["two numbers", "curve", "product"])
def test_the_best_sign_of_an_unmeasured_cause_is_no_hub(kind):
    frame = driven(kind, count=100).filter(like="g")
    assert not hubs_of(bfviz.fit(frame, model="pairwise", updates=1000))


def test_a_follower_that_is_suspected_in_vain_costs_no_hub():
    rng = np.random.default_rng(100)
    causes = rng.normal(size=(100, 3))
    slopes = rng.uniform(0.7, 1.5, (3, 12)) * rng.choice([-1, 1], (3, 12))
    frame = pd.DataFrame(rng.normal(causes @ slopes)).add_prefix("g").assign(**dict(zip("abc", causes.T, strict=True)))
    assert hubs_of(bfviz.fit(frame, model="pairwise", updates=1000)) == {"a", "b", "c"}


def test_hubs_that_only_share_a_neighbour_are_not_linked():
    rng = np.random.default_rng(0)
    between = rng.normal(size=500)
    a, b = between + rng.normal(size=(2, 500))
    frame = genes(np.repeat(np.c_[a, b], 30, axis=1), rng).assign(a=a, b=b, between=between)
    result = bfviz.fit(frame, model="pairwise")
    pairs = {frozenset(pair) for pair in result.edges.query("probability > 0.5")[["source", "target"]].to_numpy()}
    assert hubs_of(result) == {"a", "b"}
    assert {frozenset({"a", "between"}), frozenset({"b", "between"})} <= pairs
    assert frozenset({"a", "b"}) not in pairs


def test_the_effect_of_a_hub_is_not_given_its_other_followers():
    rng = np.random.default_rng(0)
    dose = rng.normal(size=400)
    result = bfviz.fit(genes(np.outer(dose, np.ones(120)), rng).assign(a=dose))
    at_hubs, _ = at_hubs_and_others(result)
    assert at_hubs.effect.median() == pytest.approx(np.sqrt(0.5), abs=0.04)
    assert "accounted for many others (1 in all)" in result.methods()


@pytest.mark.parametrize("kind", ["two numbers", "time"])
def test_the_directed_model_is_told_of_the_hubs(kind):
    result = bfviz.fit(driven(kind, count=150), model="dag", updates=200_000, seed=0)
    at_hubs, others = at_hubs_and_others(result)
    assert hubs_of(result) >= {"a"}
    assert len(at_hubs) > 0.95 * 150 * len(result.hubs)
    assert LINKED in others
    assert len(others - {LINKED}) <= 2


def test_the_arcs_of_hubs_give_way_to_what_the_user_says():
    frame = driven("two numbers", count=40)
    options = {"tiers": [["g5"], ["a", "b"]], "forbidden": [("a", "g6")], "required": [("g7", "g8")]}
    result = bfviz.fit(frame, model="dag", updates=20_000, **options)
    arcs = set(map(tuple, result.arcs.query("probability > 0")[["source", "target"]].to_numpy()))
    assert hubs_of(result) == {"a", "b"}
    assert not arcs & {("a", "g5"), ("b", "g5"), ("a", "g6"), ("g6", "a")}
    assert arcs & {("g7", "g8"), ("g8", "g7")}
