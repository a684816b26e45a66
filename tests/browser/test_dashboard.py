"""The dashboard as a user meets it."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from bfviz.examples import EXAMPLES

ODD = ["<img src=x>", "$$a$$", "=1+1", "a & b"]
_HIDE = """hidden => {
    Object.defineProperty(document, "hidden", {value: hidden, configurable: true})
    document.dispatchEvent(new Event("visibilitychange"))
}"""
_CURVES = """() => [...Bokeh.documents[0].all_models]
    .filter(model => model.data?.line_dash?.length).map(source => JSON.stringify(source.data.ys.map(y => [...y])))"""


def chain(path, names):
    values = np.random.default_rng(1).normal(size=(300, len(names))).cumsum(axis=1)
    pd.DataFrame(values, columns=names).to_csv(path, index=False)
    return path


def eventually(tab, condition):
    for _ in range(300):
        if condition():
            return
        tab.page.wait_for_timeout(100)
    raise AssertionError("The page never changed as expected.")


def rows(tab):
    return tab.page.locator("tbody tr").locator("visible=true")


@pytest.fixture
def real_data(request):
    """A real personality survey where it is at hand, and otherwise the blood cells that come with bfviz."""
    try:
        return request.getfixturevalue("shared") / "data/tables/bfi.csv"
    except pytest.skip.Exception:
        return EXAMPLES["pbmc"].path


def test_upload_start_tune_pause_and_reload(tab, real_data):
    tab.sees("The network will form here")
    tab.upload(real_data)
    tab.sees(real_data.name)
    tab.start()
    tab.wait_for_edges()
    eventually(tab, lambda: len(tab.page.evaluate(_CURVES)) == 4)

    def views():
        return [tab.drawn("lines", "probability"), rows(tab).all_inner_texts(), *tab.page.evaluate(_CURVES)]

    tab.sees("The data chose")
    before = views()
    tab.page.locator(".scale input").press("End")
    expect(tab.page.get_by_label("Scale c")).to_have_value("200")
    eventually(tab, lambda: all(old != new for old, new in zip(before, views(), strict=True)))

    tab.pause()
    scale, table, places = tab.page.get_by_label("Scale c").input_value(), rows(tab).all_inner_texts(), tab.places()
    tab.page.reload()
    expect(tab.status).to_contain_text("Paused")
    tab.wait_for_edges()
    expect(tab.page.get_by_label("Scale c")).to_have_value(scale)
    assert (rows(tab).all_inner_texts(), tab.places()) == (table, places)

    tab.click("Automatic scale")
    tab.sees("Out of date")
    tab.click("Start")
    tab.sees("The data chose")
    tab.go("Diagnostics")
    tab.sees("largest split R-hat")
    eventually(tab, lambda: len(tab.drawn("chains", "x")) > 5)


def test_exploring_a_network_whose_names_look_like_markup(tab, tmp_path):
    names = [*ODD, "last"]
    tab.upload(chain(tmp_path / "<b>odd.csv", names))
    tab.sees("<b>odd.csv")
    tab.sees("300 samples, 5 variables")
    tab.start()
    tab.sees("4 edges")
    tab.pause()
    eventually(tab, lambda: sorted(tab.drawn("labels", "name")) == sorted(names))
    mouse = tab.page.mouse

    mouse.move(*tab.spot(ODD[0], ODD[1]))
    expect(tab.page.locator(".bk-tooltip-content b", has_text=f"{ODD[0]} – {ODD[1]}")).to_be_visible()

    rows(tab).filter(has_text=ODD[0]).filter(has_text=ODD[1]).first.click()
    eventually(tab, lambda: sum(ring > 1 for ring in tab.drawn("dots", "ring")) == 2)
    mouse.click(*tab.spot(ODD[3], "last"))
    expect(tab.page.locator("tr[aria-selected=true]").first).to_contain_text("last")
    tab.click("Show all")
    expect(tab.page.locator("tr[aria-selected=true]")).to_have_count(0)

    x, y = tab.spot("last")
    before = tab.places()
    mouse.move(x, y)
    mouse.down()
    mouse.move(x - 30, y + 60, steps=6)
    mouse.up()
    eventually(tab, lambda: [name for name in names if tab.places()[name] != before[name]] == ["last"])
    dragged = tab.places()

    tab.page.get_by_placeholder("Find a variable").fill("1+")
    tab.page.get_by_role("option", name=ODD[2]).click()
    eventually(tab, lambda: sorted(tab.drawn("dots", "name")) == sorted(ODD[1:]))
    tab.click("Show all")
    eventually(tab, lambda: tab.places() == dragged)

    tab.click("Options")
    (tmp_path / "groups.csv").write_text(f"variable,group\n{ODD[0]},<i>one\nlast,two\n")
    tab.upload(tmp_path / "groups.csv", button="Annotation")
    tab.sees("<i>one")
    eventually(tab, lambda: len(set(tab.drawn("dots", "colour"))) == 3)

    tab.page.get_by_placeholder("Search cliques").fill("LAST")
    eventually(tab, lambda: all("last" in row for row in rows(tab).all_inner_texts()))
    for _ in range(2):  # The same file can be had twice.
        with tab.page.expect_download() as download:
            tab.click("CSV")
        assert ODD[1] in download.value.path().read_text()

    tab.click("Present")
    expect(tab.button("Start")).to_be_hidden()
    tab.click("Light or dark")
    eventually(tab, lambda: tab.page.locator(".mui-dark").count() > 0)
    tab.click("Leave")
    tab.go("Data")
    for name in ODD:
        expect(tab.page.get_by_role("cell", name=name, exact=True)).to_be_visible()
    assert tab.page.locator("img[src=x], mjx-container").count() == 0


def test_files_that_are_bad_or_ambiguous(tab, tmp_path):
    tab.start()
    (tmp_path / "broken.csv").write_bytes(b"\0\1\2" * 100)
    tab.upload(tmp_path / "broken.csv")
    expect(tab.page.get_by_role("alert")).to_contain_text("broken.csv is a binary file")
    expect(tab.status).to_contain_text("Running")

    values = np.random.default_rng(1).normal(size=(40, 30))
    square = pd.DataFrame(values, [f"r{i}" for i in range(40)], [f"<u>c{i}" for i in range(30)])
    square.to_csv(tmp_path / "square.csv")
    tab.upload(tmp_path / "square.csv")
    tab.sees("Where are the samples in square.csv?")
    tab.sees("<u>c0")
    tab.click("Each column is a sample")
    tab.sees("30 samples, 40")
    expect(tab.status).to_contain_text("Ready")


def test_tabs_keep_to_themselves_even_with_a_copied_address(new_tab):
    first = new_tab()
    first.start()
    address = first.page.url
    second = new_tab(address)
    second.click("Reset")  # At once: the page must not take it while it still shows the first tab's run.
    second.click("iMoM")
    second.sees("iMoM expects")
    expect(second.status).to_contain_text("Ready")
    assert second.page.url != address
    expect(first.status).to_contain_text("Running")
    first.sees("Expects half")


def test_fast_clicking_ends_as_last_asked_and_a_hidden_tab_is_sent_nothing(tab):
    names = ["Start", "MoM", "Pause", "iMoM", "Start", "Reset", "Local", "Start", "Pause", "Reset"] * 3
    buttons = [tab.button(name).element_handle() for name in [*names, "iMoM"]]
    tab.page.evaluate(
        "async all => { for (const each of all) { each.click(); await new Promise(go => setTimeout(go, 15)) } }",
        buttons,
    )
    tab.sees("iMoM expects")
    expect(tab.status).to_contain_text("Ready")
    tab.start()
    tab.go("Export")
    tab.sees("inverse-moment (iMoM)")
    expect(tab.button("iMoM")).to_have_attribute("aria-pressed", "true")
    expect(tab.page.get_by_role("alert")).to_have_count(0)

    tab.page.evaluate(_HIDE, True)
    tab.page.wait_for_timeout(500)  # Panel gathers changes for a moment before it sends them on.
    tab.click("Local")
    tab.page.wait_for_timeout(1000)
    tab.sees("iMoM expects")
    tab.page.evaluate(_HIDE, False)
    tab.sees("Expects half")
