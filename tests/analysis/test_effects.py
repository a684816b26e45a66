import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit, logit
from scipy.stats import chi2_contingency

import bfviz
from benchmarks.simulated import binary_rows, normal_rows, partial_correlations, true_values, with_gaps
from bfviz.analysis import evidence
from bfviz.analysis.effects import effects_given, pair_effects
from bfviz.analysis.intervals import size_interval
from bfviz.analysis.strata import stratified_tests
from bfviz.data import prepare
from bfviz.engine.neighbours import neighbours_of
from bfviz.result import Run
from tests.toy import chain

REGRESSION = bfviz.Settings(data_type="gaussian")


def pair(table, a, b):
    return table[table.source.isin([a, b]) & table.target.isin([a, b])].iloc[0]


def test_an_effect_is_the_correlation_of_residuals_with_fishers_interval(fitted):
    link = fitted.explain("v0", "v1")
    scores = pd.DataFrame(fitted.data.values.T, columns=fitted.data.names).assign(one=1)
    held, ends = scores[[*link.given, "one"]].to_numpy(), scores[["v0", "v1"]].to_numpy()
    r = np.corrcoef((ends - held @ np.linalg.lstsq(held, ends)[0]).T)[0, 1]
    limits = np.tanh(np.arctanh(r) + np.array([-1.96, 1.96]) / np.sqrt(3000 - len(link.given) - 3))
    assert {"v2", "v9"} <= set(link.given)
    for row in (link, pair(fitted.edges, "v0", "v1"), pair(fitted.pairs, "v0", "v1")):
        assert [row.effect, row.effect_low, row.effect_high] == pytest.approx([r, *limits], abs=1e-5)


@pytest.mark.parametrize("gaps", [0, 0.25])
def test_intervals_cover(gaps):
    hits = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        effects = partial_correlations(12, rng)
        data = prepare(with_gaps(normal_rows(effects, 400, rng), gaps, rng), REGRESSION)
        edges, pairs = np.argwhere(np.triu(effects)), np.column_stack(np.triu_indices(12, 1))
        found = pair_effects(data, neighbours_of(edges, np.ones(len(edges)), np.ones(12, int), 400), pairs, edges[:0])
        hits.append((found.low <= effects[tuple(pairs.T)]) & (effects[tuple(pairs.T)] <= found.high))
    assert 0.93 < np.mean(hits) < 0.97


@pytest.mark.parametrize("size", [0.1, 0.3])
def test_the_interval_of_an_unsigned_effect_covers(size):
    statistic = np.random.default_rng(0).noncentral_chisquare(4, 500 * np.arctanh(size) ** 2, 4000)
    low, high = size_interval(np.tanh(np.sqrt(statistic / 500)), np.full(4000, 4), np.full(4000, 500))
    assert 0.93 < np.mean((low <= size) & (size <= high)) < 0.985


def test_verdicts_follow_the_probability_and_the_bayes_factor(fitted, effects):
    pairs = fitted.pairs
    assert len(pairs) == 45 and pairs.probability.is_monotonic_decreasing
    assert ((pairs.verdict == "present") == (pairs.probability >= 0.9)).all()
    assert ((pairs.verdict == "absent") == (pairs.log_inclusion_bf <= np.log(0.1))).all()
    assert set(pairs.verdict[true_values(effects, pairs) != 0]) == {"present"}
    middling = pairs[pairs.probability.between(0.01, 0.99)]
    assert len(middling) > 10
    np.testing.assert_allclose(middling.log_inclusion_bf, logit(middling.probability) - fitted.log_prior_odds)


def test_non_local_priors_rule_out_more(fitted):
    absent = fitted.absence.set_index("prior").absent
    assert absent["mom"] > absent["local"] and absent["imom"] > absent["local"]


@pytest.mark.parametrize("model", ["graph", "dag", "cluster", "hdbcs"])
@pytest.mark.slow
def test_every_model_has_effects_and_variables(model):
    result = bfviz.fit(chain(names=list("abcde"), continuous=model == "hdbcs"), model=model, updates=50_000)
    assert pair(result.edges, "a", "b").effect_low > 0.3 and pair(result.edges, "b", "c").effect_high < -0.3
    assert np.isfinite(result.pairs.log_inclusion_bf).all() and pair(result.pairs, "d", "e").verdict != "present"
    assert result.nodes.set_index("variable").strength.idxmax() == "b"


def test_a_forbidden_edge_that_the_data_favour_is_not_absent(normal):
    result = bfviz.fit(normal[["v0", "v1", "v2"]], forbidden=[("v0", "v1")], model="pairwise")
    assert pair(result.pairs, "v0", "v1")[["probability", "verdict"]].tolist() == [0, "unclear"]


