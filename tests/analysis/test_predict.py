from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency, mannwhitneyu

import bfviz
from benchmarks.snp import true_error
from bfviz.analysis.assessment import Assessment, deal_folds
from bfviz.analysis.explain import around
from bfviz.analysis.prediction import predictive_cliques, score
from bfviz.analysis.validation import FoldNetworks
from bfviz.examples.simulate import sample_network
from tests.toy import fit_graph


def chain(n, seed=0):
    """far - near - ill - other, each agreeing with the last nine times in ten, beside noise."""
    rng = np.random.default_rng(seed)
    far, near, ill, other = np.cumsum(rng.random((4, n)) < [[0.5], [0.1], [0.1], [0.1]], axis=0) % 2
    columns = {"far": far, "near": np.array(["no", "yes"])[near], "ill": ill, "other": other}
    return pd.DataFrame(columns | {"noise": rng.normal(size=n)})


@pytest.fixture(scope="module")
def result():
    return fit_graph(chain(4000), updates=100_000)


@pytest.mark.parametrize("model", ["graph", "dag", "cluster"])
def test_missing_predictors_are_summed_over(model):
    result = fit_graph(chain(4000), model=model, updates=100_000)
    rows = pd.DataFrame({"far": [1, 1, 1, None], "near": ["yes", "yes", None, None], "other": [1, None, None, None]})
    found = result.predict_proba(rows.set_axis(list("wxyz")), target="ill")
    assert list(found.columns) == [0, 1] and list(found.index) == list("wxyz")
    np.testing.assert_allclose(found[1], [0.81 / 0.82, 0.9, 0.82, 0.5], atol=0.025)
    np.testing.assert_allclose(found.sum(axis=1), 1)


def test_an_unseen_level_is_missing_and_noted(result):
    with pytest.warns(UserWarning, match="near"):
        found = result.predict_proba({"far": 1, "near": "perhaps"}, "ill")
    np.testing.assert_allclose(found, result.predict_proba({"far": 1}, "ill"))
    assert any("not seen" in note for note in found.attrs["notes"])


def test_the_form_of_new_rows_and_their_own_target_change_nothing(result, tmp_path):
    rows = chain(30, seed=1)
    expected = result.predict_proba(rows, "ill")
    rows.to_csv(tmp_path / "new.csv", index=False)
    result.save(tmp_path / "run.bfviz")
    forms = [rows.drop(columns="ill"), rows.assign(ill=1 - rows.ill), rows.iloc[:, ::-1], rows.astype(str)]
    for form in [*forms, tmp_path / "new.csv", rows.to_dict("records")]:
        np.testing.assert_allclose(result.predict_proba(form, "ill"), expected)
    np.testing.assert_allclose(result.predict_proba(rows.iloc[3], "ill"), expected[3:4])
    np.testing.assert_allclose(bfviz.open_run(tmp_path / "run.bfviz").predict_proba(rows, "ill"), expected)
    assert result.predict_proba(rows[:0], "ill").shape == (0, 2)
    assert list(result.predict_proba(rows, "near").columns) == ["no", "yes"]


def test_bad_requests_name_their_cause(result):
    with pytest.raises(bfviz.InputError, match="Did you mean 'ill'"):
        result.predict_proba(chain(3), "il")
    with pytest.raises(bfviz.InputError, match="none of the network's variables"):
        result.predict_proba(pd.DataFrame({"x": [1, 2]}), "ill")


def test_cliques_are_ranked_by_the_target_against_the_rest(result):
    frame = chain(4000)
    table = predictive_cliques(result, "ill", [("ill", "near"), ("other", "ill", "near"), ("far", "near")])
    assert list(table.members) == [("ill", "near", "other"), ("ill", "near")]
    test = chi2_contingency(pd.crosstab(frame.ill, [frame.near, frame.other]), lambda_=0)
    assert (table.z[0], table.df[0]) == (pytest.approx(test.statistic), 3)
    assert table.log_bf[0] == pytest.approx(bfviz.log_bayes_factor(test.statistic, 3, 4000))
    assert set(around(result.edges, "ill").query("probability > 0.5").variable) == {"near", "other"}


