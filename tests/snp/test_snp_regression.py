"""Tests with covariates, and odds ratios: against their definitions, PLINK 2, and a published table."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import chdtrc, expit
from scipy.stats import linregress

import bfviz
from bfviz.engine.snp import Genotypes, pack_counts, pack_dosages, to_words
from bfviz.engine.snp_regression import Regression, score_tests
from tests.snp.conftest import QUICK, write_bed


def packed(counts, dosages=False):
    return Genotypes(to_words(pack_counts(counts)), counts.shape[1], pack_dosages(counts) if dosages else None)


def study(seed, people, snps=4):
    rng = np.random.default_rng(seed)
    covariates = rng.normal(size=(2, people))
    counts = rng.binomial(2, expit(covariates[0] / 2), (snps, people)).astype(float)
    return rng, counts, covariates, covariates[0] + 0.6 * counts[0] - 0.6


@given(st.integers(0, 10**6), st.integers(1, 100), st.booleans())
def test_centred_counts_put_a_failed_call_at_the_mean(seed, people, dosages):
    rng = np.random.default_rng(seed)
    counts = rng.integers(201, size=(3, people)) / 100 if dosages else rng.integers(3, size=(3, people)) * 1.0
    counts[:, 1:][rng.random((3, people - 1)) < 0.2] = np.nan
    ((_, block),) = packed(counts, dosages).centred()
    np.testing.assert_allclose(block, np.nan_to_num(counts - np.nanmean(counts, axis=1, keepdims=True)), atol=1e-5)


@given(st.integers(0, 10**6), st.integers(150, 400))
def test_the_score_test_follows_its_formula_on_the_people_kept(seed, people):
    rng, counts, covariates, log_odds = study(seed, people)
    ill = np.where(rng.random(people) < 0.2, np.nan, rng.random(people) < expit(log_odds))
    model, kept = Regression.fit(ill, covariates, binary=True), ~np.isnan(ill)
    x, fitted, snps = np.c_[np.ones(people), covariates.T][kept], model.predict()[kept], counts[:, kept]
    weights = fitted * (1 - fitted)
    left = snps - snps * weights @ x @ np.linalg.inv(x.T * weights @ x) @ x.T
    expected = (left @ (ill[kept] - fitted)) ** 2 / (left**2 @ weights)
    np.testing.assert_allclose(score_tests(packed(counts), [model])[0].z, expected, rtol=2e-3, atol=2e-3)


def test_a_full_fit_maximises_the_likelihood_of_the_people_called():
    rng, counts, covariates, log_odds = study(0, 500)
    ill = rng.random(500) < expit(log_odds)
    counts[0, :60] = np.nan

    def best(columns):
        x = np.vstack([np.ones(500), columns])[:, 60:]
        return minimize(lambda b: 2 * np.logaddexp(0, np.where(ill[60:], -1, 1) * (b @ x)).sum(), np.zeros(len(x)))

    null, full = best(covariates), best([*covariates, counts[0]])
    z, slope, _ = Regression.fit(ill * 1.0, covariates, binary=True).test(counts[:1])
    assert z == pytest.approx(null.fun - full.fun, abs=0.01) and slope[0] == pytest.approx(full.x[-1], abs=1e-3)


def test_the_scan_of_a_number_is_its_linear_regression():
    rng, counts, _, mean = study(0, 60)
    trait = 1e6 * (mean + rng.normal(size=60))
    model = Regression.fit(trait, np.empty((0, 60)), binary=False)
    (tests,), lines = score_tests(packed(counts), [model]), [linregress(snp, trait) for snp in counts]
    expected = [(line.pvalue, line.slope, line.stderr) for line in lines]
    np.testing.assert_allclose(np.c_[chdtrc(1, tests.z), tests.slope, tests.error], expected, rtol=0.01)
    np.testing.assert_allclose(np.hstack(model.test(counts[:1])), np.array(tests)[:, 0], rtol=1e-3)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("plink2"), reason="needs plink2")
@pytest.mark.parametrize("binary", [True, False])
def test_tests_and_effects_agree_with_plink(tmp_path, binary):
    rng, counts, (age, _), log_odds = study(1, 1000, snps=400)
    male, site = rng.random(1000) < 0.5, rng.choice(["north", "south", "west"], 1000)
    counts[300:, male] = 2 * (counts[300:, male] > 1)
    counts[rng.random(counts.shape) < 0.02] = np.nan
    mean = log_odds + (site == "west") + male
    trait = rng.random(1000) < expit(mean - 0.8) if binary else (mean + rng.normal(20, 2, 1000)).round(3)
    bed = write_bed(tmp_path / "a.bed", counts, trait, np.repeat(["1", "X"], [300, 100]), 2 - male)
    ids = [f"P{i}" for i in range(1000)]
    covariates = pd.DataFrame({"FID": ids, "IID": ids, "age": (50 + 9 * age).round(1), "site": site})
    covariates.loc[:30, "age"] = np.nan
    covariates.to_csv(file := tmp_path / "a.cov", sep="\t", index=False, na_rep="NA")
    words = ["--bfile", tmp_path / "a", "--covar", file, "--glm", "hide-covar", "omit-ref", "--ci", "0.95"]
    subprocess.run(["plink2", *words, "--threads", "1", "--out", tmp_path / "p"], check=True, capture_output=True)
    theirs = pd.read_csv(next(tmp_path.glob("p.*.glm.*")), sep="\t")
    ours = bfviz.analyse_snps(bed, annotations=file, adjust_for=["age", "site"], ancestry=0, **QUICK).snps
    assert (ours.n == theirs.OBS_CT).all()
    gaps = np.abs(np.log10(ours.p / theirs.P))
    assert gaps.median() < 0.01 and (gaps < 0.15 - 0.04 * np.log10(theirs.P)).all()  # PLINK's is Wald's test
    name, title, scale = ("odds_ratio", "OR", np.log) if binary else ("effect", "BETA", np.asarray)
    ours, theirs = scale(ours[[name, f"{name}_low", f"{name}_high"]]), scale(theirs[[title, "L95", "U95"]])
    np.testing.assert_allclose(ours, theirs, atol=0.02)


def test_asthma_adjusted_for_country_gives_the_logistic_regression(shared):
    analysis = bfviz.analyse_snps(shared / "data/snp/asthma.csv", adjust_for=["country"], **QUICK)
    best = analysis.strongest.iloc[0]
    assert (best.snp, best.counted, best.other) == ("rs184448", "G", "T")
    assert [best[f"odds_ratio_two{end}"].round(2) for end in ("", "_low", "_high")] == [1.88, 1.26, 2.81]
    assert analysis.result.data.adjusted_for == ["country"] and "add nothing to country" in analysis.verdict
    assert any("gender, age, bmi, smoke" in note for note in analysis.result.notes)


def test_the_strongest_snp_is_listed_and_selected(shared):
    analysis = bfviz.analyse_snps(shared / "data/snp/penncath_cad.bed", **QUICK)
    assert analysis.strongest.snp[0] == analysis.selected.snp[0] == "rs11766248" and "rs11766248" in analysis.summary
    best_of_each = analysis.tested.groupby("chromosome", observed=True).p.min()
    assert sorted(analysis.selected.p) == sorted(best_of_each)


def test_a_snp_can_be_held_fixed_and_its_proxy_then_has_nothing():
    rng, counts, _, _ = study(0, 1500, snps=6)
    counts[1] = np.where(rng.random(1500) < 0.8, counts[0], counts[1])
    table = pd.DataFrame(counts.T).add_prefix("rs").assign(case=rng.random(1500) < expit(counts[0] - 1))
    assert bfviz.analyse_snps(table, **QUICK).explained.snp[0] == "rs1"
    assert not bfviz.analyse_snps(table, adjust_for="rs0", **QUICK).strongest.significant.any()


def test_a_number_is_predicted_in_its_own_units():
    rng, counts, (age, _), _ = study(0, 900, snps=20)
    height = 170 + 3 * counts[0] + 4 * age + rng.normal(0, 4, 900)
    table = pd.DataFrame(counts.T).add_prefix("rs").assign(age=age, height=height)
    analysis = bfviz.analyse_snps(table[:600], adjust_for=["age"], **QUICK)
    (best,) = analysis.selected.query("probability > 0.5").itertuples()
    assert best.snp == "rs0" and best.effect_low < 3 < best.effect_high
    assert analysis.headline == "The SNPs predict height beyond age." and analysis.gain.r_squared.diff()[1] > 0.05
    assert np.std(analysis.predict(table[600:]).height - height[600:]) == pytest.approx(4, abs=0.4)
    with pytest.warns(UserWarning, match="lack 1 predictor"):
        analysis.predict({"rs0": 2})


def test_extreme_people_who_share_a_rare_allele_are_no_association():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.binomial(2, 0.015, (800, 300))).add_prefix("rs").assign(level=rng.lognormal(0, 1.5, 800))
    assert min(linregress(table[f"rs{i}"], table.level).pvalue for i in range(300)) < 1e-5
    analysis = bfviz.analyse_snps(table, **QUICK)
    assert not analysis.strongest.significant.any() and "long tail" in analysis.result.findings[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"adjust_for": ["agee"]}, "Did you mean 'age'"),
        ({"adjust_for": ["case"], "phenotype": "case"}, "is the trait"),
        ({"adjust_for": ["ward"]}, "ward is text with 30 levels"),
        ({"adjust_for": ["only_cases"]}, "0 controls"),
        ({"adjust_for": ["age"], "published": True}, "no covariates"),
        ({"adjust_for": ["treated"], "phenotype": "case"}, "The covariates determine case"),
        ({"ancestry": 5}, "Ask for fewer components"),
        ({"ancestry": "yes"}, "ancestry cannot be"),
    ],
)
def test_bad_covariates_name_their_cause(options, message):
    row = np.arange(60)
    table = pd.DataFrame({"rs0": row % 3, "rs1": row // 20, "case": row % 2, "age": 20 + row % 31})
    table = table.assign(ward=[f"ward {i % 30}" for i in row], only_cases=table.age.where(table.case == 1))
    with pytest.raises(bfviz.InputError, match=message):
        bfviz.analyse_snps(table.assign(treated=5 * table.case), **options)
