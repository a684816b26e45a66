import numpy as np
import pytest

from bfviz import load
from tests.io.study import COUNTS


@pytest.mark.parametrize("name", ["snps.bed", "snps.fam", "snps.ped", "snps.raw", "snps.vcf"])
def test_genotype_formats_agree(study, name):
    frame = load(study / name).frame
    np.testing.assert_array_equal(frame[["rs0", "rs1", "rs2"]].fillna(-1), COUNTS.T)
    assert list(frame.index) == [f"S{i}" for i in range(6)]
    if name != "snps.vcf":
        assert list(frame["phenotype"]) == ["control"] * 3 + ["case"] * 3


def test_missing_codes_in_a_table_of_genotypes(saved):
    frame = load(saved("rs1,rs2,score\n0,2,-9\n-9,1,-1\n1,-1,2\n")).frame
    assert frame.isna().sum().tolist() == [1, 1, 0]
