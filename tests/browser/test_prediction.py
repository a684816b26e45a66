"""The SNP study and Predict pages."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from bfviz.examples import EXAMPLES
from tests.browser.driving import PATIENCE_MS

pytestmark = pytest.mark.browser
ODD = "<img src=x>$$a$$"


def waits_for(tab, text):
    expect(tab.page.get_by_text(text).first).to_be_visible(timeout=PATIENCE_MS)


def downloaded(tab, button):
    with tab.page.expect_download() as download:
        tab.click(button)
    return download.value.path()


def test_a_study_is_analysed_explained_and_scored(tab, tmp_path):
    tab.go("SNP study")
    tab.sees("640 cases and 560 controls")
    tab.type("Folds", "3")
    tab.click("Analyse")
    waits_for(tab, "In 3-fold cross-validation")
    tab.sees("inflation factor")
    tab.page.get_by_role("cell", name="◆").first.click()
    expect(tab.button("Whole genome")).to_be_visible()
    with zipfile.ZipFile(downloaded(tab, "Tables and report")) as archive:
        assert pd.read_csv(archive.open("selected.csv")).significant.sum() == 6
        assert len(pd.read_csv(archive.open("scan.csv"))) == 3000
        assert b".path, folds=3)" in archive.read("report.html")

    tab.click("Show the network")
    tab.wait_for_edges()
    tab.go("Predict")
    waits_for(tab, "would flatter")
    bed = EXAMPLES["snps"].path
    tab.upload(bed, bed.with_suffix(".bim"), bed.with_suffix(".fam"), button="Score new samples")
    waits_for(tab, "Tested on the 1,200 samples of snps.bed")
    scores = pd.read_csv(downloaded(tab, "Predictions"))
    assert {"Sample", "Predicted", "P(control)", "P(case)"} < set(scores.columns) and len(scores) == 1200

    noise = pd.DataFrame({ODD: np.random.default_rng(0).integers(3, size=200)}, [f"person{i}" for i in range(200)])
    noise.assign(rs2=noise[ODD][::-1].to_numpy()).to_csv(tmp_path / "noise.csv", index_label="id")
    pd.DataFrame({"id": noise.index, "ill": np.arange(200) % 2}).to_csv(tmp_path / "people.csv", index=False)
    tab.go("SNP study")
    tab.upload(tmp_path / "noise.csv", button="Genotypes")
    tab.sees("does not say who is a case")
    expect(tab.button("Analyse")).to_be_disabled()
    tab.upload(tmp_path / "people.csv", button="Phenotypes")
    tab.sees("ill: 100 cases (1) and 100 controls (0)")
    tab.click("Analyse")
    waits_for(tab, "the SNPs add nothing")


def test_any_variable_is_cross_validated(tab):
    tab.start()
    tab.pause()
    tab.go("Predict")
    waits_for(tab, "5-fold cross-validation")
    tab.page.get_by_label("Variable to predict").first.fill("toba")
    tab.page.get_by_role("option", name="tobacco").click()
    expect(tab.page.get_by_role("cell", name="income", exact=True).locator("visible=true").first).to_be_visible()
    tab.sees("majority baseline")
    plots = "[...Bokeh.documents[0].all_models].filter(m => ['roc', 'calibration'].includes(m.name)).length == 2"
    tab.page.wait_for_function(plots)
