import numpy as np
import pandas as pd
import pytest

from bfviz import InputError, load
from tests.io.study import GENES


def test_older_and_open_spreadsheets(study, tmp_path):
    book = pytest.importorskip("xlwt").Workbook()
    sheet = book.add_sheet("Genes")
    for cell, value in np.ndenumerate(np.vstack([["probe", *GENES.columns], GENES.reset_index().to_numpy()])):
        sheet.write(*cell, value)
    book.save(tmp_path / "genes.xls")
    pytest.importorskip("odf")
    GENES.to_excel(tmp_path / "genes.ods")
    for name in ("genes.xls", "genes.ods"):
        pd.testing.assert_frame_equal(load(tmp_path / name).frame, load(study / "genes.xlsx").frame)


def test_the_largest_sheet_is_read_unless_another_is_named(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"a": [1, 2], "b": [3, 4]}).to_excel(book, sheet_name="Key", index=False)
        GENES.to_excel(book, sheet_name="Values", startrow=2, startcol=1)
    assert load(tmp_path / "book.xlsx").frame.shape == (6, 8)
    assert load(tmp_path / "book.xlsx", sheet="Key").frame.shape == (2, 2)
    with pytest.raises(InputError, match="Key, Values"):
        load(tmp_path / "book.xlsx", sheet="Other")
