"""The SNP study page: its fields, and whether its findings still stand."""

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.browser.driving import PATIENCE_MS


def test_refused_fields_block_the_analysis_and_findings_go_out_of_date(tab, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.binomial(2, 0.3, (300, 8))).add_prefix("rs").assign(age=rng.normal(50, 9, 300).round(1))
    table.assign(height=rng.normal(160 + 6 * table.rs0, 4).round(1)).to_csv(tmp_path / "heights.csv", index=False)
    tab.go("SNP study")
    tab.upload(tmp_path / "heights.csv", button="Genotypes")
    tab.sees("Several columns could be the trait: age, height")
    page = tab.page.locator(".page-snp-study")

    def enter(label, text):
        page.get_by_label(label).fill(text)
        page.get_by_label(label).blur()

    enter("Trait", "height")
    tab.sees("height: a number for 300 people")
    for label, wrong, error, right in [
        ("Call rate", "98", "cannot be 98", "0.9"),
        ("Adjust for", "ag", "'age'", "age"),
    ]:
        enter(label, wrong)
        tab.sees(error)
        tab.click("Analyse")
        tab.sees(f"Correct “{label}” first")
        expect(page.get_by_label(label)).to_have_value(wrong)
        enter(label, right)
        expect(tab.page.get_by_text(error)).to_have_count(0)

    tab.button("Analyse").dblclick()
    expect(page.get_by_text("The SNPs predict height beyond age.")).to_be_visible(timeout=PATIENCE_MS)
    expect(page.get_by_text("Out of date")).to_have_count(0)
    tab.click("Example")
    tab.sees("Changed since: the data")
    tab.sees("Made from heights.csv")
