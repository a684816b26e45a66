"""Genotype files as people have them, through Python and the command line."""

import os
import signal

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bfviz
from bfviz.cli import main
from bfviz.snp import pipeline
from bfviz.snp.study import open_study
from tests.io.study import vcf_text
from tests.snp.conftest import QUICK, write_bed


def command(file, out, *words):
    return main(["snp", str(file), "--out", str(out), "--folds", "3", "--updates", "50000", *map(str, words)])


@pytest.fixture
def troubles(shared):
    return shared / "data/troubles"


@pytest.fixture
def panel():
    """Counts (SNPs, people) of which the first raises the risk, and who is ill."""
    rng = np.random.default_rng(0)
    counts = rng.binomial(2, 0.25, (4, 300))
    return counts, rng.random(300) < expit(2.5 * counts[0] - 1.2)


@pytest.mark.parametrize("options", [{}, {"adjust_for": "sex"}])
@pytest.mark.parametrize(("alleles", "recounted"), [(("A", "G"), True), (("C", "T"), False), (("T", "C"), True)])
def test_predictions_follow_the_alleles_and_not_the_file(tmp_path, panel, options, alleles, recounted):
    (counts, ill), sex = panel, 1 + np.arange(300) % 2
    bed = write_bed(tmp_path / "a.bed", counts, ill, sex=sex)
    other = write_bed(tmp_path / "b.bed", 2 - counts if recounted else counts, ill, sex=sex, alleles=alleles)
    analysis = bfviz.analyse_snps(bed, **QUICK, **options)
    expected = analysis.predict_proba(bed)
    assert np.mean((expected.case > 0.5) == ill) > 0.7
    pd.testing.assert_frame_equal(analysis.predict_proba(other), expected)


def test_a_snp_with_other_alleles_is_left_out_of_a_saved_runs_predictions(tmp_path, panel, capsys):
    assert command(write_bed(tmp_path / "a.bed", *panel), tmp_path / "run") == 0
    other = write_bed(tmp_path / "b.bed", *panel, alleles=("G", "C"))
    words = [tmp_path / "run/run.bfviz", other, "--target", "phenotype", "--out", tmp_path / "new"]
    assert main(["predict", *map(str, words)]) == 0
    assert "other alleles there" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "new/predictions.csv")["P(case)"].nunique() == 1


@pytest.mark.parametrize(("old", "new"), [("train.raw", "new.raw"), ("study_b.bed", "flipped.bed")])
def test_a_network_predicts_a_file_that_counts_the_other_allele(troubles, old, new):
    risk = bfviz.fit(troubles / old, updates=50_000).predict_proba(troubles / new, "phenotype").case
    np.testing.assert_allclose(risk[:5], [0.09, 0.9, 0.9, 0.9, 0.9], atol=0.05)


@pytest.mark.parametrize(
    ("file", "annotations", "cases", "best"),
    [
        ("dosage.raw", None, 103, "rs1"),
        ("split.vcf", "status.csv", 103, "1:100:A:G"),
        ("study_b.bed", "plink1.pheno", 103, "rs1"),
        ("study_b.bed", "words.csv", 103, "rs1"),
        ("family_b.bed", "family.pheno", 103, "rs1"),
        ("exported.vcf", "study_b.fam", 103, "rs1"),
    ],
)
def test_one_study_in_many_forms(troubles, file, annotations, cases, best):
    analysis = bfviz.analyse_snps(troubles / file, annotations=annotations and troubles / annotations, **QUICK)
    assert analysis.trait.cat.codes.eq(1).sum() == cases and len(analysis.snps) == 6
    assert analysis.strongest.snp[0] == best and analysis.strongest.odds_ratio[0] == pytest.approx(11, abs=0.5)
    assert np.mean(analysis.predict_proba(troubles / file).idxmax(axis=1) == analysis.trait) > 0.7


