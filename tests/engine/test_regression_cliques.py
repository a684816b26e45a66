"""The models that score cliques, under the regression score: any column, covariates, thin pairs and missing cells."""

from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import bfviz
from bfviz.engine.scores.cliques import make_score
from bfviz.engine.scores.evidence import edge_tests
from bfviz.engine.scores.regression import make_design
from bfviz.engine.scores.regression_margins import pair_log_priors
from bfviz.engine.scores.regression_tests import pair_tests
from bfviz.engine.scores.table import regression_table
from tests import exact
from tests.toy import linked

pytestmark = pytest.mark.slow
REGRESSION = {"data_type": "gaussian", "updates": 400_000}


def mixed(n=70, seed=2):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(6, n)) + 0.8 * rng.normal(size=n)
    region = np.array(["west", "east", "north"])[np.digitize(x[1], [-0.5, 0.5])]
    frame = pd.DataFrame({"a": x[0], "b": region, "c": (x[2] > 1.2) * 1, "d": (x[3] > 1) * 1, "e": x[4], "age": x[5]})
    return frame.assign(e=frame.e.mask(rng.random(n) < 0.2))


def test_kernels_agree_with_wilks_test_on_blocks():
    design = bfviz.fit(mixed(), model="graph", data_type="gaussian", updates=1).data.design
    pairs, given = np.array([[0, 1], [1, 2], [0, 4], [3, 4]]), np.array([[-1, -1], [0, 4], [1, 2], [0, -1]])
    found = edge_tests(make_score(regression_table(design), 0, 1.0, 64), *pairs.T, given)
    assert np.array(found) == pytest.approx(np.array(pair_tests(design, pairs, given)), abs=1e-5)


def test_a_column_that_the_others_determine_has_no_partial_correlation():
    x = np.random.default_rng(0).normal(size=(4, 50))
    x[2] = x[0] - x[1]
    score = make_score(regression_table(make_design(x, np.zeros(4), np.ones(4))), 0, 1.0, 64)
    assert edge_tests(score, np.array([2]), np.array([3]), np.array([[0, 1]]))[0] < 0.05


@pytest.mark.parametrize(
    "options", [{"model": "graph", "prior": "mom"}, {"model": "cluster", "prior": "local", "theta": 2.0}]
)
def test_runs_on_mixed_columns_match_enumeration(options, monkeypatch):
    result = bfviz.fit(mixed(), data_type="gaussian", adjust_for=["age"], scale=0.1, updates=4 * 10**6, **options)
    design = result.data.design
    margins = regression_table(design).blocks.margins
    assert design.widths.max() == 2 and pair_log_priors(margins, np.array([[2, 3]])) < -0.1

    @cache
    def f(members):
        totals = []
        for a, b in combinations(members, 2):
            rest = members - {a, b}
            (z,), (d,), _ = pair_tests(design, np.array([[a, b]]), np.array([[*rest, -1]]))
            evidence = (
                exact.log_bf(z, d, design.n, options["prior"], 0.1) + pair_log_priors(margins, np.array([[a, b]]))[0]
            )
            totals.append(f(members - {a}) + f(members - {b}) - f(rest) + evidence)
        return min(totals, default=0.0)

    monkeypatch.setattr(exact, "scorer", lambda *_: f)
    edges, cliques, best = exact.posterior(result.data.values, result.data.names, **options)
    assert exact.largest_error(result, edges, cliques) < 0.02 and result.log_posterior == pytest.approx(best, abs=1e-5)


@pytest.mark.parametrize("model", ["graph", "cluster", "hdbcs"])
def test_a_covariate_explains_its_edges_away(model):
    rng = np.random.default_rng(0)
    age = rng.normal(size=400)
    frame = pd.DataFrame(rng.normal(size=(400, 4)) + age[:, None], columns=list("abcd")).assign(age=age)
    frame["b"] += frame.a
    assert linked(bfviz.fit(frame, model=model, adjust_for=["age"], **REGRESSION).edges) == {frozenset("ab")}


def test_missing_cells_make_no_edge_in_a_long_chain():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(50_000, 5)).cumsum(axis=1), columns=list("abcde"))
    result = bfviz.fit(frame.mask(rng.random(frame.shape) < 0.1), model="graph", **REGRESSION)
    assert linked(result.edges) == {frozenset(pair) for pair in ("ab", "bc", "cd", "de")}


def test_one_shared_case_makes_no_edge():
    frame = pd.DataFrame(np.random.default_rng(0).random((300, 60)) < 0.02).astype(int).add_prefix("s")
    assert not linked(bfviz.fit(frame, model="graph", **REGRESSION).edges)


def test_imputed_levels_do_not_inflate_z():
    rng = np.random.default_rng(0)
    a = rng.integers(2, size=600)
    frame = pd.DataFrame({"a": a, "b": np.where(rng.random(600) < 0.5, np.nan, a ^ (rng.random(600) < 0.1))})
    holed, whole = (
        bfviz.fit(table, model="graph", data_type="categorical", updates=10**5) for table in (frame, frame.dropna())
    )
    assert holed.edges.z[0] == pytest.approx(whole.edges.z[0])


def test_hdbcs_leaves_out_unordered_levels_and_says_so():
    result = bfviz.fit(mixed(), model="hdbcs")
    assert "b" not in result.data.names and any(note.columns == ("b",) for note in result.findings)
