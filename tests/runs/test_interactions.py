"""Links that depend on a third variable: found with no options, shown at every door, and never made of nothing."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bfviz
from bfviz.analysis.validation import FoldNetworks
from bfviz.engine.interactions import Interactions
from bfviz.engine.nonlinear import Nonlinear
from bfviz.engine.pairwise import triples
from bfviz.export.plain_words import strongest_links
from bfviz.fitting import prepared_for
from bfviz.plots.scene import Look
from bfviz.result import Run

pytestmark = pytest.mark.slow


def pairs(*names):
    return {frozenset(pair) for pair in names}


TRIANGLE = pairs("ab", "ay", "by")


def found(result):
    return pairs(*result.found()[["source", "target"]].to_numpy())


def row_of(table, a, b):
    return table[table.source.isin([a, b]) & table.target.isin([a, b])].iloc[0]


def noise(n=600, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n, 8)), columns=list("abycdefg"))


def product(n=600, seed=0):
    return noise(n, seed).eval("y = y + a * b")


def rated(table, cuts=(-1.2, -0.4, 0.4, 1.2)):
    return table.apply(lambda column: 1 + np.digitize(column / column.std(), cuts))


def with_gaps(table, share):
    return table.mask(np.random.default_rng(1).random(table.shape) < share)


def in_steps(n=1500):
    """Pairs of causes with a common effect, which a directed graph suits, beside an interaction."""
    table, rng, truth = product(n), np.random.default_rng(1), set(TRIANGLE)
    for one, other, child in ("hij", "klm", "nop", "qrs", "jmt", "psu", "tuv"):
        for name in (one, other, child):
            table[name] = table[name] if name in table else rng.normal(size=n)
        table[child] += table[one] + table[other]
        truth |= pairs(one + other, one + child, other + child)
    return table, truth


@pytest.fixture(scope="module")
def result():
    return bfviz.fit(product(), chains=2)


@pytest.mark.parametrize("kind", ["numbers", "ratings", "sex", "site", "slope", "gaps", "long", "yes or no"])
def test_an_interaction_links_all_three(kind):
    plain = noise(1500)
    site = np.digitize(plain.a, [-0.4, 0.4])
    table = {
        "numbers": product(),
        "ratings": rated(product()),
        "sex": plain.assign(
            a=np.where(plain.a > 0, "f", "m"), b=1 * (plain.b > 0), y=plain.y + np.sign(plain.a * plain.b) / 2
        ),
        "site": plain.assign(a=np.array(["oak", "ash", "elm"])[site], y=plain.y + (site - 1) * plain.b / 2),
        "slope": plain.eval("y = y + a + 0.4 * a * b"),
        "gaps": with_gaps(product(), 0.15),
        "long": product(12_000),
        "yes or no": 1 * (product(1500) > 0),
    }[kind]
    fitted = bfviz.fit(table)
    assert fitted.converged and found(fitted) == TRIANGLE


def test_weights_and_covariates_count():
    table = product(2000).assign(weight=np.tile([1.0, 0.02], 1000))
    table["y"] += 2 * table.c
    table.loc[1::2, "d"] += 2 * table.e * table.f
    assert found(bfviz.fit(table, sample_weights="weight", adjust_for=["c"])) == TRIANGLE


@pytest.mark.parametrize("gaps", [0, 0.25])
def test_the_neighbours_of_an_interaction_get_no_edge_from_it(gaps):
    table = product(3000).eval("c = c + y").eval("d = d + a").eval("e = e + b")
    assert found(bfviz.fit(with_gaps(table, gaps))) == TRIANGLE | pairs("cy", "ad", "be")


def test_two_outcomes_of_one_interaction_are_not_linked(tmp_path):
    fitted = bfviz.fit(noise(1000).eval("y = y + 0.7 * a * b").eval("c = c + 0.7 * a * b"))
    assert found(fitted) == TRIANGLE | pairs("ac", "bc")
    assert abs(row_of(fitted.pairs, "y", "c").effect) < 0.1
    fitted.save(tmp_path / "run.bfviz")
    pd.testing.assert_frame_equal(bfviz.open_run(tmp_path / "run.bfviz").edges, fitted.edges)


def test_nor_are_they_where_cells_are_missing():
    table = with_gaps(noise(2000).eval("y = y + a * b").eval("c = c + a * b"), 0.2)
    assert found(bfviz.fit(table)) == TRIANGLE | pairs("ac", "bc")


def with_covariates(n=800):
    """Noise beside covariates of each kind, and each one's standard scores."""
    rng = np.random.default_rng(2)
    codes = {"sex": rng.integers(2, size=n), "site": rng.integers(3, size=n), "age": rng.uniform(20, 80, n)}
    codes["year"] = rng.integers(2000, 2020, n)
    named = {"sex": np.array(["f", "m"])[codes["sex"]], "site": np.array(["oak", "ash", "elm"])[codes["site"]]}
    return noise(n).assign(**codes | named), {name: (x - x.mean()) / x.std() for name, x in codes.items()}


