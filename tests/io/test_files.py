import bz2
import lzma
import zipfile

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bfviz import InputError, Settings, load
from bfviz.data import main_file, prepare
from tests.io.study import SURVEY


@pytest.mark.parametrize(
    "name", ["genes.xlsx", "genes.parquet", "genes.h5ad", "genes.gct", "geo.txt", "snps.vcf", "snps.bed", "snps.ped"]
)
@pytest.mark.parametrize("lost", [4, 38])
def test_every_format_refuses_a_truncated_file(study, saved, name, lost):
    for suffix in ("bim", "fam", "map"):
        saved((study / f"snps.{suffix}").read_bytes(), f"snps.{suffix}")
    lost += 30 * (name in ("genes.gct", "geo.txt"))  # a cut within the last number cannot be seen
    with pytest.raises(InputError, match="truncated|empty"):
        load(saved((study / name).read_bytes()[:-lost], name))


def test_a_missing_file_or_companion_is_named(study, saved, tmp_path):
    with pytest.raises(InputError, match="no file"):
        load(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="needs snps.fam"):
        load(saved((study / "snps.bed").read_bytes(), "snps.bed"))


@pytest.mark.parametrize("name", ["genes.tsv", "snps.vcf"])
@pytest.mark.parametrize(
    ("suffix", "pack"), [("bz2", bz2.compress), ("bz2", lambda data: bz2.compress(data, 1)), ("xz", lzma.compress)]
)
def test_compression_changes_nothing(study, saved, name, suffix, pack):
    packed = saved(pack((study / name).read_bytes()), f"{name}.{suffix}")
    pd.testing.assert_frame_equal(load(packed).frame, load(study / name).frame)


def test_a_zip_of_one_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("folder/survey.csv", SURVEY)
    assert load(tmp_path / "a.zip").frame.shape == (12, 3)
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("other.csv", SURVEY)
        archive.filelist[-1].extract_version = 246
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path / "a.zip")


def test_the_main_file_among_several(study, saved):
    assert main_file([study / name for name in ("snps.fam", "snps.bed", "snps.bim")]) == (study / "snps.bed", None)
    assert main_file([study / "genes.cls", study / "genes.gct"]) == (study / "genes.gct", None)
    small = saved("sample,age\nGSM1000,1\n")
    assert main_file([small, study / "genes.tsv"]) == (study / "genes.tsv", small)


SCRAPS = st.sampled_from([b"", b'"', b"\n", b"\t", b",", b" ", b"#", b"NA", b"1e999", b"\xff", b";", b"-9", b"9" * 30])


@pytest.mark.parametrize(
    "name", ["survey.csv", "genes.tsv", "genes.gct", "geo.txt", "snps.vcf", "snps.ped", "snps.raw", "snps.bim"]
)
@settings(max_examples=25)
@given(edits=st.lists(st.tuples(st.floats(0, 1), st.sampled_from([0, 1, 5, 40, 999]), SCRAPS), min_size=1, max_size=3))
def test_a_damaged_file_loads_or_is_refused(study, name, edits):
    path = study / name
    whole = damaged = path.read_bytes()
    for share, lost, scrap in edits:
        place = int(share * len(damaged))
        damaged = damaged[:place] + scrap + damaged[place + lost :]
    path.write_bytes(damaged)
    try:
        assert prepare(path, Settings()).p >= 2
    except InputError as error:
        assert str(error)[-1] in ".?"
    finally:
        path.write_bytes(whole)
