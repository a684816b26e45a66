"""The SNP analysis from end to end."""

import shlex
import shutil

import numpy as np
import pandas as pd
import pytest

import bfviz
from bfviz.cli import main
from bfviz.engine.snp import unpack
from bfviz.examples import EXAMPLES
from bfviz.snp.predictor import parent_lists
from bfviz.snp.simulate import write_study
from bfviz.snp.study import open_study

QUICK = {"updates": 100_000, "folds": 4}
TABLES = ["edges", "cliques", "selected", "predictive_cliques", "validation"]
OUTPUTS = ["run.bfviz", "report.html", *(f"{name}.csv" for name in TABLES)]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    bed = tmp_path_factory.mktemp("study") / "study.bed"
    return bed, write_study(bed, snps=12_000, seed=3)


@pytest.fixture(scope="module")
def analysis(study):
    return bfviz.analyse_snps(study[0], **QUICK)


def command(file, out, *words):
    return main(["snp", str(file), "--out", str(out), "--folds", "3", "--updates", "50000", *map(str, words)])


def genotypes(study):
    levels = np.empty((len(study.snps), len(study.trait)), np.int8)
    for chromosome in study.chromosomes():
        levels[chromosome.rows] = unpack(chromosome.read().words, chromosome.people)
    return pd.DataFrame(levels.T, study.trait.index, study.snps.snp.tolist())


def test_the_planted_loci_are_found_and_predict_nearly_as_well_as_the_truth(study, analysis):
    truth, found = study[1], analysis.selected.query("probability > 0.5")
    assert [found.snp.isin(block).sum() for block in truth.blocks] == [1] * 6 and len(found) == 6
    assert abs(analysis.assessment.error - truth.error) < 3
    assert not analysis.weak and not analysis.inflated and analysis.inflation == pytest.approx(1, abs=0.15)
    assert analysis.filters.left.tolist()[::3] == [12_000, len(analysis.selected)]
    strong = analysis.explained[analysis.explained.snp.isin(np.concatenate(truth.blocks))]
    block_of = {snp: i for i, block in enumerate(truth.blocks) for snp in block}
    assert len(strong) > 6 and (strong.snp.map(block_of) == strong.explained_by.map(block_of)).all()


def test_the_predictor_scores_a_file_of_genotypes(study, analysis):
    called = analysis.predict_proba(study[0]).idxmax(axis=1)
    assert 100 * np.mean(called != open_study(study[0]).trait) == pytest.approx(study[1].error, abs=2)


@pytest.mark.parametrize("published", [False, True])
def test_shuffled_labels_give_chance_error(study, published):
    opened = open_study(study[0])
    opened.trait[:] = np.random.default_rng(0).permutation(opened.trait)
    analysis = bfviz.analyse_snps(opened, published=published, **QUICK)
    assert analysis.assessment.error > analysis.assessment.baseline - 1
    assert analysis.assessment.auc == pytest.approx(0.5, abs=0.04) and "weak" in analysis.verdict
    assert published or not analysis.selected.probability.any()


def test_published_runs_lose_the_second_locus_and_use_ten_cliques_at_most():
    found = bfviz.analyse_snps(EXAMPLES["snps"].path, published=True, **QUICK)
    assert (found.selected.chromosome == "6").sum() == 1
    assert 0 < found.predictive_cliques.used[:10].sum() == found.predictive_cliques.used.sum()
    assert found.predictive_cliques.log_bf.is_monotonic_decreasing and not found.weak


def test_ancestry_that_is_left_in_is_flagged():
    rng = np.random.default_rng(0)
    ill = np.arange(600) % 2
    origin = rng.random((600, 1)) < 0.3 + 0.4 * ill[:, None]
    table = pd.DataFrame(rng.binomial(2, 0.4 + origin * rng.normal(0, 0.06, 1500))).add_prefix("rs")
    assert "Caution: the inflation factor" in bfviz.analyse_snps(table.assign(case=ill), ancestry=0, **QUICK).verdict


