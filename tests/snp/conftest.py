import numpy as np
import pandas as pd
import pytest

from bfviz.engine.snp import pack_counts
from bfviz.snp.simulate import write_stratified

QUICK = {"updates": 50_000, "folds": 3}


def write_bed(bed, counts, trait, chromosomes="1", sex=0, alleles=("G", "A")):
    """`counts` are (SNPs, people), with NaN for a failed call. A trait of booleans becomes PLINK's 1 and 2."""
    snps, people = counts.shape
    bed.write_bytes(b"\x6c\x1b\x01" + pack_counts(counts.astype(float)).tobytes())
    names, ids = [f"rs{i}" for i in range(snps)], [f"P{i}" for i in range(people)]
    bim = dict(enumerate([chromosomes, names, 0, np.arange(snps) + 5_000_000, *alleles]))
    fam = dict(enumerate([ids, ids, 0, 0, sex, trait + 1 if trait.dtype == bool else trait]))
    for suffix, columns in ((".bim", bim), (".fam", fam)):
        pd.DataFrame(columns).to_csv(bed.with_suffix(suffix), sep="\t", header=False, index=False)
    return bed


@pytest.fixture(scope="package")
def stratified(tmp_path_factory):
    """A .bed file of three populations that differ in risk, its true loci, and each person's population."""
    bed = tmp_path_factory.mktemp("stratified") / "study.bed"
    return bed, *write_stratified(bed, people=1200, snps=4000, fst=0.05, odds_ratios=(2.2, 2.2, 2.2))
