import gzip
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bfviz import InputError, load
from bfviz.io import vcf
from tests.io.study import noted, vcf_text


def test_vcf_sites_of_every_kind(saved):
    path = saved(vcf_text([("A", "G,T", ["0/2", "1/2", "0/0", "./1"]), ("A", "G", ["0", "1", ".", "0|1"])]), "a.vcf")
    data = load(path)
    np.testing.assert_array_equal(data.frame.T, [[1, 2, 0, np.nan], [0, 2, np.nan, 1]])
    assert noted(data, "multi-allelic")


@pytest.mark.parametrize("ending", ["\n\n", " \n", "\t\n", "\r\n", "\r", "\n \n"])
@pytest.mark.parametrize("start", ["", "\n", "\ufeff"])
def test_a_vcf_reads_alike_however_it_was_saved(study, saved, start, ending):
    clean = load(study / "snps.vcf").frame
    text = start + (study / "snps.vcf").read_text().replace("\n", ending)
    pd.testing.assert_frame_equal(load(saved(text, "a.vcf")).frame, clean)


ALLELES = st.lists(st.sampled_from([".", "0", "0", "1", "2", "10"]), min_size=1, max_size=3)


@given(st.lists(st.tuples(ALLELES, st.sampled_from("/|"), st.sampled_from(["", ":7", ":.:0/1"])), min_size=1))
def test_calls_of_any_ploidy(tmp_path_factory, calls):
    path = tmp_path_factory.getbasetemp() / "calls.vcf"
    cells = [mark.join(alleles) + rest for alleles, mark, rest in calls]
    path.write_text(vcf_text([("A", "G", cells)]).replace("GT", "GT:DP:PGT"))
    (site,) = vcf.open_vcf(path, [])[1]
    copies = [alleles * 2 if len(alleles) == 1 else alleles for alleles, _, _ in calls]
    assert site.counts.tolist() == [-1 if "." in own else len(own) - own.count("0") for own in copies]


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ("1|0", "1|", "GT call"),
        ("1|0", "A/G", "GT call"),
        ("1|0", "1-0", "GT call"),
        ("1|0", "", "GT call"),
        ("1|0", "1|0\t0/0", "GT call"),
        ("1|0\t", "", "GT call"),
        ("GT", "DS", "GT call"),
        ("S1", "S0", "several samples called S0"),
        ("#CHROM", "##", "#CHROM"),
    ],
)
def test_a_bad_vcf_gets_its_cause(study, saved, old, new, cause):
    with pytest.raises(InputError, match=cause):
        load(saved((study / "snps.vcf").read_text().replace(old, new, 1), "a.vcf"))


@pytest.fixture
def bcf(study, saved, tmp_path):
    pysam = pytest.importorskip("pysam")
    keys = "".join(f'##FORMAT=<ID={key},Number=1,Type=String,Description="">\n' for key in ("GT", "FT"))
    text = (study / "snps.vcf").read_text().replace("GT\t0/0", "GT:FT\t0/0:low")
    source = pysam.VariantFile(saved(text.replace("#CHROM", f"##contig=<ID=1>\n{keys}#CHROM"), "a.vcf"))
    with source, pysam.VariantFile(tmp_path / "a.bcf", "wb", header=source.header) as target:
        for record in source:
            target.write(record)
    return tmp_path / "a.bcf"


def test_bcf_agrees_with_vcf(study, bcf):
    pd.testing.assert_frame_equal(load(bcf).frame, load(study / "snps.vcf").frame)


@given(edits=st.lists(st.tuples(st.integers(1, 200), st.integers(0, 255)), min_size=1, max_size=3))
def test_a_damaged_bcf_loads_or_is_refused(bcf, edits):
    content = bytearray(gzip.decompress(bcf.read_bytes()))
    for place, value in edits:
        content[-place] = value
    bcf.with_name("b.bcf").write_bytes(content)
    try:
        assert len(load(bcf.with_name("b.bcf")).frame) == 6
    except InputError as error:
        assert str(error).endswith(".")


def test_only_bcf_needs_pysam(study, bcf, monkeypatch):
    monkeypatch.setitem(sys.modules, "pysam", None)
    assert load(study / "snps.vcf").frame.shape == (6, 3)
    with pytest.raises(InputError, match="Windows"):
        load(bcf)


def test_a_vcf_line_that_ends_early_is_refused(study, saved):
    whole = (study / "snps.vcf").read_text()
    for scrap in ("1", "1\t9", "1\t9\trs9\tA"):
        with pytest.raises(InputError, match="truncated"):
            load(saved(whole + scrap, "a.vcf"))
