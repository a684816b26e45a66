"""The tuning, explaining and export views, without a browser."""

import time

import pytest

import bfviz
from bfviz.views.pages.comparison import CompareRunsPage, PriorsPage
from bfviz.views.pages.explain import ExplainPanel
from bfviz.views.pages.export import ExportPage
from bfviz.views.pages.sweep import SweepPage
from bfviz.views.pages.tuning import TunePage
from bfviz.views.store import Store
from tests.session.helpers import PLAIN
from tests.toy import NAMES, chain

PAGES = (TunePage, SweepPage, PriorsPage, CompareRunsPage, ExportPage, ExplainPanel)
KINDS = [{}, {"model": "cluster"}, {"model": "dag", "data_type": "gaussian"}, {"model": "hdbcs"}]


def markup(view):
    return " ".join(pane.object for pane in view.layout.select() if isinstance(getattr(pane, "object", None), str))


def settled(view, done):
    deadline = time.monotonic() + 60
    while not done() and not view.store.message and time.monotonic() < deadline:
        time.sleep(0.01)
    view.sync()
    assert view.store.message is None


@pytest.mark.parametrize("page", PAGES)
def test_a_page_opens_before_there_are_data(page):
    view = page(Store())
    view.sync()
    assert view.store.message is None


@pytest.mark.parametrize("options", KINDS, ids=str)
def test_every_model_is_explained_with_names_as_text(options):
    store = Store(bfviz.fit(chain(continuous=True), updates=100_000, **options))
    for page in (TunePage, ExportPage):
        page(store).sync()
    view = ExplainPanel(store)
    for size, expected in ((1, "neighbours on average"), (2, "This edge"), (3, "This clique")):
        store.selection, before = tuple(NAMES[:size]), store.kept
        view.sync()
        settled(view, lambda before=before: store.kept is not before)
        assert expected in markup(view) and "&lt;img src=x&gt;" in markup(view) and "<img src=x" not in markup(view)


@pytest.mark.slow
@pytest.mark.parametrize("page", [SweepPage, PriorsPage])
def test_a_converged_sweep_or_comparison_names_what_made_it_and_goes_out_of_date(opened, page):
    store = opened(options={"model": "pairwise", "data_type": "auto", "scale": 40.0})
    view = page(store)
    view.launch()
    job = store.jobs[page.slot.name]
    view.launch()
    assert not job.cancelled
    settled(view, lambda: not store.jobs)
    results = view.arranged.comparison.results.values()
    assert all(result.converged and len(result.found()) == 3 for result in results)
    assert 40.0 in [result.scale for result in results]
    assert "table0.csv" in markup(view) and "Pairwise network" in markup(view)
    assert "converged" not in markup(view) and "Out of date" not in markup(view)
    store.configure(model="cluster")
    view.sync()
    assert "Changed since: Kind of network" in markup(view) and "Pairwise network" in markup(view)


@pytest.mark.slow
def test_kept_runs_are_compared_under_their_own_names(opened):
    store = opened()
    for name, forbidden in (("with it", []), ("without it", [("a", "b")])):
        result = bfviz.fit(store.data, forbidden=forbidden, updates=50_000, **PLAIN)
        store.keep_result(result, name)
        store.library.flush()
    view = CompareRunsPage(store)
    view.sync()
    settled(view, lambda: not store.jobs)
    [lost] = view._rows[view._rows.change == "lost"].to_dict("records")
    assert (lost["source"], lost["target"], round(lost["1. with it"]), lost["2. without it"]) == ("a", "b", 1, 0)
