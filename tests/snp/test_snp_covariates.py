import numpy as np
import pandas as pd

from bfviz.snp.covariates import Covariate


def test_numbered_batches_each_get_a_mean_and_ages_stay_a_line():
    rng = np.random.default_rng(0)
    batch, age = pd.Series(rng.integers(1, 6, 400), name="batch"), pd.Series(rng.integers(40, 70, 400), name="age")
    batch = batch.mask(batch.index == 0)
    columns = Covariate.of(batch).columns(batch)
    assert np.isnan(columns[:, 0]).all()
    np.testing.assert_array_equal(columns[:, 1:] > 0, batch[1:].to_numpy() == np.arange(2, 6)[:, None])
    assert Covariate.of(age).columns(age).shape == (1, 400)
