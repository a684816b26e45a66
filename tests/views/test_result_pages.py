"""The Pairs, Variables and Groups pages, and prediction of a number."""

import json
import time

import numpy as np
import pytest

import bfviz
from benchmarks.simulated import in_groups, normal_rows
from bfviz.views.pages.groups import GroupsPage
from bfviz.views.pages.pairs import PairsPage
from bfviz.views.pages.predict import TARGET, PredictPage
from bfviz.views.pages.variables import VariablesPage
from bfviz.views.store import Store

ODD = "<img src=x>"


@pytest.fixture(scope="module")
def trial():
    rng, effects = np.random.default_rng(1), 0.4 * (np.eye(4, k=1) + np.eye(4, k=-1))
    first = normal_rows(effects, 600, rng)
    effects[0, 1] = effects[1, 0] = 0
    return in_groups(first, normal_rows(effects, 600, rng)).rename(columns={"v0": ODD})


@pytest.fixture(scope="module")
def result(trial):
    """With the arms shuffled, so that no link depends on them."""
    return bfviz.fit(trial.assign(arm=np.random.default_rng(0).permutation(trial.arm)), model="pairwise")


def shown(page, read):
    """What `read` gives, once the page has had its answer from the background."""
    deadline = time.monotonic() + 120
    while page.sync() or not (value := read()):
        assert time.monotonic() < deadline and page.store.message is None
        time.sleep(0.01)
    return value


def rows(table):
    return json.loads(table.content)["rows"]


def test_pairs_are_filtered_searched_and_explained(result):
    page = PairsPage(Store(result))
    assert len(shown(page, lambda: rows(page._table))) == 10 and "under the MoM prior" in page._caption.object
    page._kind.value, page._search.value_input = "present", "<IMG"
    page.store.selection = (ODD, "v1")
    body = shown(page, lambda: "This edge" in page._explain._body.object and page._explain._body.object)
    assert [row[0] for row in rows(page._table)] == [f"{ODD} – v1"] and ODD not in body


def test_variables_are_listed_from_the_strongest_until_the_run_is_reset(result):
    page = VariablesPage(Store(result))
    assert [row[0] for row in shown(page, lambda: rows(page._table))][::4] == ["v2", "arm"]
    page.store.reset()
    page.sync()
    assert not rows(page._table) and "Press Start" in page._hint.object


def test_one_choice_of_column_compares_groups_and_new_settings_date_it(opened, trial):
    page = GroupsPage(opened(trial, options={"model": "pairwise"}))
    page.sync()
    assert list(page._by.options.values()) == ["", "arm"]
    page._by.value = "arm"
    assert shown(page, lambda: rows(page.table))[0][:2] == [f"{ODD} – v1", pytest.approx(1, abs=0.01)]
    assert "1 pair of 6 differs" in page._sentence.object and ODD not in page._sentence.object
    page.store.configure(prior="mom")
    page.sync()
    assert "Out of date" in page.children[0].layout.object


def test_a_number_is_cross_validated(result):
    page = PredictPage(Store(result))
    page.store.keep(TARGET, "v2")
    assert "in their intervals" in shown(page, lambda: page._figures.object)
    assert page._numbers.layout.visible and not page._cards.layout.visible
