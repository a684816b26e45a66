import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bfviz.engine import predict
from bfviz.engine.predict import Tables


def random_graph(rng, p, k):
    graph = np.full((p, k), -1, np.int32)
    order = rng.permutation(p)
    for i, v in enumerate(order):
        parents = rng.permutation(order[:i])[: rng.integers(k + 1)]
        graph[v, : len(parents)] = parents
    return graph


def random_values(rng, levels, n, missing):
    values = rng.integers(levels[:, None], size=(len(levels), n)).astype(np.int8)
    values[rng.random(values.shape) < missing] = -1
    return values


def by_enumeration(tables, graph, row, target):
    choices = [range(size) if row[v] < 0 or v == target else [row[v]] for v, size in enumerate(tables.levels)]
    families = [(*sorted(parents[parents >= 0]), v) for v, parents in enumerate(graph)]
    total = np.zeros(tables.levels[target])
    for state in itertools.product(*choices):
        total[state[target]] += np.exp(sum(tables.logs(f)[tuple(state[v] for v in f)] for f in families))
    return total / total.sum()


@given(st.integers(0, 10**6), st.integers(2, 7), st.sampled_from([0, 0.15, 0.5, 0.9]))
def test_missing_predictors_are_summed_over_exactly(seed, p, missing):
    rng = np.random.default_rng(seed)
    levels = rng.integers(2, 4, p)
    tables = Tables(random_values(rng, levels, 30, 0.1), levels)
    graphs = np.array([random_graph(rng, p, 3) for _ in range(2)])
    rows = random_values(rng, levels, 12, missing)
    expected = [np.mean([by_enumeration(tables, graph, row, 0) for graph in graphs], axis=0) for row in rows.T]
    np.testing.assert_allclose(tables.predict(graphs, rows, 0), expected, atol=1e-12)
    assert tables.exact


def test_tables_are_smoothed_toward_the_margin():
    values = np.array([[0, 0, 0, 1, -1], [0, 0, 1, 0, 0]], np.int8)
    table = np.exp(Tables(values, np.array([3, 2])).logs((0, 1)))
    np.testing.assert_allclose(table, [[2.75 / 4, 1.25 / 4], [1.75 / 2, 0.25 / 2], [0.75, 0.25]])


def test_a_sum_too_large_is_approximated_and_flagged(monkeypatch):
    rng = np.random.default_rng(0)
    levels = np.full(30, 3)
    graphs, training = random_graph(rng, 30, 3)[None], random_values(rng, levels, 3000, 0)
    rows = random_values(rng, levels, 20, 0.7)
    target = np.bincount(graphs[graphs >= 0]).argmax()
    exact = Tables(training, levels).predict(graphs, rows, target)
    monkeypatch.setattr(predict, "MAX_CELLS", 27)
    tables = Tables(training, levels)
    np.testing.assert_allclose(tables.predict(graphs, rows, target), exact, atol=0.05)
    assert not tables.exact
