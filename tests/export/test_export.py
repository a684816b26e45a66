import csv
import html
import io
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import networkx as nx
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.image import imread

import bfviz
from bfviz.cli import main
from bfviz.export.tables import csv_bytes, csv_text
from tests.toy import GRAPH, LINKS, NAMES, chain


@pytest.fixture(scope="module")
def result():
    return bfviz.fit(chain(names=NAMES[::-1]).join(chain(seed=1, names=["x", *NAMES[:2]])[["x"]]), updates=200_000)


@pytest.fixture(scope="module")
def toy():
    return bfviz.fit(chain(), updates=200_000)


def test_csv_keeps_names_as_text_and_numbers_as_numbers():
    frame = pd.DataFrame(
        {"=h": ["=1+1", "@a", "-x", " +b"], "z": [-1.5, 2, -3e-9, 0], "m": [("=a", "b"), (), "-2", "a-b"]}
    )
    assert list(csv.reader(io.StringIO(csv_text(frame)))) == [
        ["'=h", "z", "m"],
        ["'=1+1", "-1.5", "'=a; b"],
        ["'@a", "2.0", ""],
        ["'-x", "-3e-09", "-2"],
        ["' +b", "0.0", "a-b"],
    ]


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\ufeff")))
def test_csv_changes_nothing_but_a_leading_apostrophe(name):
    text = csv_bytes(pd.DataFrame({"name": [name], "z": [1]})).decode("utf-8-sig")
    _, (cell, _) = csv.reader(io.StringIO(text, newline=""))
    assert cell in (name, f"'{name}") and not cell.startswith(("=", "@"))


def test_graphml_reads_back_with_probabilities_and_dragged_positions(toy, tmp_path):
    replace(toy, positions={NAMES[0]: (3.0, 4.0)}).graphml(tmp_path / "n.graphml")
    graph = nx.read_graphml(tmp_path / "n.graphml")
    assert set(graph) == set(NAMES) and set(map(frozenset, graph.edges)) == LINKS
    assert graph.nodes[NAMES[0]] == {"name": NAMES[0], "x": 300, "y": -400, "community": 1}
    assert graph.edges[NAMES[1:3]]["effect_high"] < 0 and graph.edges[NAMES[1:3]]["verdict"] == "present"
    assert graph.edges[NAMES[1:3]]["sign"] == -1 and graph.edges[NAMES[1:3]]["probability"] > 0.99


def test_figures_show_names_as_typed(toy, tmp_path):
    toy.figure(tmp_path / "n.svg")
    assert set(ElementTree.parse(tmp_path / "n.svg").getroot().itertext()) >= set(NAMES[:3])
    toy.figure(tmp_path / "n.png", dark=True)
    assert imread(tmp_path / "n.png")[..., :3].mean() < 0.2
    with pytest.raises(bfviz.InputError, match="End it in .svg"):
        toy.figure(tmp_path / "n.doc")


@pytest.mark.slow
def test_a_result_without_edges_exports(tmp_path):
    empty = bfviz.fit(chain()[NAMES[:2]], forbidden=[NAMES[:2]], updates=10_000)
    empty.report(tmp_path / "r.html")
    empty.graphml(tmp_path / "n.graphml")
    empty.figure(tmp_path / "n.svg")
    for kind in ("effects", "evidence", "centrality"):
        empty.figure(tmp_path / f"{kind}.svg", kind=kind)
    assert "No edge reaches" in (tmp_path / "effects.svg").read_text(encoding="utf-8")
    assert "0 edges have" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "No edge reaches" in (tmp_path / "n.svg").read_text(encoding="utf-8")
    assert len(nx.read_graphml(tmp_path / "n.graphml")) == 2


def test_the_report_and_the_notebook_escape_names(result, tmp_path):
    result.report(tmp_path / "r.html")
    for page in ((tmp_path / "r.html").read_text(encoding="utf-8"), result._repr_html_()):
        assert NAMES[4] not in page and html.escape(NAMES[4]) in page


def test_the_report_names_no_sample(tmp_path):
    frame = chain(continuous=True).set_axis([f"Zelda{i // 2}_{i % 2 + 1}" for i in range(400)]).rename_axis("sample")
    frame.iloc[7] = None
    frame.to_csv(tmp_path / "study.csv")
    extra = pd.DataFrame({"sample": [*frame.index[5:], "ZeldaStranger"], "ill": [0, 1] * 198})
    extra.to_csv(tmp_path / "people.csv", index=False)
    data = bfviz.load(tmp_path / "study.csv", annotations=tmp_path / "people.csv")
    bfviz.fit(data, updates=20_000).report(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "people.csv" in page and "Zelda" not in page and str(tmp_path) not in page


@pytest.mark.parametrize(
    ("options", "said", "unsaid"),
    [
        (
            GRAPH | {"prior": "imom", "scale": 0.05},
            ["decomposable", "iMoM", "τ = 0.05", "cut into 3 levels"],
            ["empirical", "partial"],
        ),
        ({}, ["was chosen", "normal scores"], ["cut"]),
        ({"model": "dag", "data_type": "gaussian", "scale": "auto"}, ["moral", "normal scores", "empirical"], ["cut"]),
        ({"model": "cluster", "theta": 3}, ["Ewens prior (θ = 3)"], ["decomposable"]),
        (
            {"published": True, "runs": 2, "cycles": 2},
            ["restricted", "uniform", "frequencies"],
            ["discovery", "tempering"],
        ),
        ({"model": "hdbcs"}, ["HdBCS", "δ = 3", "weights"], ["discovery", "Monte Carlo", "Bayes factors"]),
    ],
)
def test_the_methods_paragraph_and_report_fit_the_model(options, said, unsaid, tmp_path):
    result = bfviz.fit(chain(continuous=True), updates=100_000, **options)
    text = result.methods()
    assert [word for word in said if word not in text] == [word for word in unsaid if word in text] == []
    result.report(tmp_path / "r.html")
    assert f">{result.measure.capitalize()}</th>" in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.skipif(sys.platform == "win32", reason="the command is for a POSIX shell")
def test_copied_python_and_command_repeat_a_timed_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = "-my 'data' $(touch hacked).csv"
    chain(continuous=True).to_csv(file, index=False)
    options = {
        "required": [NAMES[3:]],
        "forbidden": [(NAMES[0], NAMES[3])],
        "columns": {NAMES[2]: 2},
        "variables": NAMES,
    }
    data = bfviz.load(file, samples="rows", missing_values=["-99", "n/a"])
    first = bfviz.fit(data, prior="mom", scale=0.01, rank_samples=False, seconds=0.1, seed=5, **options)

    scope = {}
    exec(first.as_python(), scope)
    pd.testing.assert_frame_equal(scope["result"].edges, first.edges)

    echo = 'bfviz() { printf "%s\\0" "$@"; }; '
    words = subprocess.run(["sh", "-c", echo + first.as_command()], capture_output=True, check=True).stdout
    assert main(words.decode().split("\0")[:-1]) == 0
    pd.testing.assert_frame_equal(bfviz.open_run("results/run.bfviz").edges, first.edges)
    assert not (tmp_path / "hacked").exists()