def test_validation_agrees_with_new_samples(result):
    folded = FoldNetworks.of(result).assess("ill")
    fresh = score(result.data, result.graphs.parents, chain(4000, seed=2), "ill")[1]
    assert folded.error == pytest.approx(10, abs=1.5) and fresh.error == pytest.approx(10, abs=1.5)
    assert not folded.weak and fresh.baseline == pytest.approx(50, abs=3)


def test_variables_picked_for_the_target_are_picked_again_in_each_fold():
    table = bfviz.load(pd.DataFrame(np.random.default_rng(0).integers(2, size=(100, 3000))).add_prefix("v"))
    result = fit_graph(table, associated_with="v0", variables=15, graph_prior="uniform", updates=100_000)
    named = fit_graph(table, variables=result.data.names, graph_prior="uniform", updates=100_000)
    assert FoldNetworks.of(named).assess("v0").error < 30
    assert FoldNetworks.of(result, table).assess("v0").weak


@pytest.mark.parametrize(("model", "gap"), [("graph", 1.9), ("dag", 0.5)])
def test_catechol_is_predicted_nearly_as_well_as_by_the_true_network(shared, model, gap):
    bif = (shared / "data/networks/alarm.bif").read_text()
    rows = sample_network(bif, 10_000)
    called = fit_graph(rows[:8000], model=model, updates=10**7, chains=2).predict_proba(rows[8000:], "CATECHOL")
    assert (
        100 * np.mean(called.idxmax(axis=1) != rows.CATECHOL[8000:]) <= true_error(bif, rows[8000:], "CATECHOL") + gap
    )


def test_table_19_by_hand():
    risk = np.array([0.995, 0.92, 0.08, 0.35, 0.5])
    assessment = Assessment(pd.DataFrame({"no": 1 - risk, "yes": risk}), np.array([1, 0, 0, 1, 0]), 0)
    table = assessment.table().set_index("threshold")
    assert table.classified.tolist() == [20, 20, 60, 60, 60, 80, 100]
    np.testing.assert_allclose(table.misclassified, [0, 0, 100 / 3, 100 / 3, 100 / 3, 50, 40])
    assert table.baseline[50] == assessment.baseline == 40
    assert assessment.calibration().set_index("samples").observed[2] == 0.5
    unsure = replace(assessment, probabilities=assessment.probabilities * 0 + 0.5).table()
    assert unsure.misclassified.isna().tolist() == [True] * 6 + [False]


@given(st.integers(0, 10**6))
def test_the_area_is_the_chance_that_a_case_outranks_a_control(seed):
    risk, truth = np.random.default_rng(seed).integers(6, size=40) / 5, np.arange(40) % 3 // 2
    area = Assessment(pd.DataFrame(np.c_[1 - risk, risk]), truth, 0).auc
    assert area == pytest.approx(mannwhitneyu(risk[truth == 1], risk[truth == 0]).statistic / (13 * 27))


@given(st.lists(st.integers(0, 1), min_size=10, max_size=80), st.integers(2, 10))
def test_folds_are_stratified(classes, folds):
    fold = deal_folds(np.array(classes), folds, 1)
    for members in (fold, fold[np.array(classes) == 1], fold[np.array(classes) == 0]):
        assert np.ptp(np.bincount(members, minlength=folds)) <= 1


def test_the_page_says_why_it_cannot_predict_and_recovers_from_a_bad_upload(result, tmp_path):
    from bfviz.views.pages.predict import NEW_SAMPLES, TARGET, PredictPage
    from bfviz.views.store import Store

    def settle(page):
        for _ in range(3):
            page.sync()
            for job in page.store.jobs.values():
                job.thread.join()

    series = bfviz.fit(chain(200).drop(columns="near"), data_type="gaussian", series=True, updates=1000)
    settle(page := PredictPage(Store(series)))
    assert "changes over time" in page._hint.object and page.store.message is None

    (tmp_path / "other.csv").write_text("x,y\n1,2\n3,4\n")
    store = Store(result)
    store.keep(TARGET, "ill")
    store.keep(NEW_SAMPLES, (result.data, [tmp_path / "other.csv"]))
    settle(page := PredictPage(store))
    assert "none of the network's variables" in store.message[0]
    assert "cross-validation" in page._about.object and not page._again.visible
