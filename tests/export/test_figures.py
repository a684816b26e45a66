"""Figures, plots and the report's opening, from real runs."""

import html
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import bfviz
from bfviz.cli import main
from bfviz.examples import EXAMPLES
from bfviz.notes import Level, Note
from bfviz.plots.picture import layout_of, look_of, scene_of
from tests.plots.painted import assert_figure_shows, svg_marks, svg_text, traits
from tests.toy import NAMES, chain

KINDS = ["network", "effects", "evidence", "centrality"]
PAIRWISE = {"model": "pairwise", "data_type": "gaussian"}


@pytest.fixture(scope="module")
def result():
    return bfviz.fit(traits(), **PAIRWISE)


@pytest.fixture
def svg(tmp_path):
    def draw(result, **options):
        result.figure(tmp_path / "figure.svg", **options)
        return (tmp_path / "figure.svg").read_bytes()

    return draw


@pytest.fixture
def report(tmp_path):
    def write(result, **options):
        result.report(tmp_path / "report.html", **options)
        return html.unescape((tmp_path / "report.html").read_text(encoding="utf-8").partition("<body>")[2])

    return write


def test_a_figure_paints_its_scene(result, svg):
    options = {"threshold": 0.3, "min_effect": 0.1, "colours": "community"}
    scene = scene_of(result, look_of(result, **options))
    edges, paths = scene.shown_edges, scene.paths()
    lines = zip(np.stack([paths.real, paths.imag], axis=-1), edges["colour"], edges["alpha"], strict=True)
    assert_figure_shows(svg(result, **options), scene.shown_nodes[["x", "y", "colour"]].values, list(lines), arrows=[])
    assert sorted("".join({name[0] for name in names}) for _, names in scene.nodes.groupby("colour")["name"]) == [
        *"abc"
    ]
    assert len(edges) == (result.found(0.3)["effect"].abs() >= 0.1).sum()


def test_colours_labels_and_size_are_taken(result, svg, tmp_path):
    (tmp_path / "labels.csv").write_text("item,text\na0,Worries a great deal about things\n")
    text = svg_text(svg(result, colours={"First": ["a0", "a1"], "Second": ["b0"]}, labels=tmp_path / "labels.csv"))
    assert {"First", "Second", "a1", "Worries a great"} <= set(text) and "a0" not in text
    for kind in ("network", "effects"):
        result.figure(tmp_path / "figure.png", kind=kind, size=(4, 3))
        assert imread(tmp_path / "figure.png").shape[:2] == (900, 1200)


@pytest.mark.slow
def test_a_command_draws_what_python_does(result, svg, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    other = bfviz.fit(traits(n=80, seed=1), **PAIRWISE)
    result.save("first.bfviz")
    other.save("other.bfviz")
    (tmp_path / "labels.csv").write_text("a0,Worry\n")
    flags = "--colours community --labels labels.csv --layout first.bfviz --min-effect 0.2 --size 5 4"
    assert main(f"export other.bfviz --out out --figures {flags}".split()) == 0
    drawn = svg(other, colours="community", labels="labels.csv", layout=result, min_effect=0.2, size=(5, 4))
    written = (tmp_path / "out/network.svg").read_bytes()
    assert svg_text(written) == svg_text(drawn) and "Worry" in svg_text(written)
    assert all(str(svg_marks(written, part)) == str(svg_marks(drawn, part)) for part in ("nodes", "edges"))


def test_a_figure_takes_another_results_layout(result, svg):
    other = bfviz.fit(traits(n=80, seed=1), **PAIRWISE)
    assert layout_of([other], 0.5) != (positions := layout_of([result], 0.5))
    figures = svg(other, layout=result), svg(replace(other, positions=positions)), svg(other)
    borrowed, held, own = (np.vstack([points for points, *_ in svg_marks(each, "nodes")]) for each in figures)
    assert np.array_equal(borrowed, held) and not np.allclose(borrowed, own)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "pie"}, "kind cannot be"),
        ({"colours": "comunity"}, "no such file"),
        ({"colours": {"nobody": "red"}}, "names none"),
        ({"labels": ["a", "b"]}, "labels cannot be"),
        ({"size": (800, 600)}, "inches"),
        ({"layout": {"a0": "left"}}, "two finite numbers"),
        ({"variables": ["a0", "z9"]}, "z9"),
        ({"threshold": 50}, "from 0 to 1"),
    ],
)
def test_bad_options_are_named(result, svg, options, message):
    with pytest.raises(bfviz.InputError, match=message):
        svg(result, **options)


