from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

import bfviz
from tests.toy import NAMES, chain, fit_graph

A, B, C, NOISE, _ = NAMES


@pytest.fixture(scope="module")
def result():
    return fit_graph(chain(), updates=200_000)


def test_an_edge_has_its_table_statistic_and_direction(result):
    edge, counts = result.explain(B, C), pd.crosstab(chain()[B], chain()[C])
    z = chi2_contingency(counts, correction=False, lambda_="log-likelihood").statistic
    assert np.array_equal(edge.table, counts)
    assert (edge.z, edge.df, edge.sign) == pytest.approx((z, 1, -1))
    assert edge.priors["log_bf"].tolist() == pytest.approx(
        [bfviz.log_bayes_factor(z, 1, 400, p) for p in edge.priors["prior"]]
    )
    assert f"higher {B} goes with lower {C}" in edge.sentence


def test_an_edge_is_tested_on_the_rows_of_its_table():
    frame = chain().mask(np.random.default_rng(0).random((400, 5)) < 0.3)
    edge, counts = fit_graph(frame, updates=200_000).explain(B, C), pd.crosstab(frame[B], frame[C])
    z, rows = chi2_contingency(counts, correction=False, lambda_="log-likelihood").statistic, counts.sum().sum()
    assert (edge.z, edge.priors["log_bf"][0]) == pytest.approx((z, bfviz.log_bayes_factor(z, 1, rows)))
    assert f"the {rows} samples" in edge.sentence


def test_a_forbidden_edge_is_called_so():
    assert "told to leave it out" in fit_graph(chain(), forbidden=[(C, B)], updates=20_000).explain(B, C).sentence


def test_unrelated_and_indirect_pairs_are_told_apart(result):
    assert "rule out effects below" in result.explain(A, NOISE).sentence
    assert result.explain(A, C).given == (B,) and result.explain(A, C).log_bf < 0


def test_a_clique_is_judged_by_its_weakest_pair(result):
    clique = result.explain(A, B, C)
    assert (clique.pair, clique.given, clique.df) == ((A, C), (B,), 2)
    assert clique.table.shape == (4, 2) and clique.table.to_numpy().sum() == 400


@pytest.mark.parametrize("model", ["graph", "dag"])
@pytest.mark.parametrize("kind", ["categorical", "gaussian"])
def test_a_variable_knows_what_explains_a_correlation_away(model, kind):
    result = fit_graph(chain(continuous=kind == "gaussian"), model=model, data_type=kind, updates=200_000)
    variable = result.explain(A)
    assert variable.neighbours["variable"].tolist() == [B]
    assert variable.indirect[["variable", "explained_by"]].values.tolist() == [[C, (B,)]]
    assert variable.interval[0] == 1 and variable.degree == pytest.approx(1, abs=0.3)
    assert result.explain(B).interval[0] == 2
    assert len(result.explain(A, B).table) == (400 if kind == "gaussian" else 2)


def test_text_levels_are_named_and_missing_rows_left_out():
    frame = chain(names=list("abc")).replace({"a": {0: "no", 1: "yes"}, "b": {0: "ill", 1: "well"}})
    frame.loc[:9, "a"] = None
    edge = fit_graph(frame, updates=100_000).explain("a", "b")
    assert "a = yes goes with b = well" in edge.sentence
    assert edge.table.to_numpy().sum() == 390


@pytest.mark.parametrize(
    ("names", "cause"), [(["nobody"], "no variable 'nobody'"), ([A, A], "each once"), ([], "Name one")]
)
def test_bad_names_say_why(result, names, cause):
    with pytest.raises(bfviz.InputError, match=cause):
        result.explain(*names)


def test_a_disagreement_between_chains_is_said(result):
    torn = replace(result, by_chain=np.tile([0.1, 1.0], (len(result.edges), 1)))
    assert "chains disagree on it: their estimates run from 0.10 to 1.00" in torn.explain(A, B).sentence
    assert "disagree" not in result.explain(A, B).sentence


def test_a_number_is_shown_by_the_levels_of_its_partner():
    frame = chain(names=list("abc"), continuous=True)
    frame["a"] = np.where(frame.a > 0, "<i>on", "off")
    link = bfviz.fit(frame, model="pairwise").explain("a", "b")
    means = link.table.groupby("a", observed=True).b.mean()
    assert link.given == ("c",) and means["<i>on"] > means["off"] and "<i>" not in link._repr_html_()
