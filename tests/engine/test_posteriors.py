"""Whole runs against exact posteriors."""

import json

import numpy as np
import pandas as pd
import pytest

from bfviz.engine.graph_prior import solve_theta
from tests import exact
from tests.toy import fit_graph

pytestmark = pytest.mark.slow

UPDATES = 6_000_000


def reference_cases(shared):
    for name in ("exact_posteriors.json", "exact_dag_posteriors.json"):
        for case in json.loads((shared / "reference" / name).read_text()):
            frame = pd.read_csv(shared / case["data"])
            exact_values = ({frozenset(key): p for key, p in case[kind]} for kind in ("edges", "cliques"))
            yield frame[case.get("columns", frame.columns)], case["options"], *exact_values


@pytest.mark.parametrize("model", ["graph", "cluster", "dag"])
def test_reference_posteriors(shared, model):
    cases = [case for case in reference_cases(shared) if case[1]["model"] == model]
    assert cases
    for frame, options, edges, cliques in cases:
        result = fit_graph(frame, updates=UPDATES, correct_thin_tables=False, **options)
        assert exact.largest_error(result, edges, cliques) < 0.02, options


def test_published_chains_meet_the_reference(shared):
    cases = [case for case in reference_cases(shared) if case[1]["prior"] == "local"]
    cases = [case for case in cases if case[1].get("space") == "restricted" or case[1]["model"] == "cluster"]
    assert len(cases) == 8
    for frame, options, edges, cliques in cases:
        result = fit_graph(frame, published=True, updates=4 * UPDATES, **options)
        assert exact.largest_error(result, edges, cliques) < 0.02, options


CONSTRAINTS = {"required": [("a", "b"), ("c", "b")], "forbidden": [("a", "d")]}
CASES = [
    {"prior": "mom", "scale": 0.02},
    {"prior": "imom", "scale": 0.01, "graph_prior": "uniform", "max_clique": 5},
    {"max_clique": 2},
    {"space": "restricted", "graph_prior": "uniform", "scale": 0.2},
    {"space": "restricted", "graph_prior": "uniform", "scale": 0.2, "published": True},
    {"space": "restricted", "graph_prior": "uniform", "published": True, **CONSTRAINTS},
    {"model": "cluster", "theta": 2.0, "prior": "imom", "scale": 0.02},
    {"model": "cluster", "theta": 2.0, "published": True},
    {"model": "cluster", "theta": 2.0, **CONSTRAINTS},
    {"model": "dag", "prior": "mom", "scale": 0.02},
    {"model": "dag", "max_parents": 1},
    {"model": "dag", "scale": 0.1, **CONSTRAINTS},
    {"scale": 0.1, **CONSTRAINTS},
    {"required": [("a", "b"), ("b", "c"), ("c", "d"), ("d", "a")], "max_clique": 3},
    {"start": [("a", "b"), ("b", "c"), ("c", "d"), ("d", "e"), ("e", "a")]},
    *({"data_type": "gaussian", "prior": prior, "scale": 0.1} for prior in ("local", "mom", "imom")),
    {"data_type": "gaussian", "model": "cluster", "theta": 3.0},
]


@pytest.mark.parametrize("options", CASES, ids=str)
def test_run_matches_enumeration(options):
    frame = exact.loose_table(4 if options.get("model") == "dag" else 5, seed=1, gaussian="data_type" in options)
    result = fit_graph(frame, updates=UPDATES, correct_thin_tables=False, **options)
    edges, cliques, best = exact.posterior(result.data.values, result.data.names, **options)
    assert exact.largest_error(result, edges, cliques) < 0.02
    assert result.log_posterior == pytest.approx(best, abs=1e-5)


def test_published_chain_leaves_blocks_of_four():
    """Strong dependence keeps the graph connected, where some cliques have no join to propose."""
    rng = np.random.default_rng(3)
    frame = pd.DataFrame(rng.integers(2, size=(60, 1)) ^ (rng.random((60, 5)) < 0.15), columns=list("abcde"))
    options = {"space": "restricted", "graph_prior": "uniform", "scale": 0.1}
    result = fit_graph(frame, published=True, updates=UPDATES, **options)
    assert exact.largest_error(result, *exact.posterior(result.data.values, list(frame), **options)[:2]) < 0.02


def test_arcs_point_into_a_collider():
    rng = np.random.default_rng(0)
    a, b = rng.integers(2, size=(2, 2000))
    frame = pd.DataFrame({"a": a, "b": b, "c": (a | b) ^ (rng.random(2000) < 0.1), "d": rng.integers(2, size=2000)})
    result = fit_graph(frame, model="dag", updates=10**6)
    sure = result.arcs[result.arcs.probability > 0.9]
    assert set(zip(sure.source, sure.target, strict=True)) == {("a", "c"), ("b", "c")}
    assert result.best_graph.has_edge("a", "b")


def test_theta_from_the_share_of_singletons():
    assert solve_theta(1000, 0.8) == pytest.approx(1691.4, abs=0.05)
    assert solve_theta(71, 0.8) == pytest.approx(118.85, abs=0.005)