@pytest.mark.parametrize("name", ["sex", "site", "age", "year"])
def test_a_link_may_depend_on_a_covariate(name, tmp_path):
    table, scores = with_covariates()
    table["y"] += 0.6 * scores[name] * table.a
    fitted = bfviz.fit(table, adjust_for=list(scores))
    sentence = fitted.explain("a", "y").sentence
    assert found(fitted) == pairs("ay") and f"depends on {name}" in sentence
    high, low = {"sex": "mf", "site": ("elm", "oak")}.get(name, ("high", "low"))
    assert re.search(rf"is 0\.[4-6]\d where {name} is {high}, and -0\.[4-6]\d where it is {low}\.", sentence)
    assert fitted.cliques.log_bf[0] > 30 and fitted.nodes.set_index("variable").predictability["y"] > 0.15
    assert (fitted.predict(table, target="y").predicted - table.y).std() < 0.93 * table.y.std()
    fitted.save(tmp_path / "run.bfviz")
    pd.testing.assert_frame_equal(bfviz.open_run(tmp_path / "run.bfviz").edges, fitted.edges)


def test_a_covariate_links_no_two_outcomes_and_needs_no_third_variable():
    table, scores = with_covariates()
    table[["y", "c"]] = table[["y", "c"]].add(scores["sex"] * table.a, axis=0)
    assert found(bfviz.fit(table, adjust_for=list(scores))) == pairs("ay", "ac")
    assert found(bfviz.fit(table[["a", "y", "sex"]], adjust_for=["sex"])) == pairs("ay")


def test_a_covariate_that_shifts_or_widens_variables_is_left_alone():
    table, scores = with_covariates(3000)
    table["a"] *= np.exp(scores["sex"] / 2)
    table["y"] += table.a + scores["age"] * 2
    table["c"] *= np.exp(scores["age"] / 2)
    fitted = bfviz.fit(table, adjust_for=list(scores))
    assert found(fitted) == pairs("ay") and not len(fitted.interactions.triples)


def test_a_table_too_wide_for_all_triples_is_screened(monkeypatch):
    monkeypatch.setattr(triples, "WORK", 1)
    wide = pd.DataFrame(np.random.default_rng(1).normal(size=(600, 60))).add_prefix("v")
    assert found(bfviz.fit(product().join(wide), model="pairwise")) == TRIANGLE
    table, scores = with_covariates(600)
    table["y"] += scores["sex"] * table.a
    assert found(bfviz.fit(table.join(wide), model="pairwise", adjust_for=list(scores))) == pairs("ay")


