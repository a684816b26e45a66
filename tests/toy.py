"""A small table with a known network and awkward names."""

import numpy as np
import pandas as pd

import bfviz

NAMES = ["<img src=x>", "$$a$$", "=1+1", '-it\'s "b", `id`', "</script><!--é"]


def chain(n=400, seed=0, names=NAMES, continuous=False):
    """The first three names form a chain whose second link is negative. The others are noise."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(len(names), n))
    if continuous:
        values[1] += 1.5 * values[0]
        values[2] -= values[1]
    else:
        values = (values > 0).astype(int)
        values[1] = values[0] ^ (rng.random(n) < 0.1)
        values[2] = values[1] ^ (rng.random(n) < 0.9)
    return pd.DataFrame(values.T, columns=names)


def linked(edges, threshold=0.5, column="probability"):
    return {frozenset(pair) for pair in edges.loc[edges[column] >= threshold, ["source", "target"]].values}


LINKS = {frozenset(NAMES[:2]), frozenset(NAMES[1:3])}

# The dissertation's model and test at the prior's own scale, for tests of those and not of what the defaults choose.
GRAPH = {"model": "graph", "data_type": "categorical", "scale": None}


def fit_graph(data, **options):
    """`bfviz.fit` with `GRAPH` in place of the defaults."""
    return bfviz.fit(data, **GRAPH | options)
