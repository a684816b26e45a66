import numpy as np
import pytest

import bfviz
from benchmarks.simulated import normal_rows, partial_correlations


@pytest.fixture(scope="session")
def effects():
    return partial_correlations(10, np.random.default_rng(0))


@pytest.fixture(scope="session")
def normal(effects):
    return normal_rows(effects, 3000, np.random.default_rng(1))


@pytest.fixture(scope="session")
def fitted(normal):
    return bfviz.fit(normal, model="pairwise")