def test_calls_that_fail_in_cases_at_every_snp_predict_nothing():
    rng = np.random.default_rng(0)
    ill = np.arange(1000) % 2
    table = pd.DataFrame(rng.binomial(2, 0.3, (1000, 200))).add_prefix("rs")
    table = table.mask(rng.random(table.shape) < 0.15 * ill[:, None] * (1 + (table == 2))).assign(case=ill)
    analysis = bfviz.analyse_snps(table, **QUICK)
    assert analysis.weak and not analysis.selected.significant.any() and analysis.tested.uneven.all()
    assert bfviz.analyse_snps(table, published=True, **QUICK).selected.probability.max() > 0.9


def test_a_snp_just_short_of_significance_helps_predict_but_gets_no_edge():
    def snp(shift):
        return np.repeat([0, 1, 2, 0, 1, 2], [150, 200, 150, 150 - shift, 200, 150 + shift])

    rng, ill = np.random.default_rng(0), np.arange(1000) // 500
    table = pd.DataFrame(
        {f"rs{i}": snp(shift)[np.lexsort((rng.random(1000), ill))] for i, shift in enumerate([90, 32])}
    )
    study = open_study(table.assign(case=ill))
    study.snps = study.snps.assign(chromosome=["1", "2"])
    found = bfviz.analyse_snps(study, **QUICK)
    assert found.selected.significant.tolist() == [True, False] and found.selected.probability.tolist() == [1, 0]
    assert found.predictive_cliques.used.tolist() == [True, True]


def test_overlapping_cliques_make_their_decomposable_model():
    graph = parent_lists([("y", "a", "b"), ("y", "c", "d"), ("y", "b", "c")], list("yabcd"))[0]
    assert [set(row[row >= 0]) for row in graph] == [set(), {0}, {0, 1}, {0, 2}, {0, 3}]


def test_the_command_writes_every_output_and_its_report_repeats_it(tmp_path, monkeypatch, analysis, study):
    monkeypatch.chdir(study[0].parent)
    assert main([*shlex.split(analysis.result.as_command())[1:-1], str(tmp_path), "--scan"]) == 0
    assert all((tmp_path / name).stat().st_size for name in OUTPUTS)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "validation.csv"), analysis.validation)
    assert pd.read_csv(tmp_path / "selected.csv").iloc[:, 0].tolist() == analysis.selected.snp.tolist()
    assert len(pd.read_csv(tmp_path / "scan.csv")) == 12_000
    assert bfviz.open_run(tmp_path / "run.bfviz").edges.equals(analysis.result.edges)
    assert "bfviz snp study.bed" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("file", ["asthma.bed", "asthma.csv", "penncath_cad.bed"])
def test_weak_studies_run_and_say_so(shared, tmp_path, capsys, file):
    assert command(shared / "data/snp" / file, tmp_path) == 0
    assert all((tmp_path / name).exists() for name in OUTPUTS)
    for text in (capsys.readouterr().out, (tmp_path / "report.html").read_text(encoding="utf-8")):
        assert "The signal is weak" in text


def test_every_form_of_a_study_gives_the_same_analysis(shared):
    first, *others = (
        bfviz.analyse_snps(shared / f"data/snp/asthma.{form}", **QUICK) for form in ("bed", "fam", "ped", "raw", "csv")
    )
    for other in others:
        assert other.selected.snp.tolist() == first.selected.snp.tolist()
        np.testing.assert_allclose(
            other.snps[["z", "maf", "call_rate"]], first.snps[["z", "maf", "call_rate"]], atol=1e-9
        )
        pd.testing.assert_frame_equal(other.validation, first.validation)


