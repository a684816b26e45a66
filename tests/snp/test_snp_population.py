"""Ancestry and relatives."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bfviz
from bfviz.engine.snp import Genotypes, pack_counts, to_words
from bfviz.engine.snp_ancestry import principal_components
from bfviz.engine.snp_kinship import related_pairs
from bfviz.examples import EXAMPLES
from bfviz.snp.population import study_population
from bfviz.snp.simulate import write_stratified
from bfviz.snp.study import open_study
from tests.snp.conftest import QUICK, write_bed


@pytest.fixture(scope="module")
def adjusted(stratified):
    return bfviz.analyse_snps(stratified[0], **QUICK)


def counts_of(bed):
    study = open_study(bed)
    return study.part(np.arange(len(study.snps))).read().counts(), study.trait.cat.codes.to_numpy() == 1


def children(rng, mothers, fathers):
    return rng.binomial(1, mothers / 2) + rng.binomial(1, fathers / 2)


@pytest.mark.slow
def test_ancestry_is_held_fixed_by_default_in_every_step(stratified, adjusted):
    bed, loci, _ = stratified
    assert adjusted.ancestry == 2 and adjusted.inflation < 1.06 and adjusted.relatives.empty
    assert set(adjusted.selected.query("significant").snp) == set(loci)
    assert set(adjusted.selected.query("probability > 0.5").snp) == set(loci)
    assert len(adjusted.result.found(0.9)) == 3  # SNPs that only ancestry makes alike are not linked
    assert adjusted.headline == "The SNPs predict the disease beyond ancestry."
    alone, both = adjusted.gain.auc
    assert 0.62 < alone < both - 0.05 and "2 principal components" in adjusted.result.methods()
    assert bfviz.analyse_snps(bed, published=True, **QUICK).inflation > 3


@pytest.mark.slow
def test_with_ancestry_and_no_locus_the_snps_add_nothing(tmp_path):
    write_stratified(bed := tmp_path / "a.bed", people=900, snps=3000, fst=0.05, odds_ratios=(), seed=2)
    analysis = bfviz.analyse_snps(bed, **QUICK)
    assert analysis.weak and "the SNPs add nothing to ancestry" in analysis.headline and analysis.assessment.auc > 0.65


@pytest.mark.slow
def test_ancestry_that_a_covariate_already_holds_is_left_alone(stratified):
    bed, loci, population = stratified
    people = pd.DataFrame({"origin": np.array(["east", "north", "west"])[population]}, open_study(bed).trait.index)
    analysis = bfviz.analyse_snps(bed, annotations=people, adjust_for=["origin"], **QUICK)
    assert (analysis.ancestry, analysis.population.ancestral, analysis.disease) == (0, 2, "phenotype")
    assert set(analysis.selected.query("significant").snp) == set(loci)


def test_linkage_disequilibrium_is_not_ancestry(tmp_path):
    counts, ill = counts_of(EXAMPLES["snps"].path)
    counts[:400] = np.where(np.random.default_rng(0).random(counts[:400].shape) < 0.35, counts[0], counts[:400])
    population = study_population(open_study(write_bed(tmp_path / "inversion.bed", counts, ill)), "auto")
    assert population.components and population.ancestral == 0 and not len(population.pairs)


def test_the_components_are_those_of_the_singular_value_decomposition(stratified):
    counts = counts_of(stratified[0])[0][:1000, :300]
    counts = counts[np.nanstd(counts, axis=1) > 0]
    found = principal_components(Genotypes(to_words(pack_counts(counts)), 300), np.ones(300, bool), 2)
    centred = np.nan_to_num(counts - np.nanmean(counts, axis=1, keepdims=True))
    _, sizes, directions = np.linalg.svd(centred / centred.std(axis=1, keepdims=True), full_matrices=False)
    np.testing.assert_allclose(np.abs(np.sum(found.scores * directions[:2], axis=1)), np.sqrt(300), rtol=1e-3)
    np.testing.assert_allclose(found.shares, sizes[:2] ** 2 / counts.size, rtol=1e-3)


@pytest.mark.slow
def test_new_people_are_placed_by_ancestry_whichever_allele_their_file_counts(stratified, tmp_path):
    counts, ill = counts_of(stratified[0])
    analysis = bfviz.analyse_snps(write_bed(tmp_path / "old.bed", counts[:, :900], ill[:900]), **QUICK)
    risk = analysis.predict_proba(write_bed(tmp_path / "new.bed", counts[:, 900:], ill[900:])).case
    np.testing.assert_allclose(
        risk.groupby(stratified[2][900:]).mean(), pd.Series(ill).groupby(stratified[2]).mean(), atol=0.08
    )
    flipped = write_bed(tmp_path / "flipped.bed", 2 - counts[:, 900:], ill[900:], alleles=("T", "C"))
    np.testing.assert_allclose(analysis.predict_proba(flipped).case, risk, atol=1e-6)


def test_kinship_tells_degrees_apart_among_different_populations(stratified):
    rng, founders = np.random.default_rng(0), np.nan_to_num(counts_of(stratified[0])[0][:, :100], nan=1)
    first, second, third = founders.T[np.flatnonzero(stratified[2] == 0)[:3]]
    child = children(rng, first, second)
    counts = np.c_[founders, founders[:, 7], child, children(rng, child, third), np.full(4000, np.nan)]
    pairs, kinship = related_pairs(Genotypes(to_words(pack_counts(counts)), 104))
    a, b, c = np.flatnonzero(stratified[2] == 0)[:3]
    expected = {(7, 100): 0.5, (a, 101): 0.25, (b, 101): 0.25, (101, 102): 0.25, (c, 102): 0.25}
    expected |= {(a, 102): 0.125, (b, 102): 0.125}
    assert dict(zip(map(tuple, pairs), kinship, strict=True)) == pytest.approx(expected, abs=0.035)


@pytest.mark.slow
def test_duplicates_and_siblings_share_a_fold_and_inflate_nothing(tmp_path):
    rng = np.random.default_rng(0)
    mothers, fathers = rng.binomial(2, rng.uniform(0.2, 0.8, (3000, 1)), (2, 3000, 200))
    eldest = children(rng, mothers, fathers)
    counts = np.c_[eldest, eldest, children(rng, mothers, fathers)]
    counts = np.where(rng.random(counts.shape) < 0.01, np.nan, counts)
    ill = np.tile(rng.random(200) < expit(2.5 * (eldest[5] - eldest[5].mean())), 3)
    bed = write_bed(tmp_path / "a.bed", counts, ill, np.arange(3000) // 300 + 1)
    analysis = bfviz.analyse_snps(bed, **QUICK)
    assert analysis.relatives.relation.value_counts().tolist() == [400, 200] and analysis.ancestry == 0
    assert (np.ptp(analysis.held_out.fold.reshape(3, 200), axis=0) == 0).all()
    assert analysis.inflation == pytest.approx(1, abs=0.1) and list(analysis.selected.query("significant").snp) == [
        "rs5"
    ]
    assert "600 pairs of close relatives" in analysis.result.findings[0]
    assert bfviz.analyse_snps(bed, published=True, **QUICK).inflation > 2