def test_an_edge_that_splits_the_chains_is_not_drawn(result, svg):
    edges = result.sampled_edges
    split = replace(result, sampled_edges=edges.assign(split=edges.index == 0))
    assert len(svg_marks(svg(split), "edges")) == len(svg_marks(svg(result), "edges")) - 1


@pytest.mark.slow
def test_a_search_has_no_arrows_and_says_what_its_weights_are(svg):
    figure = svg(bfviz.fit(traits(), model="hdbcs"))
    assert svg_marks(figure, "edges") and not svg_marks(figure, "arrows") and "weight" in " ".join(svg_text(figure))


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_shows_names_as_typed_and_says_when_it_is_provisional(kind, svg, caplog):
    import holoviews as hv

    odd = replace(bfviz.fit(chain(continuous=True), **PAIRWISE), converged=False)
    text = " ".join(svg_text(svg(odd, kind=kind)))
    assert "Provisional" in text and NAMES[0] in text and NAMES[1] in text
    assert hv.render(odd.plot(kind, dark=True), backend="bokeh").references()
    assert "could not be applied" not in caplog.text


def test_the_plots_hold_the_results_own_numbers(result):
    import holoviews as hv

    def dots(kind):
        return [each.dframe() for each in result.plot(kind).traverse(specs=[hv.Points])]

    assert sorted(dots("effects")[0]["effect_low"]) == sorted(result.found()["effect_low"])
    assert sorted(dots("centrality")[0]["strength"]) == sorted(result.nodes["strength"])
    assert pd.concat(dots("evidence"))["verdict"].value_counts().equals(result.pairs["verdict"].value_counts())
    assert len(result.plot("network").traverse(specs=[hv.Path])[0].data) == len(result.found())


def test_the_report_opens_in_plain_words_with_findings_that_name_no_option(result, report):
    note = Note(
        "x", "Rows repeat.", level=Level.SERIOUS, purpose="To keep", options={"group": "none"}, examples="Zelda"
    )
    data, history = replace(result.data, notes=[note]), replace(result.history, choice="This model fitted best.")
    page = report(replace(result, data=data, history=history, converged=False))
    opening, strongest = page.partition('id="Network"')[0], result.edges["effect"].abs().max()
    for words in (
        "Rows repeat.",
        "provisional",
        "not a cause",
        "fitted best",
        "3 closely linked",
        f"{strongest:.2f} (",
    ):
        assert words in opening
    assert "To keep" not in page and "Zelda" not in page
    assert "provisional" not in report(result).lower()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="the command is for a POSIX shell")
def test_an_examples_code_runs_anywhere_and_a_file_of_the_same_name_is_no_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = EXAMPLES["figure6"]
    first, scope = bfviz.fit(example.path, updates=5_000), {}
    exec(first.as_python(), scope)
    assert scope["result"].edges.equals(first.edges)
    shell = f'bfviz() {{ printf %s "$2"; }}; python() {{ "{sys.executable}" "$@"; }}; {first.as_command()}'
    found = subprocess.run(["sh", "-c", shell], capture_output=True, text=True, check=True).stdout
    assert (
        found.endswith(example.path.name) and bfviz.load(found) and str(example.path.parent) not in first.as_command()
    )

    example.load().frame[::-1].to_csv(example.path.name, index=False)
    assert "EXAMPLES" not in bfviz.fit(example.path.name, updates=5_000).as_python()


@pytest.mark.slow
def test_the_command_line_and_the_report_do_without_holoviews():
    code = "import sys, bfviz.cli.output, bfviz.export.report; print({'holoviews', 'matplotlib'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