@pytest.mark.parametrize("kind", ["floor", "rare", "levelling off", "volatile", "counts", "curved"])
def test_what_only_looks_like_a_product_is_left_alone(kind):
    rng = np.random.default_rng(0)
    chain = noise(4000)
    for before, after in zip(chain.columns, chain.columns[1:], strict=False):
        chain[after] = 0.6 * chain[before] + 0.8 * chain[after]
    table = {
        "floor": rated(chain, (0.3, 0.9, 1.4, 2)),
        "rare": 1 * (noise(4000) > 2),
        "levelling off": noise(4000).add(2 * (chain.y > 0.8), axis=0).assign(y=1 * (chain.y > 0.8)),
        "volatile": chain * rng.lognormal(0, 0.7, (4000, 1)),
        "counts": chain.apply(lambda column: rng.poisson(4 * expit(column - 2))),
        "curved": noise(4000).eval("b = b + a**2").eval("y = y + (b - 1)**2 / 3"),
    }[kind]
    assert not len(bfviz.fit(table, model="pairwise", updates=1000).interactions.triples)


def test_a_variable_that_widens_another_is_not_linked_to_that_ones_neighbours():
    table = noise(3000).eval("b = b * exp(a / 2)").eval("y = y + b")
    assert found(bfviz.fit(table)) == pairs("ab", "by")


def test_a_forbidden_pair_stays_out():
    assert found(bfviz.fit(product(), forbidden=[("a", "b")])) == pairs("ay", "by")


def test_the_directed_model_keeps_the_interaction_when_it_is_chosen(tmp_path):
    table, truth = in_steps()
    fitted = bfviz.fit(table)
    assert fitted.model == "dag" and found(fitted) == truth
    assert row_of(fitted.edges, "a", "y").verdict == "present" and "depends on b" in fitted.explain("a", "y").sentence
    assert fitted.explain(*"aby").probability > 0.9
    assert fitted.nodes.set_index("variable").degree_low["y"] >= 1.9
    fitted.save(tmp_path / "run.bfviz")
    opened = bfviz.open_run(tmp_path / "run.bfviz")
    pd.testing.assert_frame_equal(opened.edges, fitted.edges)
    assert found(opened.resume(updates=10_000)) == truth


@pytest.mark.parametrize(
    ("term", "edges"),
    [("0.7 * a * b", "ab ay by ac bc"), ("0.5 * a**2", "ay ac"), ("a + abs(a)", "ay ac"), ("0 * a", "")],
)
def test_the_directed_model_links_two_outcomes_to_their_term_and_not_to_each_other(term, edges, tmp_path):
    fitted = bfviz.fit(noise(1000).eval(f"y = y + {term}").eval(f"c = c + {term}"), model="dag")
    assert found(fitted) == pairs(*edges.split())
    assert abs(row_of(fitted.pairs, "y", "c").effect) < 0.1
    fitted.save(tmp_path / "run.bfviz")
    pd.testing.assert_frame_equal(bfviz.open_run(tmp_path / "run.bfviz").edges, fitted.edges)


def test_a_table_with_many_curves_goes_to_the_model_that_fits_them():
    table, truth = in_steps()
    fitted = bfviz.fit(table.eval("d = d + c**2").eval("e = e + c**2").eval("f = f + c**2").eval("g = g + c**2"))
    assert fitted.model == "pairwise" and found(fitted) == truth | pairs("cd", "ce", "cf", "cg")


@pytest.mark.parametrize("slope", [0.13, 1])
def test_the_directed_model_is_still_chosen_beside_a_u_shaped_link_and_keeps_it(slope):
    table, truth = in_steps()
    fitted = bfviz.fit(table.eval(f"d = d + {slope} * c**2"))
    assert fitted.model == "dag" and found(fitted) == truth | pairs("cd")
    assert not row_of(fitted.edges, "c", "d").signed and "curved" in fitted.explain("c", "d").sentence


