"""The tuning, explaining and export views, without a browser."""

import time

import pytest

import bfviz
from bfviz.views.pages.comparison import CompareRunsPage, PriorsPage
from bfviz.views.pages.explain import _EXPLANATION, ExplainPanel
from bfviz.views.pages.export import ExportPage
from bfviz.views.pages.sweep import SweepPage
from bfviz.views.pages.tuning import TunePage
from bfviz.views.store import Store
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
        store.selection = tuple(NAMES[:size])
        view.sync()
        settled(view, lambda: (store.get(_EXPLANATION) or [()])[0] == store.selection)
        assert expected in markup(view) and "&lt;img src=x&gt;" in markup(view) and "<img" not in markup(view)
