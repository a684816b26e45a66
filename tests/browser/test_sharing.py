"""Tuning, explaining and exporting in the browser, on a table with awkward names."""

import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import bfviz
from tests.browser.driving import PATIENCE_MS, Tab
from tests.toy import NAMES, chain

A, B, C, D, E = NAMES


@pytest.fixture
def running(tab, tmp_path):
    """A paused run on a chain, and a weak link between D and E that depends on the scale."""
    frame = chain()
    frame[E] = frame[D] ^ (np.arange(len(frame)) % 100 < 43)
    frame.to_csv(tmp_path / "toy.csv", index=False)
    tab.upload(tmp_path / "toy.csv")
    tab.sees("400 samples, 5")
    tab.click("Decomposable graph")
    tab.click("Automatic scale")
    tab.start()
    tab.wait_for_edges()
    tab.pause()
    return tab


def cell(tab, text):
    return tab.page.get_by_role("cell", name=text, exact=True).locator("visible=true").first


def test_explaining_and_exporting(running, tmp_path):
    tab = running
    tab.page.mouse.click(*tab.spot(B, C))
    tab.sees("The association is negative")
    expect(tab.page.locator("table.counts")).to_contain_text(B)
    tab.page.mouse.click(*tab.spot(A))
    tab.sees(f"It is also correlated with {C}, but not once {B} is known")
    tab.click("Close")

    tab.go("Export")
    for label in ("Download report", "SVG", "PNG", "Edges CSV", "GraphML", "Save run"):
        with tab.page.expect_download() as download:
            tab.click(label)
        download.value.save_as(tmp_path / download.value.suggested_filename)
    tab.sees("The saved run contains the data")
    saved = bfviz.open_run(tmp_path / "run.bfviz")
    assert f"'{C}" in set(pd.read_csv(tmp_path / "edges.csv")[["source", "target"]].stack())
    assert nx.read_graphml(tmp_path / "network.graphml").nodes[A]["x"] == pytest.approx(100 * saved.positions[A][0])
    assert (tmp_path / "network.png").read_bytes().startswith(b"\x89PNG") and B in (
        tmp_path / "network.svg"
    ).read_text()
    assert "toy.csv" in (tmp_path / "report.html").read_text(encoding="utf-8")
    tab.page.context.grant_permissions(["clipboard-read"])
    for label, text in (("Copy as Python", saved.as_python()), ("Copy as command", saved.as_command())):
        tab.click(label)
        tab.page.wait_for_timeout(200)
        assert tab.page.evaluate("navigator.clipboard.readText()") == text

    tab.go("Compare runs")
    tab.click("Keep the current run")
    bfviz.fit(chain(), forbidden=[(A, B)], updates=200_000).save(tmp_path / "other.bfviz")
    tab.upload(tmp_path / "other.bfviz", button="Add a saved run")
    row = tab.page.get_by_role("row").filter(has=tab.page.get_by_role("cell", name=f"{B} – {A}", exact=True))
    expect(row.locator("visible=true")).to_contain_text("lost")


def test_tuning_comparing_and_sweeping(running):
    tab = running
    tab.go("Tune")
    tab.choose("Statement", "The most likely effect")
    tab.sees("Choose MoM or iMoM")
    tab.click("MoM")
    tab.type("Effect size", "0.5")
    tab.sees("0.125")
    tab.click("Use this scale")
    expect(tab.page.get_by_label("Scale τ₁")).to_have_value("0.125")
    tab.sees("MoM 0.125")

    tab.go("Compare priors")
    tab.click("Run all three priors")
    tab.page.get_by_text("the priors differ").wait_for(timeout=PATIENCE_MS)
    tab.sees("MoM · scale 0.125")
    tab.click("All edges")
    cell(tab, f"{B} – {A}").click()
    expect(tab.page.get_by_role("row", selected=True).locator("visible=true")).to_contain_text(A)

    tab.go("Sweep")
    tab.click("Run the sweep")
    tab.page.get_by_text("A robust edge").wait_for(timeout=PATIENCE_MS)
    expect(cell(tab, "prior-sensitive")).to_be_visible()
    handle = tab.page.locator(".noUi-handle[aria-valuemax='11.0']")
    for key, edges in (("Home", "3 edges"), ("End", "2 edges")):
        handle.press(key)
        tab.sees(re.compile(f"MoM prior, scale .* · {edges}"))
    tab.button("Use this scale").locator("visible=true").click()
    expect(tab.page.get_by_label("Scale τ₁")).to_have_value("1.39")


def test_the_report_works_from_disk(context, tmp_path):
    rng = np.random.default_rng(0)
    walk = pd.DataFrame(rng.normal(size=(150, 500)), columns=[*NAMES, *(f"gene{i}" for i in range(495))])
    for i in range(1, 500):
        walk.iloc[:, i] += (1.0 if i < 5 else 0.4) * walk.iloc[:, i - 1]
    result = bfviz.fit(walk, data_type="gaussian", updates=2_000_000)
    result.report(path := tmp_path / "report.html")
    assert path.stat().st_size < 5e6

    with context.new_page() as page:
        tab = Tab(page, path.as_uri())
        page.goto(path.as_uri())
        handle = page.locator("#slider .noUi-handle")
        for key, threshold in (("Home", 0.05), ("End", 1.0)):
            handle.press(key)
            count = len(result.found(threshold - 1e-9))
            expect(page.locator("#count")).to_contain_text(f"{count:,} edges of probability {threshold:.2f}")
            lines = "[...Bokeh.documents[0].all_models].find(model => model.name == 'lines').get_length()"
            page.wait_for_function(f"() => {lines} == {count}")
        assert set(tab.drawn("dots", "name")) >= set(NAMES)
        page.locator("#edges input").fill("script")
        expect(page.locator("#edges tbody tr:visible").first).to_contain_text(E)
        assert page.locator("img").count() == 0 and tab.faults == []
