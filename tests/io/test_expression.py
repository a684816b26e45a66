import numpy as np
import pandas as pd
import pytest

from bfviz import load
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
