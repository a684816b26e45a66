"""No cell changes its value, or its row, because of what stands in another."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bfviz import InputError, load
from bfviz.notes import findings

WEIGHTS = [3.125, 2.875, 4.625, 3.375, 2.125, 3.875]


@pytest.mark.parametrize("separator", "\t;|")
@pytest.mark.parametrize("odd", ["1,2", "2,5", "1,2,3", "1.234.567"])
def test_one_comma_does_not_multiply_another_column(saved, separator, odd):
    table = pd.DataFrame({"drugs": ["1", odd, "3", "2", "1", "3"], "weight": WEIGHTS})
    assert load(saved(table.to_csv(sep=separator, index=False))).frame["weight"].tolist() == WEIGHTS


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_typed_cell_of_a_sheet_is_never_a_guess(tmp_path, decimal):
    table = pd.DataFrame({"dose": ["0,5", "1,25", "2,75", "3,5", 1.125, "0,1"], "weight": WEIGHTS})
    table.to_excel(tmp_path / "a.xlsx", index=False)
    frame = load(tmp_path / "a.xlsx", decimal=decimal).frame
    assert frame["weight"].tolist() == WEIGHTS and frame["dose"].tolist() == [0.5, 1.25, 2.75, 3.5, 1.125, 0.1]


@pytest.mark.parametrize("separator", "\t,")
def test_nor_does_a_whole_column_of_decimal_commas(saved, separator):
    table = pd.DataFrame({"dose": [f"{i},25" for i in range(6)], "weight": WEIGHTS})
    frame = load(saved(table.to_csv(sep=separator, index=False))).frame
    assert frame["weight"].tolist() == WEIGHTS and frame["dose"].iloc[1] == 1.25


def test_each_column_keeps_the_mark_that_it_shows(saved):
    frame = load(saved("a;b;c\n0,5;3.125;1,250\n1,75;3.25;0,5\n2,5;2.875;2,125\n")).frame
    assert frame.T.to_numpy().tolist() == [[0.5, 1.75, 2.5], [3.125, 3.25, 2.875], [1.25, 0.5, 2.125]]


def test_a_mark_that_nothing_settles_is_a_finding_with_its_option(saved):
    path = saved("income\tkids\n1,250\t1\n980\t0\n2,375\t2\n")
    data = load(path)
    assert data.frame["income"].tolist() == [1250, 980, 2375]
    (note,) = findings(data.notes)
    assert load(path, **note.options).frame["income"].tolist() == [1.25, 980, 2.375]
    assert not findings(load(saved("income\tbmi\n1,250\t21.5\n980\t30.25\n")).notes)
    with pytest.raises(InputError, match="decimal"):
        load(path, decimal="comma")


def test_thousands_as_europe_writes_them(saved):
    assert load(saved("a;b\n1 250,5;0,25\n980,75;1,5\n")).frame["a"].tolist() == [1250.5, 980.75]
    assert load(saved("a\tb\n2.982.502\t1.500\n845.123\t2.000\n")).frame["a"].tolist() == [2982502, 845123]
    data = load(saved("a;b\n1.783;1\n977;2\n168;3\n"))
    assert data.frame["a"].tolist() == [1783, 977, 168] and findings(data.notes)[0].options == {"decimal": "."}
    assert load(saved("a;b\n1.783;1.5\n977;2\n168;3\n")).frame["a"].tolist() == [1.783, 977, 168]


@pytest.mark.parametrize("separator", ",;\t")
def test_lists_of_options_stay_lists_beside_decimal_commas(saved, separator):
    lists = ["1", "1,4", "2", "2,3", "4", "3,4", "3"] * 2
    table = pd.DataFrame({"why": lists, "bmi": [f"2{i},{i}5" for i in range(7)] * 2})
    path = saved(table.to_csv(sep=separator, index=False))
    frame = load(path).frame
    assert frame["why"].tolist() == lists and frame["bmi"].iloc[1] == 21.15
    assert load(path, decimal=",").frame["why"].iloc[1] == 1.4


@pytest.mark.parametrize(
    "cells", [["1", "1,5", "2", "2,5", "5", "4,5"], ["1,3", "1,7", "2", "2,3", "3,3", "1"], ["2,4", "1,6", "3,8", "5"]]
)
def test_half_points_and_grades_are_numbers(saved, cells):
    frame = load(saved("x;y\n" + "".join(f"{cell};1\n" for cell in cells))).frame
    assert frame["x"].tolist() == [float(cell.replace(",", ".")) for cell in cells]


@pytest.mark.parametrize("separator", "\t,")
@pytest.mark.parametrize("remarks", [['"no', "ok", '5" scar'], ['"no', "ok", '6"'], ['"', '"', "a"], ["a", "b", '"c']])
def test_a_stray_quote_is_text(saved, separator, remarks):
    rows = [["x", "remark", "y"], *([str(i), remark, "1"] for i, remark in enumerate(["ok", *remarks]))]
    frame = load(saved("".join(separator.join(row) + "\n" for row in rows))).frame
    assert frame["remark"].tolist() == ["ok", *remarks] and frame["x"].tolist() == [0, 1, 2, 3]


def test_two_stray_quotes_in_a_line_and_rs_escapes(saved):
    frame = load(saved('a\tb\tc\n1\tx\ty\n2\t"x\t5"\n3\t"a \\"b"\t"y"\n')).frame
    assert frame["b"].tolist() == ["x", '"x', 'a "b'] and frame["c"].tolist() == ["y", '5"', "y"]


@settings(max_examples=60)
@given(
    cells=st.lists(st.text('ab",; \n', max_size=6).map(lambda text: f"z{text}z"), min_size=4, max_size=8),
    separator=st.sampled_from(",;\t"),
)
def test_whatever_a_csv_writer_quotes_is_read_back(tmp_path_factory, cells, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["x", "remark", "y"], *([i, c, 0.5] for i, c in enumerate(cells))])
    (path := tmp_path_factory.getbasetemp() / "quoted.csv").write_text(text.getvalue(), newline="")
    data = load(path)
    assert data.frame["remark"].tolist() == [" ".join(cell.split()) for cell in cells]
    assert data.row_numbers.tolist() == list(range(1, len(cells) + 1))


def test_a_name_that_starts_with_a_hash(saved):
    assert list(load(saved("# of visits,ward\nfew,a\nmany,b\n")).frame.columns) == ["# of visits", "ward"]
    assert list(load(saved("# x,y\n1,2\n3,4\n")).frame.columns) == ["x", "y"]  # as NumPy writes a header


def test_identifiers_keep_their_spelling_and_measurements_do_not(saved):
    rows = "".join(f"{i}.50,00{i // 2},7.{i}0\n" for i in range(6))
    frame = load(saved("index,patient,sample_id\n" + rows)).frame
    assert frame.iloc[0].tolist() == [0.5, "000", "7.00"]


def test_rows_are_numbered_as_in_the_file(saved):
    assert load(saved("Title\na,b,c\n1,2,3\n\n# gap\n4,5,6\n")).row_numbers.tolist() == [1, 4]


def test_qualtrics_lines_under_the_header_are_labels(saved):
    ids = ",".join(f'"{{""ImportId"":""{name}""}}"' for name in ("QID1", "QID2"))
    data = load(saved(f"Q1,Q2\nDo you smoke?,Do you drink?\n{ids}\n" + "Yes,No\nNo,No\n" * 3))
    assert len(data.frame) == 6 and data.declared["Q2"].label == "Do you drink?"
    older = load(saved("StartDate,EndDate,Q1\nStart Date,End Date,Why?\n" + "May,June,a\n" * 4))
    assert len(older.frame) == 4 and older.declared["Q1"].label == "Why?"


def test_a_cbioportal_clinical_file(saved):
    head = "#Patient\tStage at diagnosis\tAge\n#a\tb\tc\n#STRING\tSTRING\tNUMBER\n#1\t1\t1\nPATIENT_ID\tSTAGE\tAGE\n"
    data = load(saved(head + "P1\tII\t50\nP2\tI\t[Not Available]\nP3\tI\t61\n"))
    np.testing.assert_array_equal(data.frame["AGE"], [50, np.nan, 61])
    assert data.declared["STAGE"].label == "Stage at diagnosis"


@pytest.mark.parametrize("shape", ["named", "bare", "triangle", "covariances", "frame"])
def test_a_correlation_matrix_is_refused(saved, shape):
    samples = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 6)), columns=list("abcdef"))
    matrix = (samples.cov() if shape == "covariances" else samples.corr()).round(3)
    matrix = matrix.where(np.tri(6, dtype=bool)) if shape == "triangle" else matrix
    with pytest.raises(InputError, match="not a table of samples"):
        load(matrix if shape == "frame" else saved(matrix.to_csv(index=shape != "bare")))
    assert load(saved(samples[:6].to_csv(index=False))).frame.shape == (6, 6)
