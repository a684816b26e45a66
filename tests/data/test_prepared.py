"""What models and analyses may rely on in `Prepared`."""

import json

import numpy as np
import pandas as pd
import pytest

from bfviz.data import Prepared
from tests.data.helpers import automatic


def mixed(rows=400):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "income": rng.lognormal(10, 1, rows),
            "dose": rng.choice([0, 5, 20, np.nan], rows),
            "pain": rng.choice(["mild", "moderate", "severe"], rows),
            "town": rng.choice(["Oslo", "Rome", "Bern"], rows),
            "rare": np.arange(rows) == 7,
        }
    )


def test_every_kind_of_column_is_kept_for_the_regression_score():
    frame = mixed()
    data = automatic(frame)
    assert data.gaussian and not data.discrete and data.covariates.shape == (0, 400) and data.weights is None
    assert data.levels.tolist() == [0, 3, 3, 3, 2] and data.ordered.tolist() == [True, True, True, False, True]
    np.testing.assert_array_equal(data.values[1], frame["dose"])
    np.testing.assert_array_equal(np.array(data.labels[3])[data.values[3].astype(int)], frame["town"])


@pytest.mark.parametrize("options", [{"levels": 3}, {"missing": "level"}, {"columns": {"income": 4}}])
def test_an_option_for_tables_chooses_tables(options):
    assert not automatic(mixed(), **options).gaussian


def test_discrete_data_have_a_twin_for_tables():
    frame = mixed().drop(columns="income")
    data, tables = automatic(frame), automatic(frame, data_type="categorical")
    assert data.discrete and data.as_tables().labels == tables.labels
    np.testing.assert_array_equal(data.as_tables().values, tables.values)
    np.testing.assert_array_equal(data.as_tables().encode(frame)[0], tables.values)


def test_new_rows_are_scored_as_the_fitted_ones_and_scores_lead_back():
    frame = mixed()
    data = automatic(frame)
    again = Prepared.from_record(json.loads(json.dumps(data.record(), allow_nan=False)), **data.arrays())
    np.testing.assert_allclose(again.encode(frame)[0], data.values, atol=0.15)
    assert (again.decode(0, data.values[0]) / frame["income"] - 1).abs().quantile(0.95) < 0.05
