"""Short ways to prepare a table and to look at the outcome."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from bfviz import Settings
from bfviz.data import prepare


def automatic(data, **options):
    return prepare(data, Settings(**{"data_type": "auto"} | options))


def noise(rows, columns=2, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, columns))).add_prefix("n")


def beside_noise(**columns):
    """These columns and two more, so that it is a table whatever is set aside."""
    frame = pd.DataFrame(columns)
    return frame.join(noise(len(frame), seed=99))


def note(data, kind):
    """The note of this kind, or None."""
    return next((each for each in data.notes if each.kind == kind), None)


def undone(frame, data, kind):
    """The same table, prepared with the options that a note offers."""
    return automatic(frame, **note(data, kind).options)


def statistics(data):
    """Each pair's chi-squared statistic under the regression score, for ordered variables and given nothing else."""
    correlations = data.design.correlations.matrix
    a, b = np.triu_indices(data.p, 1)
    names = np.array(data.names)
    return pd.Series(-data.design.n * np.log1p(-(correlations[a, b] ** 2)), [names[a], names[b]])


def linked(data, above=20):
    found = statistics(data)
    return set(found.index[found > above])


def drifting(rows, columns, memory):
    return noise(rows, columns).apply(lambda shocks: lfilter([1], [1, -memory], shocks))
