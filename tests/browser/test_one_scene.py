"""The screen, the figure and the report draw the same picture."""

import numpy as np
import pytest
from playwright.sync_api import expect

import bfviz
from bfviz.plots import folding
from tests.browser.driving import Tab
from tests.plots.painted import assert_figure_shows, traits

COLUMNS = {
    "dots": ("name", "x", "y", "colour"),
    "lines": ("source", "target", "xs", "ys", "colour", "alpha"),
    "heads": ("x", "y"),
}
_SHOWN = "[...(Bokeh.documents[0]?.all_models ?? [])].find(model => model.name == 'dots')?.get_length()"
# The server answers a drag with new routes, which are painted at the next frame.
_SAY_WHEN_SENT = """() => {
    const sent = [...Bokeh.documents[0].all_models].find(model => model.name == "scene's nodes")
    const say = () => requestAnimationFrame(() => console.log("rerouted"))
    sent.properties.data.change.connect(() => setTimeout(say, 200))
}"""


def picture(tab):
    return {
        part: list(zip(*(tab.drawn(part, column) for column in columns), strict=True))
        for part, columns in COLUMNS.items()
    }


def download(tab, label, path):
    with tab.page.expect_download() as started:
        tab.click(label)
    started.value.save_as(path)
    return path


@pytest.mark.slow
def test_the_screen_the_figure_and_the_report_agree(tab, context, tmp_path):
    frame = traits(n=1500)
    frame["sum"] = frame["a0"] + frame["b0"] + frame["c0"] + np.random.default_rng(1).normal(size=len(frame))
    bfviz.fit(frame, model="dag", data_type="gaussian", updates=300_000).save(tmp_path / "run.bfviz")
    tab.upload(tmp_path / "run.bfviz")
    tab.wait_for_edges()
    everything = len(tab.drawn("lines", "source"))

    tab.click("Options")
    tab.choose("Colour nodes by", "Community")
    tab.sees("Community 2")
    threshold, least_effect = tab.page.locator(".noUi-handle").all()
    threshold.press("PageUp")
    least_effect.press("PageUp")
    tab.sees("hidden")
    before, mouse, (x, y) = tab.places(), tab.page.mouse, tab.spot("a1")
    mouse.move(x, y)
    mouse.down()
    mouse.move(x + 45, y + 25, steps=5)
    with tab.page.expect_event("console", lambda message: message.text == "rerouted"):
        tab.page.evaluate(_SAY_WHEN_SENT)
        mouse.up()
    screen = picture(tab)
    assert tab.places()["a1"] != before["a1"] and 0 < len(screen["lines"]) < everything
    assert screen["heads"] and any(len(xs) > 2 for _, _, xs, *_ in screen["lines"])

    tab.go("Export")
    assert_figure_shows(
        download(tab, "SVG", tmp_path / "network.svg").read_bytes(),
        dots=[dot[1:] for dot in screen["dots"]],
        lines=[(np.column_stack([xs, ys]), colour, alpha) for _, _, xs, ys, colour, alpha in screen["lines"]],
        arrows=screen["heads"],
    )
    address = download(tab, "Download report", tmp_path / "report.html").as_uri()
    with context.new_page() as page:
        report = Tab(page, address)
        page.goto(address)
        report.wait_for_edges()
        assert picture(report) == screen and report.faults == []
        expect(page.locator("#count")).to_contain_text("hidden as weak")


def test_a_folded_report_opens_a_community_with_no_server(context, tmp_path, monkeypatch):
    monkeypatch.setattr(folding, "MOST_UNFOLDED", 20)
    result = bfviz.fit(traits(groups=3, size=9), model="pairwise", updates=50_000)
    result.report(path := tmp_path / "report.html")
    members = set(result.communities.index[result.communities == 1])
    with context.new_page() as page:
        report = Tab(page, path.as_uri())
        page.goto(path.as_uri())
        page.locator("#plot").scroll_into_view_if_needed()
        page.wait_for_function(f"{_SHOWN} > 0")
        assert sorted(report.places()) == ["Community 1", "Community 2", "Community 3"]
        page.mouse.click(*report.spot("Community 1"))
        page.wait_for_function(f"{_SHOWN} == {len(members)}")
        assert set(report.places()) == members
        page.locator("#plot").click(position={"x": 8, "y": 8})
        page.wait_for_function(f"{_SHOWN} == 3")
        assert report.faults == []
