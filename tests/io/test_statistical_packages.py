"""SPSS, Stata, SAS, R and Weka files, and what they declare."""

import gzip
import shutil
import subprocess

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata

from bfviz import InputError, Settings, load
from bfviz.data import prepare
from bfviz.notes import findings

PAIN = {1: "gar nicht", 2: "etwas", 3: "ziemlich", 9: "verweigert"}
TABLE = pd.DataFrame(
    {
        "pain": [3.0, 1, 2, 9, 1, 2] * 5,
        "land": [1.0, 2, 3, 3, 2, 1] * 5,
        "mood": [0.0, 4, 9, 10, 7, 2] * 5,
        "age": np.arange(30) * 7 % 30 + 20.5,
    }
)


def variables(path, **options):
    prepared = prepare(path, Settings(data_type="gaussian", **options))
    return dict(zip(prepared.names, prepared.codings, strict=True))


@pytest.mark.parametrize("name", ["a.sav", "a.zsav", "misnamed.csv"])
def test_spss_declares_labels_order_and_missing_codes(tmp_path, name):
    pyreadstat.write_sav(
        TABLE,
        tmp_path / name,
        compress=name.endswith("zsav"),
        column_labels={"pain": "Schmerz heute"},
        variable_value_labels={"pain": PAIN, "land": {1: "DE", 2: "AT", 3: "CH"}, "mood": {0: "bad", 10: "good"}},
        missing_ranges={"pain": [{"lo": 7, "hi": 9}]},
        variable_measure={"pain": "ordinal", "land": "nominal", "mood": "nominal", "age": "nominal"},
    )
    data = load(tmp_path / name)
    assert data.frame["pain"].iloc[0] == "ziemlich" and data.frame["pain"].isna().sum() == 5
    assert (data.declared["pain"].label, data.declared["pain"].missing) == ("Schmerz heute", ("7 to 9",))
    assert data.frame["mood"].tolist() == TABLE["mood"].tolist() and not findings(data.notes)
    coded = variables(data)
    assert coded["pain"].labels == ["gar nicht", "etwas", "ziemlich"]
    assert {name: each.ordered for name, each in coded.items()} == {name: name != "land" for name in TABLE}


def test_numbers_that_spss_calls_nominal_are_a_finding_that_can_be_undone(tmp_path):
    pyreadstat.write_sav(TABLE, path := tmp_path / "a.sav", variable_measure={"land": "nominal"})
    (note,) = findings(load(path).notes)
    assert not variables(path)["land"].ordered and variables(path, **note.options)["land"].ordered


@pytest.mark.parametrize("labels", [{}, {1: "pip", 2: "pop", 3: "pap", 4: "pup"}])
@pytest.mark.parametrize("scale", [True, False])
def test_items_that_spss_calls_nominal_are_a_scale_only_if_their_answers_show_it(tmp_path, labels, scale):
    rng = np.random.default_rng(0)
    ratings = np.digitize(rng.normal(size=(300, 1)) + rng.normal(size=(300, 4)), [-1, 0, 1])
    trades = np.where(rng.random((300, 4)) < 0.6, rng.integers(4, size=(300, 1)), rng.integers(4, size=(300, 4)))
    table = pd.DataFrame(1.0 + (ratings if scale else trades), columns=list("abcd"))
    stated = {
        "variable_measure": dict.fromkeys(table, "nominal"),
        "variable_value_labels": dict.fromkeys(table, labels),
    }
    pyreadstat.write_sav(table, path := tmp_path / "a.sav", **stated)
    assert [coding.ordered for coding in variables(path).values()] == [scale] * 4


def test_stata_items_that_share_labels_are_a_scale(tmp_path):
    table = pd.DataFrame({name: np.roll(TABLE["land"], i).astype(int) for i, name in enumerate("abcd")}, dtype=object)
    table.loc[0, "a"] = "a"
    labels = dict.fromkeys("abc", PAIN) | {"d": {1: "DE", 2: "AT", 3: "CH"}}
    pyreadstat.write_dta(table, tmp_path / "a.dta", variable_value_labels=labels, missing_user_values={"a": ["a"]})
    assert load(tmp_path / "a.dta").frame.isna().sum().tolist() == [1, 0, 0, 0]
    assert [each.ordered for each in variables(tmp_path / "a.dta").values()] == [True, True, True, False]
    assert load(tmp_path / "a.dta", missing_values=[3]).frame["d"].isna().sum() == 10


def write_arff(table, path):
    head = "".join(f"@attribute {name} numeric\n" for name in table.columns)
    path.write_text(f"% made up\n@relation a\n{head}@data\n{table.to_csv(header=False, index=False)}")


WRITERS = {
    "a.sav": pyreadstat.write_sav,
    "a.por": pyreadstat.write_por,
    "a.dta": pyreadstat.write_dta,
    "old.dta": lambda table, path: table.to_stata(path, write_index=False, version=114),
    "a.xpt": pyreadstat.write_xport,
    "a.rds": lambda table, path: rdata.write_rds(path, table),
    "a.RData": lambda table, path: rdata.write_rda(path, {"small": table[:3], "whole": table, "n": 5}),
    "a.arff": write_arff,
}


