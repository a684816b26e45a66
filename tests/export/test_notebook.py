"""What a notebook is given to display."""

import html

import pytest

import bfviz
from tests.toy import NAMES, chain


@pytest.fixture(scope="module")
def shown():
    data = bfviz.load(chain())
    result = bfviz.fit(data, updates=20_000)
    explained = {"edge": result.explain(*NAMES[:2]), "variable": result.explain(NAMES[1])}
    return {"result": result, "loaded": data, "prepared": result.data, "diagnostics": result.diagnostics} | explained


@pytest.mark.parametrize("name", ["result", "loaded", "prepared", "diagnostics", "edge", "variable"])
def test_it_displays_with_no_script_and_no_outside_file_and_keeps_names_as_text(shown, name):
    page = shown[name]._repr_html_()
    assert "<table" in page and "<script" not in page and "http" not in page and NAMES[0] not in page
    assert (shown["diagnostics"].verdict if name == "diagnostics" else NAMES[0]) in html.unescape(page)
