"""A run reports only what it measured, and says what it did."""

import math

import numpy as np
import pandas as pd
import pytest

import bfviz
from bfviz.cli import main
from bfviz.export.plain_words import standing
from bfviz.result import Run
from tests import exact
from tests.runs.test_runs import star
from tests.toy import chain, fit_graph

pytestmark = pytest.mark.slow


def test_required_edges_do_not_dilute_the_false_discovery_rate():
    result = fit_graph(exact.loose_table(), required=[("e", "a"), ("b", "c")], updates=10**5)
    edges = result.edges.set_index(["source", "target"]).probability.drop([("a", "e"), ("b", "c")])
    assert result.fdr(0.1) == pytest.approx(1 - edges[edges >= 0.1].mean())
    assert result.threshold_for(0.0) == 1.0


@pytest.mark.parametrize("options", [{"chains": 1}, {"model": "hdbcs"}, {"published": True, "runs": 3, "cycles": 2}])
def test_nothing_compares_chains_that_were_not_run(options, tmp_path):
    result = fit_graph(chain(continuous=True), updates=10**5, **options)
    assert len(result.edges) and result.edges[["rhat", "spread"]].isna().all(axis=None)
    assert math.isnan(result.diagnostics.disagreement) and math.isnan(result.diagnostics.max_rhat)
    result.report(tmp_path / "report.html")
    assert ">nan<" not in (tmp_path / "report.html").read_text(encoding="utf-8").lower()


@pytest.mark.parametrize(
    ("options", "sparse"),
    [({}, True), ({"model": "cluster"}, False), ({"graph_prior": "uniform"}, False), ({"published": True}, False)],
)
def test_only_a_sparse_prior_is_called_one(options, sparse):
    result = fit_graph(pd.DataFrame(np.random.default_rng(0).normal(size=(10, 40))), updates=1000, **options)
    assert ("sparse prior" in " ".join([*result.notes, result.methods()])) == sparse


def test_an_edge_on_which_chains_are_split_is_not_found():
    """The published chain cannot move a strong edge from a variable to its copy."""
    frame = star(8, 3000).assign(copy=lambda table: table.v0)
    result = fit_graph(frame, published=True, chains=2, updates=2 * 10**7)
    halves = result.edges[result.edges.probability == 0.5]
    assert len(halves) and halves.split.all() and result.found().probability.min() > 0.5
    assert "not counted" in result.diagnostics.verdict and "chains were split" in result.methods()
    assert math.isnan(result.diagnostics.seconds_needed) and "different networks" in result.diagnostics.advice
    assert "more at least" in repr(result) and "more at least" in standing(result)
    for edge in halves.itertuples():
        assert edge.target not in set(result.explain(edge.source).neighbours.variable)
    linked = {*result.found().source, *result.found().target}
    alone = result.communities[~result.communities.duplicated(keep=False)].index
    assert set(result.data.names) - linked == set(alone) != set()


def test_a_short_run_says_about_how_much_more_it_needs():
    whole = fit_graph(exact.loose_table(), chains=2)
    short = fit_graph(exact.loose_table(), chains=2, updates=whole.updates // 10)
    assert whole.diagnostics.seconds_needed == 0 and "needs roughly" in short.diagnostics.advice
    assert 3 < short.diagnostics.seconds_needed / short.seconds < 27


@pytest.mark.parametrize("model", ["graph", "dag", "pairwise"])
def test_each_priors_stretch_is_on_record(model, tmp_path):
    run: Run = bfviz.fit(chain(), model=model, scale=2.0, updates=200_000, chains=2).reopen()
    run.retune(prior="mom", scale=0.1)
    run.extend(updates=100_000)
    run.complete().save(tmp_path / "run")
    result = bfviz.open_run(tmp_path / "run")
    stretches = result.trace.groupby(["stretch", "prior", "scale"]).updates
    assert list(stretches.groups) == [(0, "local", 2.0), (1, "mom", 0.1)]
    assert stretches.max().iloc[0] <= 200_000 < stretches.min().iloc[1]
    assert "100,000 proposals under this prior" in result.methods() and "Local at 2" in result.methods()


def test_the_methods_name_covariates_weights_and_rows():
    rng = np.random.default_rng(0)
    frame = chain(names=list("abcd"), continuous=True).assign(
        w=rng.uniform(1, 3, 400), site=rng.choice(["x", "y"], 400)
    )
    options = {"adjust_for": ["d"], "sample_weights": "w", "where": {"site": "x"}}
    text = bfviz.fit(frame, model="graph", data_type="auto", updates=1000, **options).methods()
    assert all(words in text for words in ("adjusted for d", "weighted by w", "site = x"))


@pytest.mark.parametrize(
    ("model", "option", "value"),
    [("cluster", "max_parents", 2), ("graph", "theta", 2), ("hdbcs", "prior", "mom"), ("pairwise", "max_clique", 3)],
)
def test_an_option_that_the_model_does_not_take_gets_a_note(model, option, value, tmp_path, capsys):
    chain(continuous=True).to_csv(table := tmp_path / "t.csv", index=False)
    words = ["fit", str(table), "--out", str(tmp_path / "out"), "--model", model, "--updates", "2000"]
    assert main([*words, f"--{option.replace('_', '-')}", str(value)]) == 0
    (note,) = [note for note in bfviz.open_run(tmp_path / "out/run.bfviz").findings if note.kind == "unused_option"]
    assert option in note and f"Check: {note}" in capsys.readouterr().out
