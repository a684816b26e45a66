"""The packed scan and pre-selection, against slow readings of their definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import pearsonr

import bfviz
from bfviz.engine.snp import MISSING, pack, to_words, unpack
from bfviz.snp.options import SnpOptions
from bfviz.snp.preselect import TablePairs, credit, preselect, preselect_as_published
from bfviz.snp.scan import KEPT, LOW_CALL_RATE, RARE, Rules, hemizygous, scan, trend


def select(levels, disease, published=False, strata=None, **options):
    rules = Rules.of(SnpOptions(**options), published, snps=10**6)
    words, disease = to_words(pack(levels)), disease.astype(int)
    strata = np.zeros(len(disease), int) if strata is None else strata
    tests = scan(words, disease, strata, rules)
    pairs = TablePairs(words, disease, strata, rules.width)
    if published:
        return tests, preselect_as_published(tests, pairs)
    selection = preselect(tests, pairs, rules.significance)
    credit(selection, tests, pairs)
    return tests, selection


def g2(a, b, given):
    z = 0.0
    for s in set(given):
        x, y = a[given == s], b[given == s]
        for i, j in set(zip(x, y, strict=True)):
            observed = np.sum((x == i) & (y == j))
            z += 2 * observed * np.log(observed * len(x) / (np.sum(x == i) * np.sum(y == j)))
    return max(z, 0), (len(set(a)) - 1) * (len(set(b)) - 1) * len(set(given))


def literally(snps, disease):
    """Section 5.2.1, step by step. Also says how often step 2b applied."""

    def log_bf(snp, given):
        return bfviz.log_bayes_factor(*g2(disease, snp, given), len(disease), "imom")

    ranked = sorted(snps, key=lambda name: -round(log_bf(snps[name], 0 * disease), 8))
    kept, star, step_b = set(range(len(ranked))), 0, 0
    while star is not None:
        for j in sorted(j for j in kept if j > star):
            first, second = snps[ranked[star]], snps[ranked[j]]
            h1, h2 = log_bf(second, first) < np.log(0.01), log_bf(first, second) < np.log(0.01)
            if h1 and not h2:
                kept.remove(j)
            elif h2 and not h1:
                kept.remove(star)
                step_b += 1
                break
            elif h1 and h2:
                kept.remove(j)
        star = min((i for i in kept if i > star), default=None)
    return {ranked[i] for i in kept}, step_b


def chromosome(rng, n, m=14):
    levels = rng.binomial(2, rng.uniform(0.03, 0.5, (m, 1)), (m, n))
    for j in range(1, m):
        levels[j] = np.where(rng.random(n) < rng.choice([0, 0.7, 0.95, 1]), levels[j - 1], levels[j])
    effects = rng.normal(0, 2, m) * (rng.random(m) < 0.35)
    disease = rng.random(n) < expit(effects @ (levels - levels.mean(axis=1, keepdims=True)))
    levels[rng.random((m, n)) < rng.choice([0, 0, 0.05], (m, 1))] = MISSING
    return levels, disease.astype(int)


@given(st.integers(0, 10**6), st.integers(1, 300))
def test_packing_loses_nothing(seed, n):
    levels = np.random.default_rng(seed).integers(4, size=(3, n))
    assert (unpack(to_words(pack(levels)), n) == levels).all()


@given(st.integers(0, 10**6), st.integers(30, 200))
def test_the_scan_is_g_squared_on_the_people_kept(seed, n):
    rng = np.random.default_rng(seed)
    levels, disease = chromosome(rng, n, 5)
    disease[rng.random(n) < 0.2] = -1
    kept = disease >= 0
    tests, _ = select(levels, disease, published=True)
    expected = [g2(disease[kept], snp[kept], 0 * disease[kept]) for snp in levels]
    np.testing.assert_allclose(np.c_[tests.z, tests.df], expected, atol=1e-8)


def test_published_preselection_is_the_literal_one():
    several = step_b = 0
    for seed in range(120):
        rng = np.random.default_rng(seed)
        levels, disease = chromosome(rng, rng.choice([30, 60, 150, 400]))
        tests, selection = select(levels, disease, published=True, call_rate=0, maf=0)
        expected, times = literally({j: levels[j] for j in np.flatnonzero(tests.status == KEPT)}, disease)
        assert set(np.flatnonzero(selection.selected)) == expected
        assert ((selection.explained_by >= 0) == ((tests.status == KEPT) & ~selection.selected)).all()
        several, step_b = several + (len(expected) > 1), step_b + times
    assert several > 10 and step_b > 0


def test_a_second_locus_stays_by_default_and_its_proxy_goes():
    rng = np.random.default_rng(4)
    levels = rng.binomial(2, 0.35, (40, 1000))
    disease = rng.random(1000) < expit(1.2 * levels[0] + 0.75 * levels[1] - 1.4)
    levels[2:4] = np.where(rng.random((2, 1000)) < 0.9, levels[:2], levels[2:4])
    tests, selection = select(levels, disease)
    assert 34 < tests.z[1] < 55 and tests.significant[2]
    assert np.flatnonzero(selection.selected).tolist() == [0, 1]
    assert selection.explained_by[2] == 0
    assert np.flatnonzero(select(levels, disease, published=True)[1].selected).tolist() == [0]


@pytest.mark.parametrize("lost", ["any genotype", "one genotype"])
def test_calls_that_fail_in_cases_are_no_association(lost):
    rng = np.random.default_rng(0)
    disease = np.arange(4000) % 2
    levels = rng.binomial(2, 0.3, (20, 4000))
    levels[1] = rng.binomial(2, 0.25 + 0.2 * disease)
    fails = rng.random(4000) < 0.15 if lost == "any genotype" else (levels[0] == 2) & (rng.random(4000) < 0.9)
    levels[:2, fails & (disease == 1)] = MISSING
    tests, selection = select(levels, disease)
    assert tests.uneven[0] and np.flatnonzero(tests.significant).tolist() == [1]
    assert np.flatnonzero(selection.selected).tolist() == [1]
    assert select(levels, disease, published=True)[0].significant[0]


def test_filters_and_trend():
    rng = np.random.default_rng(0)
    disease, levels = np.arange(500) % 2, rng.binomial(2, 0.7, (5, 500))
    levels[0, :60], levels[1, 3:], levels[2], levels[3] = MISSING, 2, 1, MISSING
    tests, _ = select(levels, disease)
    assert tests.status.tolist() == [LOW_CALL_RATE, RARE, RARE, LOW_CALL_RATE, KEPT]
    assert tests.maf[4] == pytest.approx(1 - levels[4].mean() / 2)
    assert trend(tests.counts)[4] == pytest.approx(500 * pearsonr(levels[4], disease)[0] ** 2)


def test_sex_does_not_pass_as_association_on_x():
    rng = np.random.default_rng(0)
    disease = np.arange(2000) % 2
    male = rng.random(2000) < 0.7 - 0.5 * disease
    levels = np.where(male, 2 * rng.binomial(1, 0.4, (200, 2000)), rng.binomial(2, 0.4, (200, 2000)))
    strata = hemizygous(to_words(pack(levels)), 2000)
    assert (strata == male).all()
    assert select(levels, disease)[0].significant.all()
    assert not select(levels, disease, strata=strata)[0].significant.any()