def test_an_odds_ratio_is_that_of_a_logistic_regression_with_the_covariates():
    rng = np.random.default_rng(0)
    sex = rng.integers(2, size=2000)
    smokes = (rng.random(2000) < expit(2 * sex - 1)) * 1
    ill = (rng.random(2000) < expit(smokes + 1.5 * sex - 1)) * 1
    frame = pd.DataFrame({"sex": sex, "smokes": smokes, "ill": ill})
    row = bfviz.fit(frame, adjust_for="sex").edges.iloc[0]
    columns = np.c_[smokes, sex, np.ones(2000)]
    slopes = minimize(lambda b: np.logaddexp(0, (1 - 2 * ill) * (columns @ b)).sum(), np.zeros(3)).x
    fitted = expit(columns @ slopes)
    error = np.sqrt(np.linalg.inv((columns.T * fitted * (1 - fitted)) @ columns)[0, 0])
    expected = np.exp(slopes[0] + np.array([0, -1.96, 1.96]) * error)
    assert [row.odds_ratio, row.odds_ratio_low, row.odds_ratio_high] == pytest.approx(expected, rel=0.01)


def test_a_sign_says_which_levels_go_together():
    frame = chain(names=list("abc")).replace({"a": {0: "no", 1: "yes"}})
    row = pair(bfviz.fit(frame, model="pairwise").edges, "a", "b")
    assert row.effect > 0 and (row.source_higher, row.target_higher) == ("yes", "")


def test_a_u_shape_and_unordered_levels_have_a_size_and_no_sign():
    rng = np.random.default_rng(0)
    x, noise, other = rng.normal(size=(3, 1500))
    site = rng.choice(["north", "east", "west"], 1500)
    frame = pd.DataFrame({"x": x, "u": x**2 + noise, "site": site, "y": other + (site == "north")})
    edges = bfviz.fit(frame, model="pairwise").edges
    for row in (pair(edges, "x", "u"), pair(edges, "site", "y")):
        assert not row.signed and 0.3 < row.effect_low < row.effect < row.effect_high < 1


def test_a_batch_that_shifts_everything_leaves_no_edge_once_adjusted_for():
    rng = np.random.default_rng(0)
    batch = rng.integers(6, size=600)
    frame = pd.DataFrame(rng.normal(size=(600, 12)) + 2 * rng.normal(size=(6, 12))[batch]).add_prefix("v")
    result = bfviz.fit(frame.assign(batch=batch), adjust_for="batch", model="pairwise")
    assert result.found().empty and result.pairs.effect.abs().max() < 0.15
    assert "batch" not in set(result.nodes.variable)


@given(st.integers(0, 10**6))
def test_a_stratified_test_adds_up_its_strata(seed):
    codes = np.random.default_rng(seed).integers(-1, 3, size=(3, 600)).astype(np.int8)
    found = stratified_tests(codes, np.full(3, 3), np.array([[0, 1]]), np.array([[2]]))
    a, b, stratum = codes[:, (codes >= 0).all(axis=0)]
    tables = [pd.crosstab(a[stratum == level], b[stratum == level]) for level in range(3)]
    assert found.z[0] == pytest.approx(sum(chi2_contingency(table, lambda_=0).statistic for table in tables))
    assert (found.df[0], found.rows[0]) == (12, len(a))


def test_a_remembered_effect_is_worked_out_again_when_a_neighbour_changes(normal):
    data, pairs = prepare(normal, REGRESSION), np.array([[0, 1]])
    for edges, held in (([[0, 9]], 9), ([[1, 2]], 2), ([[0, 9]], 9)):
        neighbours = neighbours_of(np.array(edges), np.ones(1), np.ones(10, int), 3000)
        expected = effects_given(data, pairs, np.array([[held]])).effect
        assert pair_effects(data, neighbours, pairs, pairs[:0]).effect == pytest.approx(expected)


def test_a_live_snapshot_works_out_nothing_until_it_is_asked():
    frame = binary_rows(np.eye(4, k=1) + np.eye(4, k=-1), np.full(4, -1), 500, np.random.default_rng(0))
    settings = bfviz.Settings(model="pairwise")
    run = Run(prepare(frame, settings), settings)
    run.finish()
    live = run.result(resumable=False)
    assert live.fdr(0.5) >= 0 and "network" not in vars(live)
    assert live.edges.odds_ratio.isna().all() and run.result().edges.odds_ratio.notna().all()


def test_too_many_pairs_are_refused_and_some_can_be_asked_for(normal, fitted, monkeypatch):
    monkeypatch.setattr(evidence, "MOST_VARIABLES", 5)
    with pytest.raises(bfviz.InputError, match="pairs_among"):
        evidence.pair_table(fitted.network)
    some = fitted.pairs_among(["v3", "v0", "v1"])
    assert len(some) == 3 and pair(some, "v0", "v1").effect == pair(fitted.edges, "v0", "v1").effect


@pytest.mark.slow
def test_asthma_is_linked_as_a_logistic_regression_finds(shared):
    frame = pd.read_csv(shared / "data/snp/asthma.csv").iloc[:, :6]
    result = bfviz.fit(frame)
    neighbours = result.explain("casecontrol").neighbours.set_index("variable")
    assert result.explain("casecontrol", "gender").odds_ratio == pytest.approx(0.685, abs=0.02)  # as R's glm has it
    assert set(neighbours.index) == {"country", "gender", "age", "bmi"}
    assert neighbours.effect["age"] < 0 < neighbours.effect["bmi"]
