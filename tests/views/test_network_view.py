"""The network view and the Plots page, driven without a browser."""

import html
import time
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from bokeh.document import Document
from panel.models import HTML

import bfviz
from bfviz.plots import folding
from bfviz.views.network import Network
from bfviz.views.pages.plots import PlotsPage
from bfviz.views.store import Store
from tests.plots.painted import traits
from tests.session.helpers import until


@pytest.fixture(scope="module")
def result():
    return bfviz.fit(traits(), model="pairwise", data_type="gaussian", scale=1.0)


def words(view):
    view.sync()
    return " ".join(html.unescape(model.text) for model in view.layout.get_root(Document()).select({"type": HTML}))


def drawn(view, column="name"):
    view.sync()
    return dict(zip(view._plot.nodes.data["name"], view._plot.nodes.data[column], strict=True))


def click(view, *names):
    view._plot._picked.data = {"names": [list(names)], "time": [time.perf_counter()]}


def test_presenting_keeps_the_warning(result):
    diagnostics = replace(result.diagnostics, verdict="The chains disagree on 3 edges.")
    view = Network(store := Store(replace(result, converged=False, diagnostics=diagnostics)))
    store.presenting = True
    assert "The chains disagree" in words(view) and "(provisional)" in words(view)


def test_the_target_rate_goes_when_the_slider_moves(result):
    view = Network(store := Store(result))
    view._toggle_options()
    view._rate.value = "1"
    view.sync()
    assert store.threshold == result.threshold_for(0.01) and view._rate.value == "1"
    view._plot.slider.value = 0.2
    view.sync()
    assert view._rate.value == ""


def test_a_neighbourhood_counts_itself_and_outlasts_a_click_on_an_edge(result):
    view, graph = Network(store := Store(result)), nx.from_pandas_edgelist(result.found())
    near = nx.ego_graph(graph, "a0")
    click(view, "a0")
    assert f"its {len(near) - 1} neighbours, with {near.size()} edges" in words(view) and "FDR" not in words(view)
    for names in (("a0", "a1"), ()):
        click(view, *names)
        assert set(drawn(view)) == set(near) and store.selection == (names or ("a0",))
    click(view)
    assert set(drawn(view)) == set(result.data.names)


@pytest.mark.slow
def test_a_new_scale_moves_no_node(opened):
    store = opened()
    store.configure(updates=30_000)
    for scale in (1.0, 0.02, 5.0):
        before = store.positions
        store.configure(scale=scale)
        store.start()
        until(lambda scale=scale: store.state == "paused" and store.result.scale == scale)
        assert store.positions.items() >= before.items() and store.positions


def test_a_second_tab_has_the_same_picture(result):
    store = Store(result)
    store.groups, store.min_effect = {"a0": "one", "b0": "two"}, 0.2
    store.move({"a0": (9.0, 9.0)})
    first, second = Network(store), Network(store.copy())
    assert len(set(drawn(second, "colour").values())) == 3 and "hidden" in words(second)
    assert all(drawn(first, column) == drawn(second, column) for column in ("x", "y", "colour"))


@pytest.mark.slow
def test_a_large_network_is_folded_and_opens_on_a_click(monkeypatch):
    monkeypatch.setattr(folding, "MOST_UNFOLDED", 60)
    walks = np.random.default_rng(0).normal(size=(300, 7, 10)).cumsum(axis=2).reshape(300, 70)
    large = bfviz.fit(pd.DataFrame(walks).add_prefix("gene"), model="pairwise", data_type="gaussian", updates=300_000)
    view = Network(store := Store(large))
    folds, positions = list(drawn(view)), store.positions
    assert len(folds) < 10 and "Click one to open it" in words(view)
    click(view, folds[0])
    assert set(drawn(view)) < set(large.data.names) and folds[0] in words(view)
    click(view)
    assert list(drawn(view)) == folds and store.positions == positions
    store.selection = ("gene3", "gene4")
    assert set(drawn(view)) >= set(store.selection)
    store.selection, store.fold = (), False
    assert len(drawn(view)) == 70


@pytest.mark.slow
def test_the_plots_page_draws_and_downloads_each_kind_and_forgets_a_run(result):
    page = PlotsPage(store := Store(result))
    for page._kind.value in ("effects", "evidence", "centrality"):
        until(lambda: page.sync() or page._pane.object is not None)
        assert b"a0" in page._file("svg") and store.message is None
    store.reset()
    assert "Press Start" in words(page) and page._pane.object is None
