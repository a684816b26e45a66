import numpy as np
import pandas as pd
import pytest

from bfviz import load
from bfviz.io.genotypes import count_letters
from tests.io.study import COUNTS, noted, vcf_text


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


def test_a_deletion_in_a_gene_named_like_a_snp_is_no_failed_call(saved):
    frame = load(saved("RS1,SNPH,TP53\n-1,-1,-1\n2,2,0\n0,1,1\n"), samples="rows").frame
    assert frame.iloc[0].tolist() == [-1, -1, -1]


@pytest.mark.parametrize(
    ("calls", "counts"),
    [
        (["T T", "T -", "- -", "T T"], [0, 1, 2, 0]),
        (["T T", "T T", "- -", "T T"], [0, 0, -1, 0]),  # A dash that never stands beside a base is a failed call.
        (["T T", "T C", "- -", "T -"], [0, 1, -1, -1]),  # So is one that would be a third allele.
    ],
)
def test_a_dash_is_an_allele_only_where_it_can_be_one(saved, calls, counts):
    saved("1 rs1 0 1\n", "a.map")
    ped = saved("".join(f"F{i} S{i} 0 0 1 {1 + i % 2} {call}\n" for i, call in enumerate(calls)), "a.ped")
    assert load(ped).frame["rs1"].fillna(-1).tolist() == counts
    assert np.nan_to_num(count_letters(pd.Series(calls))[0], nan=-1).tolist() == counts


def test_a_transposed_raw_file(saved):
    head = "CHR\tSNP\t(C)M\tPOS\tCOUNTED\tALT\tF_a\tF_b\tF_c\n"
    data = load(saved(head + "1\trs1\t0\t10\tG\tA\t0\tNA\t1.5\nX\t.\t0\t20\tT\tC\t2\t1\t0\n", "a.traw"))
    assert data.frame.fillna(-1).to_dict("list") == {"rs1": [0, -1, 1.5], "X:20": [2, 1, 0]}
    assert list(data.frame.index) == ["F_a", "F_b", "F_c"] and data.alleles["X:20"] == ("T", "C")


def test_dosages_and_polyploid_calls_in_a_vcf(saved):
    dosages = vcf_text([("A", "G", ["9:0.25", "9", "9:2"])] * 2).replace("GT", "DP:DS")
    assert load(saved(dosages, "a.vcf")).frame["rs0"].fillna(-1).tolist() == [0.25, -1, 2]
    calls = vcf_text([("A", "G", ["0/0/0/1", "0/1/1/1", "1/1/1/1"])] * 2)
    assert load(saved(calls, "b.vcf")).frame["rs0"].tolist() == [1, 3, 4]


def test_records_that_share_a_name_are_told_apart_by_their_alleles(saved):
    text = vcf_text([("A", "C", ["0/0", "0/1"]), ("A", "G", ["1/1", "0/0"]), ("T", "C", ["0/0", "1/1"])])
    data = load(saved(text.replace("1\trs0", "2\t.").replace("rs1", "."), "a.vcf"))
    assert data.alleles == {"1:2:A:C": ("C", "A"), "1:2:A:G": ("G", "A"), "rs2": ("C", "T")}
    assert list(data.frame.columns) == list(data.alleles)


def test_plink_codes_apply_to_phenotypes_and_leave_covariates_their_zeros(study, saved):
    rows = "".join(f"F{i} S{i} {code}\n" for i, code in enumerate([0, -9, 1, 2, 2, 1]))
    frame = load(study / "snps.bed", annotations=saved("FID IID T2D\n" + rows, "a.pheno")).frame
    assert frame["T2D"].fillna("").tolist() == ["", "", "control", "case", "case", "control"]
    frame = load(study / "snps.bed", annotations=saved("FID IID children\n" + rows, "a.cov")).frame
    assert frame["children"].fillna(-1).tolist() == [0, -1, 1, 2, 2, 1]


def test_a_phenotype_of_0_and_1_says_how_plink_would_read_it(saved):
    saved("1 rs1 0 1\n", "a.map")
    data = load(saved("F a 0 0 1 0 A A\nF b 0 0 1 1 A G\nF c 0 0 1 1 G G\n", "a.ped"))
    assert data.frame["phenotype"].tolist() == ["control", "case", "case"]
    assert noted(data, "PLINK reads them as 2 controls and 1 missing")
