import numpy as np
import pandas as pd
import pytest

import bfviz
from benchmarks.simulated import binary_rows, in_groups, normal_rows, with_gaps
from bfviz import cli
from bfviz.analysis import differences
from bfviz.analysis.stacking import stacked
from bfviz.data import prepare
from bfviz.engine.neighbours import neighbours_of, places_among

QUICK = {"model": "pairwise", "updates": 30_000}


def differing(groups):
    return {frozenset(pair) for pair in groups.differences()[["source", "target"]].values}


@pytest.fixture(scope="module")
def table():
    """A chain of five. The second group lacks its first link, and has other means and spreads."""
    rng, effects = np.random.default_rng(1), 0.35 * (np.eye(5, k=1) + np.eye(5, k=-1))
    first = normal_rows(effects, 700, rng)
    effects[0, 1] = effects[1, 0] = 0
    return in_groups(first, 3 * normal_rows(effects, 500, rng) + np.arange(5))


def test_the_removed_edge_is_the_one_difference(table):
    groups = bfviz.compare_groups(table, by="arm", **QUICK)
    top = groups.edges.iloc[0]
    assert differing(groups) == {frozenset(("v0", "v1"))} and len(groups.edges) == 10
    assert top.low_a < 0.35 < top.high_a and top.low_b < 0 < top.high_b
    assert {level: result.data.n for level, result in groups.results.items()} == {"a": 700, "b": 500}
    assert "v0 – v1" in groups.sentence() and "v0 – v1" in groups._repr_html_()
    alone = bfviz.fit(table, where={"arm": "b"}, **QUICK)
    pd.testing.assert_frame_equal(groups.results["b"].edges, alone.edges)


@pytest.mark.parametrize("options", [{"model": "graph", "data_type": "categorical"}, {"model": "hdbcs"}])
@pytest.mark.slow
def test_other_models_find_it_too(table, options):
    groups = bfviz.compare_groups(table, by="arm", updates=30_000, **options)
    assert differing(groups) == {frozenset(("v0", "v1"))}
    assert {result.model for result in groups.results.values()} == {options["model"]}


def test_many_variables_are_compared_on_their_likely_edges(table, monkeypatch):
    monkeypatch.setattr(differences, "MOST_VARIABLES", 3)
    assert differing(bfviz.compare_groups(table, by="arm", **QUICK)) == {frozenset(("v0", "v1"))}


def test_random_groups_with_gaps_do_not_differ(normal):
    rng = np.random.default_rng(0)
    table = with_gaps(normal.assign(site=rng.choice([1, 2, 3], 3000, p=[0.1, 0.3, 0.6])), 0.1, rng)
    groups = bfviz.compare_groups(table, by="site", **QUICK)
    assert list(groups.results) == [1, 2, 3] and groups.edges.probability.max() < 0.5


def binary_chain(rng, rare):
    return binary_rows(1.5 * (np.eye(3, k=1) + np.eye(3, k=-1)), np.full(3, -3 if rare else -1), 2000, rng)


def unordered_chain(rng, rare):
    colour = rng.choice(list("abcd"), 600, p=[0.7, 0.2, 0.1, 0] if rare else None)
    x = rng.normal(size=600) + (colour == "b") - (colour == "d")
    return pd.DataFrame({"colour": colour, "x": x, "y": rng.normal(size=600)})


@pytest.mark.parametrize("make", [binary_chain, unordered_chain])
@pytest.mark.slow
def test_unequal_prevalence_alone_seldom_gives_a_difference(make):
    edges, pairs, alarms = np.array([[0, 1], [1, 2]]), np.array([[0, 1], [0, 2], [1, 2]]), 0
    for seed in range(40):
        rng, settings = np.random.default_rng(seed), bfviz.Settings(model="pairwise")
        frames = [make(rng, rare) for rare in (False, True)]
        whole = prepare(pd.concat(frames, ignore_index=True), settings)
        data, groups = stacked(whole, [prepare(frame, settings) for frame in frames])
        found = differences.contrasts(data, groups, neighbours_of(edges, np.ones(2), data.design.widths, 600), pairs)
        log_bf = differences.log_difference_bf(found, "local")
        alarms += differences.difference_probabilities(log_bf, places_among(pairs, edges) >= 0).max() > 0.5
    assert alarms <= 2


def test_unordered_levels_are_matched_by_name_when_a_group_lacks_one():
    rng = np.random.default_rng(0)
    colour = np.r_[rng.choice(["blue", "green", "red"], 600), rng.choice(["green", "red"], 600)]
    x, y = rng.normal(size=(2, 1200))
    table = pd.DataFrame({"arm": np.repeat(["a", "b"], 600), "colour": colour, "x": x + (colour == "red"), "y": y})
    groups = bfviz.compare_groups(table, by="arm", **QUICK)
    linked = groups.edges.set_index(["source", "target"]).loc["colour", "x"]
    assert not differing(groups) and linked.effect_a > 0.3 and linked.effect_b > 0.3


def test_visits_are_compared_within_their_subjects(table):
    subjects = np.arange(len(table)) // 10
    visits = table.assign(patient=subjects, v4=table.v4 + np.random.default_rng(0).normal(size=120)[subjects])
    groups = bfviz.compare_groups(visits, by="arm", group="patient", repeats="within", **QUICK)
    assert differing(groups) == {frozenset(("v0", "v1"))}


def test_a_small_group_and_a_constant_are_noted(table):
    odd = table.assign(arm=["c"] * 4 + [None] * 2 + list(table.arm[6:]), v4=table.v4.where(table.arm == "a", 0))
    groups = bfviz.compare_groups(odd, by="arm", **QUICK)
    assert list(groups.results) == ["a", "b"]
    assert {"small_groups", "constant_in_group"} <= {note.kind for note in groups.findings}
    lacking = groups.edges[groups.edges.target == "v4"]
    assert lacking.effect_b.isna().all() and lacking.probability.max() < 0.5


@pytest.mark.parametrize(
    ("by", "options", "cause"),
    [
        ("arms", {}, "Did you mean 'arm'"),
        ("v0", {}, "too many values"),
        ("name", {}, "too many values"),
        ("arm", {"where": {"arm": "a"}}, "no groups"),
        ("arm", {"sample_weights": "arm"}, "holds the groups"),
    ],
)
def test_what_cannot_be_groups_is_refused(table, by, options, cause):
    with pytest.raises(bfviz.InputError, match=cause):
        bfviz.compare_groups(table.assign(name="p" + table.index.astype(str)), by=by, **QUICK, **options)


def test_the_command_writes_the_comparison(table, tmp_path, capsys):
    table.to_csv(tmp_path / "trial.csv", index=False)
    line = [
        "compare",
        str(tmp_path / "trial.csv"),
        "--by",
        "arm",
        "--model",
        "pairwise",
        "--out",
        str(tmp_path / "out"),
    ]
    assert cli.main(line) == 0 and "v0 – v1" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "out/differences.csv")[["source", "target"]].values.tolist() == [["v0", "v1"]]
    assert pd.read_csv(tmp_path / "out/group_nodes.csv").group.tolist() == ["a"] * 5 + ["b"] * 5
