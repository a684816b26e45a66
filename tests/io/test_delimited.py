import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bfviz import InputError, Settings, load
from bfviz.data import prepare
from bfviz.io import delimited
from bfviz.io.splitting import width_of, widths_of
from tests.io.study import SURVEY, noted

FORMS = {
    "tabs": SURVEY.replace(",", "\t"),
    "pipes": SURVEY.replace(",", "|"),
    "semicolons and decimal commas": SURVEY.replace(",", ";").replace(".", ","),
    "spaces and quotes": SURVEY.replace("New York", '"New York"').replace(",", "  "),
    "no-break spaces": SURVEY.replace("New York", '"New York"').replace(",", "\xa0 ").replace(" ", "\xa0", 3),
    "dashes for units": SURVEY.replace("smoker\n", "smoker\n,,-,\n"),
    "rule under the header": SURVEY.replace("smoker\n", "smoker\n---,---,--:,---\n").replace(",", "|"),
    "padded": SURVEY.replace(",", " , "),
    "windows": SURVEY.replace("\n", "\r\n").encode("cp1252"),
    "old mac": SURVEY.replace("\n", "\r"),
    "utf-16": SURVEY.encode("utf-16"),
    "byte order mark": SURVEY.encode("utf-8-sig"),
    "decomposed accent": SURVEY.replace("ü", "u\u0308"),
    "titles": "Table S1, our survey\n\n# exported today\n" + SURVEY,
    "padded title": "Table S1,,,\n,,,\n" + SURVEY + ",,,\n",
    "declared separator": "sep=;\n" + SURVEY.replace(",", ";"),
    "footer": SURVEY + "Total,,322.5,\nSource: our survey\n",
    "empty row": SURVEY.replace("smoker\n", "smoker\n,,,\n"),
    "title with commas": "Our survey, first wave, 2020\n" + SURVEY,
    "trailing separators": SURVEY.replace("\n", ",\n"),
    "header again": SURVEY.replace("P6,", "id,region,bmi,smoker\nP6,"),
    "line break in a cell": SURVEY.replace("New York", '"New\nYork"'),
    "no last line break": SURVEY.rstrip(),
    "short header": SURVEY.removeprefix("id,"),
    "gzip under a plain name": gzip.compress(SURVEY.encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_reads_alike_however_it_was_saved(saved, form):
    frame = load(saved(FORMS[form])).frame
    assert list(frame.columns) == ["region", "bmi", "smoker"]
    assert list(frame["region"]) == ["Zürich", "New York", "None"] * 4
    assert list(frame["bmi"]) == [20 + i * 1.25 for i in range(12)]


def test_a_line_of_units_is_not_a_sample(saved):
    data = load(saved("height,weight\ncm,kg\n" + "".join(f"{170 + i},{60 + i}\n" for i in range(9))))
    assert data.frame.shape == (9, 2) and noted(data, "units")


def test_a_line_with_few_units_is_not_a_sample_and_a_named_line_of_gaps_is(saved):
    rows = "".join(f"P{i},{i},{2 * i},{3 * i},{4 * i}\n" for i in range(9))
    assert len(load(saved(f"patient,a,b,c,d\n,-,-,-,g\n{rows}")).frame) == 9
    assert len(load(saved(f"patient,a,b,c,d\nP10,-,-,-,lost\n{rows}")).frame) == 10


def test_a_table_with_no_header_loses_no_row(saved):
    data = load(saved("0,1,1\n1,0,1\n1,1,0\n"))
    assert list(data.frame.columns) == ["V1", "V2", "V3"] and len(data.frame) == 3
    assert list(load(saved("0,1,2\n1,0,1\n1,1,0\n")).frame.columns) == ["0", "1", "2"]


@pytest.mark.parametrize(
    "text, names, rows",
    [
        ("a,b\na,b\nb,a\na,a\n", ["a", "b"], 3),
        ("smoker,male\nsmoker,male\nnon,male\nsmoker,female\n", ["smoker", "male"], 3),
        ("y,y,n\ny,y,n\nn,y,y\ny,n,n\n", ["V1", "V2", "V3"], 4),
        ("7,3,12\n0.5,1.5,2.5\n1.5,0.2,0.1\n", ["7", "3", "12"], 2),
        ("P1,4,0.5\nP2,3,0.1\nP3,4,0.7\n", ["V1", "V2", "V3"], 3),
    ],
)
def test_telling_a_header_from_a_sample(saved, text, names, rows):
    frame = load(saved(text)).frame
    assert (list(frame.columns), len(frame)) == (names, rows)


def test_thousands_beside_decimal_commas(saved):
    assert load(saved("a;b\n1.250;0,5\n980;1.000,5\n")).frame.to_numpy().tolist() == [[1250, 0.5], [980, 1000.5]]


def test_numbers_as_people_type_them(saved):
    typed = ['"1,200.50"', "$3", "40%", "−2", "(5)", "１２", "1e3", "?", "#DIV/0!"]
    frame = load(saved("b,a\n" + "".join(f"1,{cell}\n" for cell in typed))).frame
    np.testing.assert_array_equal(frame["a"], [1200.5, 3, 40, -2, -5, 12, 1000, np.nan, np.nan])


def test_na_is_missing_unless_turned_off(saved):
    path = saved("region,x\nNA,1\nEU,NA\nNone,\nNA,-99\nEU,2\n")
    data = load(path)
    assert data.frame.isna().sum().tolist() == [2, 2] and noted(data, "4 missing values")
    frame = load(path, missing_values=[-99]).frame
    assert list(frame["region"]) == ["NA", "EU", "None", "NA", "EU"] and frame["x"].isna().sum() == 3


def test_names_are_made_unique_and_dates_pointed_out(saved):
    data = load(saved("a,a,,a.2,SEPT2,2-Sep\n1,2,3,4,5,6\n2,3,4,5,6,7\n"))
    assert list(data.frame.columns) == ["a", "a.3", "unnamed_3", "a.2", "SEPT2", "2-Sep"]
    assert noted(data, "repeated") and noted(data, "blank") and noted(data, "look like dates: 2-Sep.")


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"", "empty"),
        (b"\n \n", "empty"),
        (bytes(range(256)) * 9, "binary"),
        ("a,b,c\n", "no rows"),
        ("a,b,c\n1,2,3\n", "1 row"),
        ("a\n1\n2\n3\n", "1 column"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8", "truncated"),
        ('a,b,c\n1,2,3\n4,5,"six', "truncated"),
        ("a,b,c\n1,2,3\n4,5,6,7\n1,2,3\n", "Line 3 has 4 fields"),
        (gzip.compress(SURVEY.encode())[:-20], "truncated"),
    ],
)
def test_a_bad_file_gets_its_cause(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        load(saved(content))


def test_a_long_table_is_whole_though_its_columns_change_on_the_way(saved, monkeypatch):
    monkeypatch.setattr(delimited, "_PIECE_CELLS", 1)
    rows = [[i, i % 3, i % 50, "", ["yes", "no"][i % 2]] for i in range(5000)]
    rows[2500] = [0.5, "other", "?", "late", " yes "]
    rows[4500][3:] = [7, "NA"]
    frame = load(saved(pd.DataFrame(rows, columns=list("abcde")).to_csv(index=False))).frame
    assert frame["a"].tolist() == [row[0] for row in rows]
    assert frame["b"].tolist() == [str(row[1]) for row in rows]
    assert frame["c"].fillna(0).tolist() == [i % 50 for i in range(5000)]
    assert frame["d"].dropna().to_dict() == {2500: "late", 4500: "7"}
    assert frame["e"].value_counts().to_dict() == {"yes": 2499, "no": 2500}


def test_a_slip_far_down_leaves_the_decimal_commas_above_it_alone(saved, monkeypatch):
    monkeypatch.setattr(delimited, "_PIECE_CELLS", 1)
    frame = load(saved("a;b\n" + "1,234;1\n" * 4100 + "?;2\n1.500;2\n")).frame
    assert frame["a"].value_counts().to_dict() == {1.234: 4100, 1500: 1}


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_frame_is_the_users_to_change(tmp_path, suffix):
    own = pd.read_csv(io.StringIO(SURVEY), index_col=0, keep_default_na=False)
    getattr(own, f"to_{suffix}")(tmp_path / f"a.{suffix}")
    for frame in (load(tmp_path / f"a.{suffix}").frame, load(own).frame):
        frame.loc["P0", ["region", "bmi"]] = "Oslo", 1.5
        assert (frame["region"] + frame["smoker"]).iloc[0] == "Osloyes" and (frame["region"] == "None").sum() == 4
    assert own.loc["P0"].tolist() == ["Zürich", 20, "yes"]


@given(st.lists(st.text(' ,;"aü', max_size=12), min_size=1), st.sampled_from(",; "))
def test_lines_count_alike_together_and_alone(lines, separator):
    assert widths_of(lines, separator) == [width_of(line, separator) for line in lines]


def test_dashes_beside_a_name_or_among_signs_are_a_sample(saved):
    assert len(load(saved(SURVEY.replace("smoker\n", "smoker\nP99,-,-,-\n"))).frame) == 13
    assert len(load(saved("a,b\n" + "-,-\n+,-\n+,+\n" * 4)).frame) == 12


def test_a_full_stop_or_wide_letters_make_no_new_level(saved):
    typed = SURVEY.replace("yes", "yes.", 1).replace(",no", ",ｎｏ", 1)
    np.testing.assert_array_equal(*(prepare(saved(text), Settings()).values for text in (typed, SURVEY)))