def test_a_few_snps_on_x_take_sex_from_the_fam_file(tmp_path):
    rng, ill = np.random.default_rng(0), np.arange(400) % 2 == 0
    male = rng.random(400) < 0.15 + 0.7 * ill
    counts = np.where(male, 2 * rng.binomial(1, 0.4, (8, 400)), rng.binomial(2, 0.4, (8, 400)))
    bed = write_bed(tmp_path / "x.bed", counts, ill, "23", 2 - male)
    assert not bfviz.analyse_snps(bed, **QUICK).strongest.significant.any()
    assert bfviz.analyse_snps(bed, published=True, **QUICK).strongest.significant.all()


def test_dosages_keep_their_fractions_and_one_trisomy_makes_no_polyploid(tmp_path):
    people = pd.DataFrame({"id": [f"S{i}" for i in range(12)], "case": [0, 1] * 6})

    def counts(*sites, field="GT"):
        (tmp_path / "a.vcf").write_text(vcf_text([("A", "G", calls * 4) for calls in sites]).replace("GT", field))
        study = open_study(tmp_path / "a.vcf", annotations=people)
        return study.part(np.arange(len(sites))).read().counts()[0, :3] * study.ploidy / 2

    np.testing.assert_allclose(counts(["0.25", ".", "1.9"], field="DS"), [0.25, np.nan, 1.9])
    np.testing.assert_allclose(counts(["0/0/0/1", "0/1/1/1", "1/1/1/1"]), [1, 3, 4])
    np.testing.assert_allclose(counts(["0/0", "0/1", "1/1/1"], *[["0/0", "0/1", "1/1"]] * 20), [0, 1, 2])


@pytest.mark.parametrize(
    ("columns", "covariates", "trait"),
    [
        (["smoker"], [], "smoker"),
        (["age"], [], "age"),
        (["age", "smoker"], ["age"], "phenotype"),
        (["age", "weight"], [], "phenotype"),
        (["age", "smoker", "status"], ["age"], "status"),
    ],
)
def test_annotations_replace_the_phenotype_unless_they_are_covariates(tmp_path, panel, columns, covariates, trait):
    row = np.arange(300)
    people = pd.DataFrame({"age": row % 50, "weight": row % 40, "smoker": row % 2, "status": row % 3 > 0})
    people = people.set_axis([f"P{i}" for i in row])[columns]
    assert open_study(write_bed(tmp_path / "a.bed", *panel), None, people, covariates).trait.name == trait


@pytest.mark.parametrize("words", [("non-diabetic", "diabetic"), ("no", "yes"), ("reference", "case"), ("F", "T")])
def test_the_cases_are_told_by_their_word(panel, words):
    table = pd.DataFrame(panel[0].T).add_prefix("rs").assign(status=np.array(words)[panel[1] * 1])
    assert tuple(open_study(table).trait.cat.categories) == words


def test_a_pgen_file_is_refused_by_name(tmp_path, capsys):
    (tmp_path / "a.pgen").write_bytes(b"\x6c\x1b\x10" + bytes(20))
    assert command(tmp_path / "a.pgen", tmp_path / "out") == 2 and "--make-bed" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="sends itself a signal")
@pytest.mark.parametrize("step", ["Scanning chromosomes: 3 ", "validating folds: 0 "])
def test_an_interrupted_command_writes_what_it_has_finished(stratified, tmp_path, monkeypatch, capsys, step):
    (tmp_path / "validation.csv").write_text("of an earlier run")
    (tmp_path / "cliques.csv").write_text("of an earlier run")
    analyse = pipeline.analyse_snps

    def interrupted(*words, progress, **options):
        return analyse(*words, progress=lambda _, now: step in now and signal.raise_signal(signal.SIGINT), **options)

    monkeypatch.setattr(pipeline, "analyse_snps", interrupted)
    assert command(stratified[0], tmp_path) == 130
    scan, summary = pd.read_csv(tmp_path / "scan.csv"), (tmp_path / "summary.txt").read_text()
    done = scan.chromosome.nunique()
    assert (f"after {done} of 22 chromosomes" if "chromosomes" in step else "after the scan") in summary
    assert scan.p.min() == pd.read_csv(tmp_path / "strongest.csv").p[0] and done >= 3
    assert not (tmp_path / "validation.csv").exists() and (tmp_path / "earlier-1/validation.csv").exists()
