import numpy as np
import pandas as pd
import pytest

from bfviz import load
from bfviz.data import OrientationError
from tests.io.study import GENES


def series(stem, count):
    return [f"{stem}{i}" for i in range(count)]


SYMBOLS = ["ESR1", "GATA3", "TP53", "MYC", "FOXA1", "XBP1", "ERBB2", "KRT5"]


@pytest.mark.parametrize(
    "rows, columns, title, profile, samples",
    [
        (SYMBOLS, series("T", 40), None, False, "columns"),
        (series("T", 40), SYMBOLS, None, False, "rows"),
        (series("a", 30), series("b", 30), "Gene", False, "columns"),
        (series("a", 30), series("b", 30), "patient_id", False, "rows"),
        (series("LOC", 300), series("lib", 12), None, True, "columns"),
        (series("P", 300), series("t", 5), "id", True, "rows"),
        (series("P", 200), series("x", 6), None, False, "rows"),
        (series("a", 30), series("b", 30), None, False, None),
        (series("a", 30), series("b", 30), "id", False, None),
    ],
)
def test_orientation(saved, rows, columns, title, profile, samples):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(len(rows), len(columns))) + profile * rng.normal(8, 3, (len(rows), 1))
    path = saved(pd.DataFrame(values, rows, columns).rename_axis(title).to_csv())
    if samples is None:
        with pytest.raises(OrientationError, match="samples") as caught:
            load(path)
        assert caught.value.preview.shape == (6, 6)
    else:
        assert list(load(path).frame.index) == (rows if samples == "rows" else columns)
    assert list(load(path, samples="rows").frame.index) == rows
    assert list(load(path, samples="columns").frame.index) == columns


def test_gene_names_after_row_numbers(saved):
    assert list(load(saved(GENES.reset_index().to_csv())).frame.columns) == list(GENES.index)


def test_dates_name_the_samples_unless_another_column_does(saved):
    table = pd.DataFrame({"visit": pd.date_range("2020-01-01", periods=20), "a": range(20), "b": 0.5})
    assert list(load(saved(table.to_csv(index=False))).frame.columns) == ["a", "b"]
    assert "visit" in load(saved(table.assign(id=series("P", 20)).to_csv(index=False))).frame.columns


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%Y-%m-%d %H:%M", "%B %d, %Y", "day %j"])
def test_dated_rows_are_samples_whatever_the_columns_are_called(saved, form):
    days = pd.date_range("2021-03-01", periods=40).strftime(form)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 5)), days, series("s", 5))
    assert load(saved(table.rename_axis("time" if "day" in form else None).to_csv())).frame.shape == (40, 5)
