"""The regression score's blocks, correlations and tests, against least squares."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bfviz.engine.scores.regression import make_design
from bfviz.engine.scores.regression_margins import IMPOSSIBLE, pair_log_priors
from bfviz.engine.scores.regression_sparse import RIDGE, sparse_covariance
from bfviz.engine.scores.regression_tests import pair_tests, set_tests
from tests.exact import statistic

NONE = np.array([[-1]])


def numbers(values, **more):
    return make_design(values, np.zeros(len(values), int), np.ones(len(values), bool), **more)


def chain(rng, p, n, link=0.6):
    values = rng.normal(size=(p, n))
    for v in range(1, p):
        values[v] = link * values[v - 1] + np.sqrt(1 - link**2) * values[v]
    return values


@given(st.integers(0, 10**6), st.integers(0, 3))
def test_numbers_have_the_gaussian_test_whether_given_or_adjusted_for(seed, held):
    values = chain(np.random.default_rng(seed), 2 + held, 50)
    expected, pair = statistic(values, 0, 1, range(2, 2 + held))[0], np.array([[0, 1]])
    conditioned = pair_tests(numbers(values), pair, np.array([[*range(2, 2 + held), -1]]))
    adjusted = pair_tests(numbers(values[:2], covariates=values[2:]), pair, NONE)
    assert [conditioned[0][0], adjusted[0][0]] == pytest.approx([expected] * 2, rel=1e-5, abs=1e-6)


def test_an_unordered_variable_is_tested_as_in_an_analysis_of_variance():
    rng = np.random.default_rng(0)
    group = rng.integers(4, size=400)
    outcome = rng.normal(size=400) + 0.4 * (group == 2)
    design = make_design(np.array([group, outcome]), np.array([4, 0]), np.array([False, True]))
    (z,), (d,), (sign,) = pair_tests(design, np.array([[0, 1]]), NONE)
    expected = stats.f_oneway(*(outcome[group == level] for level in range(4))).pvalue
    assert (d, sign) == (3, 0)
    assert stats.chi2.sf(z, d) == pytest.approx(expected, rel=0.01)
    assert [part[0] for part in set_tests(design, np.array([[0, 1, -1]]))] == pytest.approx([z, d])


def test_em_recovers_correlations_when_gaps_depend_on_another_column():
    values = chain(np.random.default_rng(1), 4, 20_000)
    whole = np.corrcoef(values)
    values[1, values[0] > 0] = np.nan
    values[2, ::3] = np.nan
    np.testing.assert_allclose(numbers(values).correlations.matrix, whole, atol=0.025)


def test_a_wide_table_with_gaps_keeps_its_clear_correlations():
    rng = np.random.default_rng(2)
    values = chain(rng, 200, 80, link=0.8)
    values[rng.random(values.shape) < 0.1] = np.nan
    assert np.median(np.diagonal(numbers(values).correlations.matrix, 1)) == pytest.approx(0.8, abs=0.03)


def test_a_short_table_with_gaps_keeps_correlations_that_no_forest_could_hold():
    rng, effects = np.random.default_rng(5), []
    for _ in range(10):
        values = rng.normal(size=(10, 3, 90))
        values += values.sum(axis=1, keepdims=True) * 0.5  # triangles whose correlations are 7/11
        values[rng.random(values.shape) < 0.25] = np.nan
        matrix = numbers(values.reshape(30, 90)).correlations.matrix
        effects += [np.sort(matrix[v : v + 3, v : v + 3][np.triu_indices(3, 1)]) for v in range(0, 30, 3)]
    assert np.mean(effects) == pytest.approx(7 / 11, abs=0.03)


def test_a_sparse_model_keeps_strong_links_and_drops_weak_ones():
    slopes = np.array([[0, 0, 0.6, -0.5], [0, 0, 0, 0], [0, 0, 0, 0.7], [0, 0, 0, 0]])
    covariance = np.linalg.inv((np.eye(4) - slopes).T @ (np.eye(4) - slopes))
    weak = np.outer([0, 1, 0, 0], [0.05, 0, 0.05, 0.05])
    fitted = sparse_covariance(covariance + weak + weak.T, np.array([3, 1, 2, 0]), rows=100)
    np.testing.assert_allclose(fitted, covariance + RIDGE * np.eye(4), atol=1e-9)


def test_gaps_beside_a_constant_column_and_a_copy_give_sound_correlations():
    values = chain(np.random.default_rng(6), 12, 40)
    values[1], values[2] = values[0], 1.0
    values[np.random.default_rng(7).random(values.shape) < 0.2] = np.nan
    matrix = numbers(values).correlations.matrix
    assert np.isfinite(matrix).all() and matrix[0, 1] > 0.95 and np.abs(np.delete(matrix[2], 2)).max() < 0.1


def test_weights_count_as_repeated_rows_but_for_the_sample_size():
    values, weights = chain(np.random.default_rng(3), 3, 60), np.tile([1.0, 3.0], 30)
    design = numbers(values, weights=weights)
    np.testing.assert_allclose(design.correlations.matrix, np.corrcoef(np.repeat(values, weights.astype(int), axis=1)))
    assert design.n == pytest.approx(weights.sum() ** 2 / (weights**2).sum())


def test_only_thin_or_seldom_shared_margins_cost_a_pair_anything():
    values = np.random.default_rng(4).normal(size=(6, 500))
    values[2:4] = np.arange(500) % 100 == np.array([[0], [1]])
    values[4, :250] = values[5, 250:] = np.nan
    design = make_design(values, np.array([0, 0, 2, 2, 0, 0]), np.ones(6, bool))
    ordinary, rare, apart = pair_log_priors(design.margins, np.array([[0, 1], [2, 3], [4, 5]]))
    assert ordinary == pytest.approx(0, abs=0.1)
    assert IMPOSSIBLE < rare < -3
    assert apart == IMPOSSIBLE
