"""The dashboard's views, driven through the store without a browser."""

import html
import socket
from dataclasses import replace
from itertools import combinations, pairwise

import pandas as pd
import panel as pn
import panel_material_ui as pmui
import pytest
from bokeh.document import Document
from bokeh.models import ColumnDataSource
from hypothesis import given
from hypothesis import strategies as st
from panel.models import HTML

import bfviz
from bfviz.cli import main
from bfviz.errors import InputError
from bfviz.models import MODELS
from bfviz.notes import Note
from bfviz.plots.picture import drawable_edges
from bfviz.settings import Settings
from bfviz.views import options
from bfviz.views.network import Network
from bfviz.views.pages.findings import Findings
from bfviz.views.pages.traces import Traces
from bfviz.views.shell import PAGES, Shell
from bfviz.views.sidebar import MoreOptions, PriorChooser
from bfviz.views.store import Store
from tests.session.helpers import PLAIN, chain

ODD = ["<img src=x>", "$$a$$", "=1+1", "a, b"]


@pytest.fixture(scope="module")
def result():
    return bfviz.fit(chain(ODD), updates=50_000, **PLAIN)


def html_of(view):
    root = view.layout.get_root(Document())
    return " ".join(html.unescape(model.text) for model in root.select({"type": HTML}))


@pytest.mark.parametrize(
    ("chosen", "words"),
    [
        ({}, "Expected FDR"),
        ({"model": "pairwise", "data_type": "auto", "scale": "auto"}, "Expected FDR"),
        ({"model": "cluster"}, "Expected FDR"),
        ({"model": "dag", "scale": "auto"}, "Width: effect"),
        ({"model": "hdbcs"}, "by weight, which is no probability"),
        ({"published": True, "runs": 2}, "by frequency, which is no probability"),
        ({"forbidden": list(combinations(ODD, 2))}, "No edge is at 0.50 or above"),
    ],
)
def test_the_main_pages_show_every_kind_of_result(chosen, words):
    budget = {} if "runs" in chosen or chosen.get("model") == "hdbcs" else {"updates": 50_000}
    store = Store(bfviz.fit(chain(ODD), **budget, **PLAIN | chosen))
    shell = Shell(store)
    for store.selection in ((), tuple(ODD[:1]), tuple(ODD[:2]), ()):
        shell.sync()
    assert words in html_of(shell)
    for store.page in ("Data", "Diagnostics"):
        shell.sync()
    assert store.message is None
    assert "<img" not in html_of(shell)


def test_every_page_opens_with_no_data():
    store = Store()
    shell = Shell(store)
    for store.page in PAGES:
        shell.sync()
        assert store.message is None


def test_a_view_shows_on_its_own_as_in_a_notebook(result):
    root = pn.panel(Network(Store(result))).get_root(Document())
    [edges] = [source.data for source in root.select({"type": ColumnDataSource}) if "arrow" in source.data]
    assert {frozenset(pair) for pair in pairwise(ODD)} <= set(
        map(frozenset, zip(edges["source"], edges["target"], strict=True))
    )


def test_arrows_are_drawn_only_where_the_direction_is_sure(result):
    a, b, c, d = ODD
    arcs = pd.DataFrame({"source": [a, c, c, d], "target": [b, b, d, c], "probability": [0.95, 0.99, 0.6, 0.4]})
    edges = drawable_edges(replace(result, arcs=arcs), 0.5).set_index(["source", "target"])
    assert list(edges.loc[list(pairwise(ODD)), "arrow"]) == [1, -1, 0]


def test_a_target_rate_sets_the_threshold(result):
    edges = result.sampled_edges.assign(probability=[1.0, 0.9, 0.6, 0.2, 0.1, 0.1])
    store = Store(replace(result, sampled_edges=edges))
    view = Network(store)
    view._aim_at("6 %")
    view.sync()
    assert store.threshold == 0.9 and "Expected FDR 5.0%" in html_of(view)
    with pytest.raises(InputError, match="percentage"):
        view._aim_at("some")


def test_each_prior_remembers_its_scale(result):
    store = Store(result)
    view = PriorChooser(store)
    view.sync()
    view._number.value = "0,5"
    view._prior.value = "mom"
    assert (store.settings.prior, store.settings.scale) == ("mom", None)
    view._prior.value = "local"
    view.sync()
    assert (store.settings.scale, view._number.value) == (0.5, "0.5")


def test_chains_that_stay_apart_are_offered_a_remedy_that_starts_a_run(result):
    remedy = Note("other_model", "It is stuck.", purpose="To try clusters", options={"model": "cluster"})
    stuck = replace(result, diagnostics=replace(result.diagnostics, suggestions=[remedy], warming=False))
    for seconds, offered in ((1.0, 0), (60.0, 1)):
        view = Findings(Store(replace(stuck, seconds=seconds)))
        view.sync()
        buttons = [button for button in view.layout.select(pmui.Button) if button.label == "Try clusters"]
        assert len(buttons) == offered
    assert "set “Kind of network” to Clusters" in html_of(view)
    buttons[0].clicks += 1
    assert (view.store.settings.model, view.store.state) == ("cluster", "running")
    view.store.close()


def test_traces_begin_again_under_a_new_prior(result):
    run = result.reopen()
    run.retune(prior="imom")
    view = Traces(Store(run.complete()))
    view.sync()
    [drawn] = view._scores.figure.renderers
    assert min(map(min, drawn.data_source.data["xs"])) > result.updates and "since the prior" in html_of(view)


def test_a_paused_run_is_not_credited_with_a_prior_that_never_ran():
    store = Store(bfviz.fit(chain(), updates=50_000, **PLAIN | {"prior": "mom", "scale": "auto"}))
    shell = Shell(store)
    store.configure(prior="imom")
    shell.sync()
    shown = html_of(shell)
    assert "Out of date" in shown and "The data chose" not in shown and "chains agree" not in shown


@pytest.mark.parametrize("model", MODELS)
def test_the_sidebar_has_a_field_for_each_option_of_the_model(model):
    view = MoreOptions(Store())
    view.store.settings = Settings(model=model)
    view._fold()
    view.sync()
    own = set(MODELS[model].options_for(view.store.settings)) - {"prior", "scale"}
    assert own <= {field.key for field in view._fields.children} and view.store.message is None


NAMES = st.text(st.characters(exclude_categories=["C", "Z"]), min_size=1, max_size=6)


@given(st.lists(st.tuples(NAMES, NAMES), max_size=4))
def test_pairs_of_any_names_survive_their_input(pairs):
    assert options._read_pairs(options.as_lines(pairs)) == [list(pair) for pair in pairs]


def test_serve_refuses_a_missing_file_and_a_port_in_use(capsys):
    assert main(["serve", "absent.csv"]) == 2 and "no file absent.csv" in capsys.readouterr().err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["serve", "--port", str(taken.getsockname()[1])]) == 2
    assert "is in use" in capsys.readouterr().err
