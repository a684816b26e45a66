import numpy as np
import pandas as pd
import pytest

from bfviz import load
from bfviz.notes import findings
from tests.io.study import GENES


@pytest.mark.parametrize(
    "name", ["genes.tsv", "genes.tsv.gz", "genes.xlsx", "genes.parquet", "genes.gct", "geo.txt", "genes.h5ad"]
)
def test_expression_formats_agree(study, name):
    data = load(study / name)
    pd.testing.assert_frame_equal(
        data.frame[GENES.index], GENES.T, check_names=False, check_index_type=False, check_column_type=False
    )
    assert data.expression
    if name in ("genes.gct", "geo.txt", "genes.h5ad"):
        assert data.annotations == ["class"]
        assert list(data.frame["class"]) == ["ALL"] * 3 + ["AML"] * 3


def test_gct_1_3_describes_its_genes_and_samples(saved):
    rows = [["id", "symbol", "chromosome", *GENES.columns], ["dose", "na", "na", *"111555"]]
    rows += [[probe, "TP53", 17, *values] for probe, values in GENES.iterrows()]
    data = load(saved("#1.3\n8\t6\t2\t1\n" + "".join("\t".join(map(str, row)) + "\n" for row in rows), "a.gct"))
    np.testing.assert_array_equal(data.frame[GENES.index], GENES.T)
    assert data.annotations == ["dose"] and list(data.frame["dose"]) == [1, 1, 1, 5, 5, 5]


def test_geo_keeps_every_channel_and_untagged_line(saved):
    lines = [
        ["!Series_title", "A"],
        ["!Sample_characteristics_ch1", "tissue: liver", "tissue: lung"],
        ["!Sample_characteristics_ch1", "male", "female"],
        ["!Sample_characteristics_ch1", "smoker", "never"],
        ["!Sample_characteristics_ch1", "drug: a", "tissue: fresh"],
        ["!Sample_characteristics_ch2", "tissue: pool", "tissue: pool"],
        ["!series_matrix_table_begin"],
        *(["ID_REF", "GSM1", "GSM2"], ["p1", "1", "2"], ["p2", "3", "5"]),
        ["!series_matrix_table_end"],
    ]
    data = load(saved("".join("\t".join(line) + "\n" for line in lines)))
    assert data.frame[data.annotations].iloc[1].dropna().to_dict() == {
        "tissue": "lung",
        "characteristics": "female",
        "characteristics 2": "never",
        "tissue 2": "fresh",
        "tissue (ch2)": "pool",
    }


@pytest.mark.parametrize("labels, disputed", [("1 1 1 0 0 0", True), ("0 0 0 1 1 1", False)])
def test_classes_that_programs_read_in_opposite_ways_are_a_finding(study, saved, labels, disputed):
    saved(f"6 2 1\n# A B\n{labels}\n", "x.cls")
    data = load(saved((study / "genes.gct").read_bytes(), "x.gct"))
    assert data.frame["class"].iloc[0] == "AB"[disputed] and len(findings(data.notes)) == disputed


@pytest.mark.parametrize(
    "titles",
    [("{}", "call"), ("{}_Signal", "{}_Detection", "{}_Detection p-value"), ("{}.AVG_Signal", "{}.Detection Pval")],
)
def test_an_array_gives_one_column_for_each_sample(saved, titles):
    parts = []
    for name, signal in GENES.items():
        for title in titles:
            cells = signal if title == titles[0] else pd.Series(0.01 if "val" in title else "P", GENES.index)
            parts.append(cells.rename(title.format(name)))
    frame = load(saved(pd.concat(parts, axis=1).to_csv())).frame
    np.testing.assert_array_equal(frame, GENES.T)
    assert list(frame.index) == list(GENES.columns)


def test_maxquant_gives_its_lfq_intensities(saved):
    table = pd.DataFrame(
        {"Protein IDs": ["P1", "P2", "REV__P3"], "Score": 9.5, "Intensity": 7, "Reverse": ["", "", "+"]}
    )
    for i, name in enumerate(["wt 1", "wt 2", "ko 1"]):
        table[f"Identification type {name}"], table[f"Intensity {name}"] = "By matching", 5
        table[f"LFQ intensity {name}"] = [100 * i, 200 + i, 1]
    frame = load(saved(table.to_csv(sep="\t", index=False))).frame
    assert list(frame.index) == ["wt 1", "wt 2", "ko 1"]
    np.testing.assert_array_equal(frame, [[np.nan, 200], [100, 201], [200, 202]])


def test_samples_that_share_words_are_all_kept(saved):
    paired = GENES.set_axis([f"{tissue} {person}" for tissue in ("Tumour", "Normal") for person in "ABC"], axis=1)
    assert len(load(saved(paired.to_csv())).frame) == 6
    visits = pd.DataFrame({"site_id": list("abcdef"), "detection1": "P", "detection2": "A", "rain": 1, "wind": 2})
    assert load(saved(visits.to_csv(index=False))).frame.shape == (6, 4)
