"""Bayes factors, counting and the score of a set, against slow versions."""

import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bfviz
from bfviz.engine.moves.screen import best_partners, make_screen
from bfviz.engine.scores.bayes import PRIORS
from bfviz.engine.scores.cliques import make_score, with_prior
from bfviz.engine.scores.evidence import clique_tests, edge_tests, observed_tests
from bfviz.engine.scores.regression import make_design
from bfviz.engine.scores.table import make_table, regression_table
from tests import exact


def test_reference_bayes_factors(shared):
    for prior, rows in pd.read_csv(shared / "reference" / "bayes_factors.csv").groupby("prior"):
        found = bfviz.log_bayes_factor(rows.z, rows.df, rows.n, prior, rows.scale)
        assert found == pytest.approx(rows.log_bf.to_numpy(), rel=1e-6, abs=1e-6)


def test_bayes_factors_in_the_dissertation():
    found = [np.exp(bfviz.log_bayes_factor(0, 1, 120, prior)) for prior in PRIORS]
    assert found == pytest.approx([0.0644, 0.00358, 0.00352], rel=2e-3)
    assert np.exp(bfviz.log_bayes_factor(42.80, 4, 10_000)) == pytest.approx(4.92, rel=5e-3)


@given(st.floats(0.5, 5000), st.integers(1, 60), st.integers(20, 10**5), st.floats(1e-3, 3))
def test_imom_matches_quadrature(z, d, n, scale):
    found = bfviz.log_bayes_factor(z, d, n, "imom", scale)
    assert found == pytest.approx(exact.log_bf(z, d, n, "imom", scale), rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("df", [1, 7, 900, 3e6])
def test_evidence_grows_smoothly_with_z(prior, df):
    """Across the point where the iMoM series gives way to quadrature, too."""
    z = np.geomspace(0.1, 1e7, 3000)
    slope = np.diff(bfviz.log_bayes_factor(z, df, 500, prior)) / np.diff(z)
    assert np.all(slope > 0)
    assert np.abs(np.diff(np.log(slope))).max() < 0.05


@pytest.mark.parametrize(("d", "scale"), [(5000, 1e-4), (3e6, 1e-5)])
@pytest.mark.parametrize("share", [0.001, 1.0, 1.5])
def test_imom_at_huge_df_matches_its_series_in_logs(d, scale, share):
    z, g = share * d, 100 * scale * d * (d + 1) / 2
    log_term = log_total = -math.sqrt(2 * g)
    ratio, k = math.sqrt(2 * g), 0  # of consecutive moments of the prior, weighted by exp(-lambda / 2)
    while log_term > log_total - 40:
        log_term += math.log(ratio * z / (4 * (k + 1) * (d / 2 + k)))
        log_total, k = max(log_total, log_term) + math.log1p(math.exp(-abs(log_total - log_term))), k + 1
        ratio = 2 * k - 1 + 2 * g / ratio
    assert bfviz.log_bayes_factor(z, d, 100, "imom", scale) == pytest.approx(log_total, rel=1e-6, abs=1e-6)


def test_bayes_factors_broadcast_and_check_their_input():
    assert isinstance(bfviz.log_bayes_factor(3, 1, 50), float)
    assert bfviz.log_bayes_factor([[1], [2]], [1, 2, 3], 50, "iMoM").shape == (2, 3)
    for bad in ({"z": -1}, {"df": 0}, {"scale": 0}, {"prior": "flat"}, {"z": "x"}):
        with pytest.raises(bfviz.InputError, match=next(iter(bad))):
            bfviz.log_bayes_factor(**{"z": 1, "df": 1, "n": 9} | bad)


def table_of(values, levels):
    if values.dtype == float:
        return regression_table(make_design(values, levels, np.ones(len(levels))))
    return make_table(values, levels)


@st.composite
def tables(draw, numbers=True):
    """From thin tables, which are counted by hashing, to long ones, which are counted by bits."""
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    n, most = draw(st.sampled_from([12, 64, 65, 700])), draw(st.sampled_from([2, 3, 9]))
    x = rng.normal(size=(5, n)) + rng.normal(size=n)
    if numbers and draw(st.booleans()):
        x[4] = draw(st.sampled_from([x[4], x[3], x[2] - x[3]])) + 0.01 * rng.normal(size=n)
        return x, np.zeros(5, int)
    levels = rng.integers(2, most + 1, 5)
    return (x.argsort().argsort() * levels[:, None] // n).astype(np.int8), levels


@given(tables(), st.permutations(range(5)), st.integers(0, 3))
def test_statistics_match_the_definition(table, order, k):
    values, levels = table
    score = make_score(table_of(values, levels), 0, 2.0, 64)
    a, b, *others = order
    z, d, _ = edge_tests(score, np.array([a]), np.array([b]), np.array([others[:k] + [-1] * (4 - k)]))
    assert (z[0], d[0]) == pytest.approx(exact.statistic(values, a, b, others[:k]), rel=1e-6, abs=1e-6)


@given(
    tables(numbers=False), st.lists(st.permutations(range(5)), min_size=1, max_size=3), st.sampled_from([0, 0.1, 0.5])
)
def test_tests_on_observed_rows_are_those_of_the_table_without_the_others(table, orders, share):
    values, levels = table
    gaps = np.random.default_rng(0).random(values.shape) < share
    sets = np.array([[-1] * i + order[i:] for i, order in enumerate(orders, 1)])
    holed = np.where(gaps, -1, values).astype(values.dtype)
    for members, *found in zip(sets, *observed_tests(holed, levels, sets), strict=True):
        whole = np.ascontiguousarray(values[:, ~gaps[members[members >= 0]].any(axis=0)])
        assert found[3] == whole.shape[1] and found[0] >= 0
        if whole.shape[1] > 8:
            score = make_score(make_table(whole, levels), 0, 2.0, 64)
            expected = edge_tests(score, members[-2:-1], members[-1:], members[None, :-2])
            assert found[:2] == pytest.approx(np.ravel(expected)[:2], rel=1e-5, abs=1e-5)
            assert found[2] == expected[2] or found[0] < 1e-5


@given(tables(), st.sampled_from([8, 4096]))
@pytest.mark.slow
def test_set_scores_match_the_definition_whatever_the_cache_holds(table, slots):
    values, levels = table
    score = make_score(table_of(values, levels), 2, 0.1, slots)
    sets = [members for k in (5, 2, 3) for members in combinations(range(5), k)]
    padded = np.array([members + (-1,) * (5 - len(members)) for members in sets])
    for prior, scale in (("local", 2.0), ("mom", 0.05)):
        score, f = with_prior(score, PRIORS.index(prior), scale), exact.scorer(values, prior, scale)
        expected = [f(frozenset(members)) for members in sets]
        assert clique_tests(score, padded)[2] == pytest.approx(expected, rel=1e-6, abs=1e-5)


def test_signs_follow_the_trend_within_strata():
    rng = np.random.default_rng(0)
    s, u, v = rng.integers(2, size=(3, 900))
    values = np.array([s, 2 * s + u, 2 * s + 1 - u, u ^ v, v], np.int8)
    score = make_score(make_table(values, values.max(axis=1) + 1), 0, 2.0, 64)
    signs = edge_tests(score, np.array([1, 1, 1]), np.array([2, 2, 3]), np.array([[-1], [0], [4]]))[2]
    assert signs.tolist() == [1, -1, 0]


@pytest.mark.parametrize("gaussian", [False, True])
def test_the_screen_is_the_same_on_any_number_of_threads(monkeypatch, gaussian):
    values = np.random.default_rng(0).integers(2, size=(500, 12)).astype(float if gaussian else np.int8)  # many ties
    table, found = table_of(values, np.full(500, 2 * (not gaussian))), []
    for threads in (1, 2, 3):
        monkeypatch.setattr("bfviz.engine.moves.screen.THREADS", threads)
        found.append(best_partners(table, 8))
    assert np.array_equal(found[0], found[1]) and np.array_equal(found[0], found[2])
    assert (found[0] != np.arange(500)[:, None]).all()


def test_screen_finds_pairs_and_triples():
    values = np.random.default_rng(0).integers(2, size=(60, 300)).astype(np.int8)
    values[50], values[40] = values[7], values[3] ^ values[21]
    screen = make_screen(make_table(values, np.full(60, 2)))
    assert screen.partners[7, 0] == 50
    assert set(screen.triples[21, 0]) == {3, 40}
    assert screen.chances[:-1].sum() + (59 - 32) * screen.chances[-1] == pytest.approx(1)
