import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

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
        total[state[target]] += np.prod([tables.of(f)[tuple(state[v] for v in f)] for f in families])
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
    table = Tables(values, np.array([3, 2])).of((0, 1))
    np.testing.assert_allclose(table, [[2.75 / 4, 1.25 / 4], [1.75 / 2, 0.25 / 2], [0.75, 0.25]])


def test_a_sum_too_large_keeps_the_nearest_variables_and_is_flagged():
    rng = np.random.default_rng(0)
    values = (np.cumsum(rng.random((100, 5000)) < 0.2, axis=0) + rng.integers(2, size=5000)).astype(np.int8) % 2
    chain = np.arange(-1, 99, dtype=np.int32)[None, :, None]
    row = np.full((100, 1), -1, np.int8)
    row[[2, 99]] = 1
    tables = Tables(values, np.full(100, 2))
    assert tables.predict(chain, row, 4)[0, 1] == pytest.approx(0.68, abs=0.02)
    assert not tables.exact


def test_a_tangled_graph_still_gives_probabilities():
    rng = np.random.default_rng(0)
    levels = np.full(80, 3)
    tables = Tables(random_values(rng, levels, 20_000, 0), levels)
    graph = random_graph(rng, 80, 4)
    found = tables.predict(graph[None], random_values(rng, levels, 20, 0.7), np.bincount(graph[graph >= 0]).argmax())
    np.testing.assert_allclose(found, 1 / 3, atol=0.15)
    assert not tables.exact


def test_a_hub_with_many_children_does_not_underflow():
    rng = np.random.default_rng(0)
    hub = rng.integers(5, size=400)
    values = np.where(rng.random((1500, 400)) < 0.3, hub, rng.integers(5, size=(1500, 400))).astype(np.int8)
    values[0] = hub
    star = np.r_[-1, np.zeros(1499)].astype(np.int32)[None, :, None]
    assert (Tables(values, np.full(1500, 5)).predict(star, values, 0).argmax(axis=1) == hub).all()
