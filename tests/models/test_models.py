"""A model is one file and one line, and nothing else knows its name."""

import ast
from pathlib import Path

import pandas as pd
import pytest

import bfviz
from bfviz.cli import main
from bfviz.models import MODELS
from bfviz.views.sidebar import ModelChooser, MoreOptions
from bfviz.views.store import Store
from tests.models.toy_model import Marginal
from tests.toy import chain, linked

ALL_THREE = {frozenset("ab"), frozenset("bc"), frozenset("ac")}


@pytest.fixture
def table(monkeypatch, tmp_path):
    monkeypatch.setitem(MODELS, "marginal", Marginal())  # the one line
    monkeypatch.chdir(tmp_path)
    chain(names=list("abcde")).to_csv("t.csv", index=False)
    return "t.csv"


@pytest.mark.slow
def test_a_new_model_works_in_fit_the_report_and_a_saved_run(table):
    result = bfviz.fit(table, model="marginal", theta=5, max_clique=3)
    assert result.model == "marginal" and linked(result.edges) == ALL_THREE
    assert ["max_clique" in note for note in result.findings if note.kind == "unused_option"] == [True]
    result.report("report.html")
    assert "Each pair was tested alone." in Path("report.html").read_text(encoding="utf-8")
    result.save("run.bfviz")
    pd.testing.assert_frame_equal(bfviz.open_run("run.bfviz").resume().edges, result.edges)


@pytest.mark.slow
def test_a_new_model_works_on_the_command_line(table):
    assert main(["fit", table, "--model", "marginal", "--out", "out"]) == 0
    assert linked(pd.read_csv("out/edges.csv")) == ALL_THREE


def test_a_new_model_has_its_button_and_its_fields_in_the_sidebar(table):
    store = Store()
    chooser, more = ModelChooser(store), MoreOptions(store)
    chooser.sync()
    assert chooser._models.labels["marginal"] == "Pairs alone"
    chooser._models.value = "marginal"
    more._fold()
    more.sync()
    shown = {field.key for field in more._fields.children}
    assert store.settings.model == "marginal" and "theta" in shown and "max_clique" not in shown


def names_in(path):
    """The texts that a file compares with something, assigns, or passes as an option or a mapping's value."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Compare | ast.Assign | ast.keyword | ast.Dict):
            for child in ast.iter_child_nodes(node):
                yield from (part.value for part in getattr(child, "elts", [child]) if isinstance(part, ast.Constant))


def test_at_most_four_source_files_name_any_one_model():
    files = {path: set(names_in(path)) for path in Path(bfviz.__file__).parent.rglob("*.py")}
    for model in MODELS.keys() - {"auto"}:  # Many options take that word.
        assert 1 <= len([path for path, names in files.items() if model in names]) <= 4, model