@pytest.mark.slow
@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_table_and_refuses_a_part_of_it(tmp_path, saved, name):
    WRITERS[name](TABLE, tmp_path / name)
    content = (tmp_path / name).read_bytes()
    np.testing.assert_allclose(load(tmp_path / name).frame, TABLE)
    if name in ("a.sav", "a.arff"):
        np.testing.assert_allclose(load(saved(gzip.compress(content), f"{name}.gz")).frame, TABLE)
    with pytest.raises(InputError, match="truncated"):
        load(saved(content[: len(content) * 3 // 4 - 3], name))


def test_an_r_file_gives_the_object_that_is_named(tmp_path):
    WRITERS["a.RData"](TABLE, path := tmp_path / "a.rda")
    assert len(load(path, sheet="small").frame) == 3
    with pytest.raises(InputError, match="small, whole"):
        load(path, sheet="n")
    rdata.write_rds(tmp_path / "a.rds", {"n": 5})
    with pytest.raises(InputError, match="no data frame or matrix"):
        load(tmp_path / "a.rds")


R_SCRIPT = """
d <- data.frame(size = ordered(c("big", "wee", NA, "mid"), c("wee", "mid", "big")), site = factor(c(3, 1, 2, 1)),
  n = c(1L, NA, 3L, 4L), ok = c(TRUE, NA, FALSE, TRUE), word = c("é", NA, "b", "b"), day = as.Date("2020-02-01") + 0:3)
d$z <- scale(1:4, FALSE, FALSE)
d$q <- structure(c(2, 1, 9, 2), labels = c(no = 1, yes = 2, refused = 9), label = "Happy?", na_values = 9,
  class = c("haven_labelled_spss", "haven_labelled", "vctrs_vctr", "double"))
class(d) <- c("tbl_df", "tbl", "data.frame")
saveRDS(d, "frame.rds", compress = "xz")
m <- matrix(c(0L, 2:12), 3, dimnames = list(paste0("gene", 1:3), paste0("sample", 1:4)))
saveRDS(m, "matrix.rds")
saveRDS(Matrix::Matrix(m, sparse = TRUE), "sparse.rds")
"""


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_what_r_itself_writes(tmp_path, saved):
    subprocess.run(["Rscript", saved(R_SCRIPT.replace("é", "\\u00e9"), "write.R")], cwd=tmp_path, check=True)
    data = load(tmp_path / "frame.rds")
    assert data.frame.iloc[0].tolist() == ["big", 3, 1, "True", "é", "2020-02-01 00:00:00", 1, "yes"]
    assert data.frame.isna().sum().tolist() == [1, 0, 1, 1, 1, 0, 0, 1]
    assert list(data.frame["size"].cat.categories) == ["wee", "mid", "big"]
    assert (data.declared["site"].kind, data.declared["q"].label) == ("nominal", "Happy?")
    for name in ("matrix.rds", "sparse.rds"):
        assert load(tmp_path / name).frame.loc["sample2"].to_dict() == {"gene1": 4, "gene2": 5, "gene3": 6}


def test_arff_quotes_levels_and_sparse_rows(saved):
    text = """@RELATION 'a b'
        @ATTRIBUTE 'body mass' REAL
        @attribute city {'New York', Zürich, "a,b"}
        @attribute code{1,2,3}
        @attribute remark string
        @data
        1.5, 'New York', 2, 'it\\'s "ok"'
        % a comment
        ?,"a,b",?,o'clock
        {1 Zürich, 3 'x, y'}
    """
    data = load(saved(text, "a.arff"))
    rows = [[1.5, "New York", 2, 'it\'s "ok"'], ["", "a,b", "", "o'clock"], [0, "Zürich", 1, "x, y"]]
    assert data.frame.astype(object).where(data.frame.notna(), "").to_numpy().tolist() == rows
    assert data.frame.columns[0] == "body mass" and data.declared["code"].kind == "nominal"


@pytest.mark.parametrize(
    "name, content, remedy",
    [
        ("a.json", '[{"a": 1, "b": 2}]', "JSON.*to_csv"),
        ("a.txt", '{\n "a": [1, 2],\n "b": [3, 4]\n}', "JSON"),
        ("a.biom", b"\x89HDF\r\n", "biom convert"),
        ("a.txt", '{"id": null, "format": "Biological Observation Matrix 1.0"}', "biom convert"),
        ("a.pgen", b"\x6c\x1b\x10", "plink2 --pfile"),
        ("a.tar.gz", gzip.compress(b"x", mtime=0), "Unpack"),
        ("a.bfviz", b"PK\x03\x04", "saved run.*open_run"),
    ],
)
def test_a_known_format_that_is_not_read_is_named_with_its_remedy(saved, name, content, remedy):
    with pytest.raises(InputError, match=remedy):
        load(saved(content, name))