def test_a_vcf_takes_its_phenotype_from_a_table(shared, tmp_path, capsys):
    vcf, bed = shared / "data/snp/penncath_chr9.vcf.gz", open_study(shared / "data/snp/penncath_cad.bed")
    table = pd.DataFrame({"id": bed.trait.index, "CAD": bed.trait.cat.codes.to_numpy()})
    table[::-1].to_csv(tmp_path / "people.csv", index=False)
    opened = open_study(vcf, annotations=tmp_path / "people.csv")
    assert genotypes(opened).equals(genotypes(bed)[opened.snps.snp])
    assert (opened.trait.cat.codes == bed.trait.cat.codes).all()
    assert command(vcf, tmp_path / "out") == 2 and "who is a case" in capsys.readouterr().err
    assert command(vcf, tmp_path / "out", "--phenotype", tmp_path / "people.csv") == 0


def test_unsorted_chromosomes_repeated_names_and_unknown_people(tmp_path):
    example, bed = EXAMPLES["snps"].path, tmp_path / "mixed.bed"
    order = np.random.default_rng(0).permutation(3000)
    bed.write_bytes(b"\x6c\x1b\x01" + np.fromfile(example, np.uint8, offset=3).reshape(3000, -1)[order].tobytes())
    bim = pd.read_csv(example.with_suffix(".bim"), sep="\t", header=None).iloc[order]
    bim.assign(**{"name": "same"})[[0, "name", 2, 3, 4, 5]].to_csv(
        bed.with_suffix(".bim"), sep=" ", header=False, index=False
    )
    shutil.copy(example.with_suffix(".fam"), bed.with_suffix(".fam"))
    people = open_study(example).trait.astype(str).replace({"case": "Affected", "control": "unaffected"})[50:]
    mixed, plain = (bfviz.analyse_snps(file, annotations=people.to_frame("ra"), **QUICK) for file in (bed, example))
    np.testing.assert_allclose(mixed.selected.z, plain.selected.z)
    assert mixed.selected.snp.is_unique and list(mixed.assessment.probabilities.columns) == ["unaffected", "Affected"]
    assert mixed.result.data.n == 1150 and mixed.assessment.error == pytest.approx(plain.assessment.error, abs=1)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"case": np.arange(60) % 4}, {}, "needs two"),
        ({"case": np.arange(60) < 2}, {}, "at least 5"),
        ({"status": np.arange(60) % 2}, {}, "Several columns"),
        ({}, {"phenotype": "cas"}, "Did you mean 'case'"),
        ({"rs0": 7.5, "rs1": 7.5}, {}, "no SNPs"),
        ({"rs0": 0, "rs1": 2}, {}, "passes the filters"),
        ({}, {"folds": 1}, "folds cannot be 1"),
        ({}, {"model": "dag"}, "does not take model"),
    ],
)
def test_bad_studies_name_their_cause(change, options, message):
    table = pd.DataFrame({"rs0": np.arange(60) % 3, "rs1": np.arange(60) // 20, "case": np.arange(60) % 2})
    with pytest.raises(bfviz.InputError, match=message):
        bfviz.analyse_snps(table.assign(**change), **options)


def test_a_clinical_column_of_0_1_and_2_is_no_snp():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.binomial(2, 0.3, (300, 20))).add_prefix("rs").assign(status=rng.integers(2, size=300))
    analysis = bfviz.analyse_snps(table.assign(severity=table.status * 2), folds=3, updates=20_000)
    assert analysis.weak and any("chosen as covariates: severity" in note for note in analysis.result.notes)


def test_a_saved_analysis_says_how_it_was_made_and_keeps_its_report(tmp_path, analysis, capsys):
    analysis.result.save(path := tmp_path / "run.bfviz")
    opened = bfviz.open_run(path)
    assert opened.as_command() == analysis.result.as_command() and opened.as_command().startswith("bfviz snp ")
    assert "call rate" in opened.methods() and "beforehand" not in opened.methods()
    (tmp_path / "validation.csv").touch()
    assert main(["resume", str(path)]) == 2 and "--out" in capsys.readouterr().err