def test_other_priors_and_folds_keep_what_the_directed_model_was_given():
    table, _ = in_steps()
    swept = bfviz.sweep(table, scales=[0.1, 2], updates=20_000)
    compared = bfviz.compare_priors(table, updates=20_000)
    for each in (*swept.results.values(), *compared.results.values()):
        assert each.model == "dag" and found(each) >= TRIANGLE
    folds = FoldNetworks.of(bfviz.fit(product(), model="dag", updates=20_000))
    assert all({(0, 2), (1, 2)} <= set(map(tuple, graphs[0].tolist())) for _, graphs in folds.networks)


def test_a_directed_run_that_is_saved_before_its_pilots_end_goes_on_as_if_unbroken(tmp_path):
    table = noise().eval("y = y + a * b").eval("c = c + a * b")
    run = Run(*prepared_for(table, {"model": "dag", "updates": 20_000}))
    run.advance(0)
    run.result().save(tmp_path / "run.bfviz")
    resumed = bfviz.open_run(tmp_path / "run.bfviz").resume(updates=20_000)
    pd.testing.assert_frame_equal(resumed.edges, bfviz.fit(table, model="dag", updates=20_000).edges)


def test_the_edge_has_a_size_and_evidence_but_no_sign(result):
    for table in (result.edges, result.pairs):
        edge = row_of(table, "a", "y")
        assert edge.verdict == "present" and edge.log_inclusion_bf > 50 and not edge.signed
        assert 0.55 < edge.effect_low < edge.effect < edge.effect_high < 0.8
    edge = row_of(result.edges, "a", "y")
    assert edge.z > 200 and edge.df == 2 and edge.log_bf > 50 and edge.sign == 0


def test_the_three_are_a_clique(result):
    clique = result.explain("a", "b", "y")
    assert clique.probability > 0.9 and clique.log_bf > 50 and result.cliques.log_bf[0] > 50


def test_words_name_the_third_variable(result):
    assert "depends on b" in result.explain("a", "y").sentence and "depends on" not in result.explain("c", "y").sentence
    assert [set(note.columns) for note in result.findings if note.kind == "interactions"] == [set("aby")]
    assert "1 interaction" in result.methods()
    assert re.search(r"is 0\.\d+ where b is high, and -0\.\d+ where it is low", result.explain("a", "y").sentence)
    assert "a and y are related, depending on b" in " ".join(strongest_links(result, Look()))


def test_the_product_predicts(result):
    new = product(seed=1)
    assert 0.35 < result.nodes.set_index("variable").predictability["y"] < 0.6
    assert (result.predict(new, target="y").predicted - new.y).std() < 0.8 * new.y.std()
    assert result.predict(new.assign(b=np.nan), target="y").predicted.std() < 0.3


def test_a_saved_run_goes_on_with_its_interactions(tmp_path):
    bfviz.fit(product(), updates=3000).save(tmp_path / "run.bfviz")
    resumed = bfviz.open_run(tmp_path / "run.bfviz").resume(updates=297_000)
    pd.testing.assert_frame_equal(resumed.edges, bfviz.fit(product(), updates=300_000).edges)


@pytest.mark.parametrize("change", [{"triples": [0, 1, 8]}, {"triples": [0, 1, 1]}, {"z": [np.nan] * 3}, {"df": []}])
def test_a_damaged_record_is_not_sound(result, change):
    saved = result.interactions._asdict()
    assert Interactions.of(saved).are_sound(8) and not Interactions.of(saved | change).are_sound(8)


@pytest.mark.parametrize(
    "change",
    [
        {"curves": np.array([[0, 8]])},
        {"curves": np.array([[1, 1]])},
        {"curve_probability": np.array([np.nan])},
        {"curve_probability": np.zeros(0)},
        {"interactions/triples": np.array([[0, 1, 8]])},
    ],
)
def test_a_damaged_scout_is_refused(result, change):
    state = Nonlinear(np.array([[0, 1]]), np.ones(1), result.interactions).state()
    assert len(Nonlinear.restored(state, result.data.design).curves) == 1
    with pytest.raises(ValueError, match="not sound"):
        Nonlinear.restored(state | change, result.data.design)
