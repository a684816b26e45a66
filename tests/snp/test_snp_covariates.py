import numpy as np
import pandas as pd
import pytest

from bfviz.data.covariates import residuals
from bfviz.snp.covariates import Covariate


def test_numbered_batches_each_get_a_mean_and_ages_stay_a_line():
    rng = np.random.default_rng(0)
    batch, age = pd.Series(rng.integers(1, 6, 400), name="batch"), pd.Series(rng.integers(40, 70, 400), name="age")
    batch = batch.mask(batch.index == 0)
    columns = Covariate.of(batch).columns(batch)
    assert np.isnan(columns[:, 0]).all()
    np.testing.assert_array_equal(columns[:, 1:] > 0, batch[1:].to_numpy() == np.arange(2, 6)[:, None])
    assert Covariate.of(age).columns(age).shape == (1, 400)


@pytest.mark.parametrize("effect", ["line", "curve", "batches"])
def test_a_number_gets_the_columns_that_its_effect_on_the_trait_needs(effect):
    rng = np.random.default_rng(0)
    number = pd.Series(rng.integers(30, size=2000), name="number")
    means = {"line": np.arange(30) / 10, "curve": (np.arange(30) / 10 - 1.5) ** 2, "batches": rng.normal(size=30)}
    shared = means[effect][number]
    covariate = Covariate.of(number, shared + rng.normal(size=2000))
    columns = covariate.columns(number)
    assert len(columns) == {"line": 1, "curve": 5, "batches": 29}[effect]
    assert residuals(shared[None], columns).var() < 0.01 * shared.var()
    assert np.isnan(covariate.columns(pd.Series([np.nan, 3], name="number"))[:, 0]).all()
