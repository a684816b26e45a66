"""What the user enters is in force, or is refused in plain sight."""

import gzip
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import rdata
from playwright.sync_api import expect

from bfviz.data import load, main_file
from bfviz.examples import EXAMPLES
from tests.io.test_10x import write_folder
from tests.session.helpers import chain

GENES = "".join(f"g{i}\t{{}}" + "\t".join(map(str, row)) + "\n" for i, row in enumerate(chain(rows=30).T.to_numpy()))
SAMPLES = "\t".join(f"s{i}" for i in range(30))
CALLS = np.random.default_rng(1).integers(0, 3, size=(4, 30))


def one_of_each_format(folder):
    """The files of each upload."""
    frame = chain(rows=30)
    frame.to_csv(folder / "a.csv", index=False)
    frame.to_csv(folder / "b.tsv.gz", sep="\t", index=False)
    frame.to_csv(folder / "c.csv.zip", sep=";", decimal=",", index=False)
    frame.to_parquet(folder / "d.parquet")
    frame.to_excel(folder / "e.xlsx", index=False)
    (folder / "f.gct").write_text(f"#1.2\n4\t30\nName\tDescription\t{SAMPLES}\n" + GENES.replace("{}", "na\t"))
    (folder / "f.cls").write_text("30 2 1\n# sick well\n" + "0 1 " * 15)
    matrix = f"!series_matrix_table_begin\nID_REF\t{SAMPLES}\n{GENES.replace('{}', '')}!series_matrix_table_end\n"
    (folder / "g_series_matrix.txt").write_text(f'!Series_title\t"A"\n!Sample_geo_accession\t{SAMPLES}\n{matrix}')
    head = '##fileformat=VCFv4.2\n##contig=<ID=1>\n##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">\n'
    head += f"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t{SAMPLES.replace('s', 'v')}\n"
    records = "".join(
        f"1\t{i + 1}\trs{i}\tA\tG\t.\t.\t.\tGT\t" + "\t".join(("0/0", "0/1", "1/1")[call] for call in calls) + "\n"
        for i, calls in enumerate(CALLS)
    )
    (folder / "h.vcf.gz").write_bytes(gzip.compress((head + records).encode()))
    people = (" ".join(("A A", "A G", "G G")[call] for call in calls) for calls in CALLS.T)
    (folder / "i.ped").write_text("".join(f"f{i} p{i} 0 0 1 {1 + i % 2} {row}\n" for i, row in enumerate(people)))
    (folder / "i.map").write_text("".join(f"1 rs{i} 0 {i + 1}\n" for i in range(4)))
    frame.to_excel(folder / "j.ods", index=False)
    frame.to_stata(folder / "k.dta", write_index=False)
    pyreadstat.write_sav(frame, folder / "l.sav")
    rdata.write_rds(folder / "m.rds", frame)
    attributes = "".join(f"@attribute {name} numeric\n" for name in frame)
    (folder / "n.arff").write_text(f"@relation n\n{attributes}@data\n{frame.to_csv(index=False, header=False)}")
    write_folder(folder, "o_")
    yield [Path(__file__).parents[1] / "io/h5ad/csr_gzip.h5ad"]
    yield from (sorted(folder.glob(f"{letter}[._]*")) for letter in "abcdefghijklmno")
    yield [EXAMPLES["snps"].path.with_suffix(ending) for ending in (".bed", ".bim", ".fam")]


def test_a_file_of_each_format_can_be_uploaded(tab, tmp_path):
    for files in one_of_each_format(tmp_path):
        tab.upload(*files)
        names = "|".join(re.escape(file.name) for file in files)
        expect(tab.page.get_by_role("combobox", name="Data set")).to_have_text(re.compile(names))
        tab.sees(re.compile(f"^{len(load(main_file(files)[0]).frame):,} samples"))
        expect(tab.page.get_by_role("alert")).to_have_count(0)


def test_a_refused_entry_keeps_its_text_shows_its_error_and_blocks_start(tab):
    tab.click("More options")
    forbidden = tab.page.get_by_label("Forbidden edges")
    forbidden.fill("no such, variable")
    tab.click("Start")
    expect(tab.page.get_by_role("alert")).to_contain_text("Correct “Forbidden edges” first")
    tab.page.reload()
    expect(forbidden).to_have_value("no such, variable")
    expect(forbidden).to_have_attribute("aria-invalid", "true")
    tab.type("Forbidden edges", "")
    expect(tab.page.get_by_role("alert")).to_have_count(0)

    tab.go("Data")  # These are refused later, when the data are prepared.
    tab.page.get_by_label("Keep rows where").fill("no such = 1")
    tab.click("Start")
    expect(tab.page.get_by_label("Keep rows where")).to_have_attribute("aria-invalid", "true")
    expect(tab.page.get_by_label("Keep rows where")).to_have_value("no such = 1")
    expect(tab.status).to_contain_text("Ready")


def test_a_finding_is_undone_with_one_click_and_the_data_page_sets_the_rest(tab, tmp_path):
    rng = np.random.default_rng(1)
    items = pd.DataFrame(rng.integers(1, 6, (300, 5)), columns=[f"item{i}" for i in range(5)])
    others = {"age": rng.normal(50, 9, 300), "site": ["north", "south", "east"] * 100}
    items.assign(total=items.sum(axis=1), **others).to_csv(tmp_path / "survey.csv", index=False)
    tab.upload(tmp_path / "survey.csv")
    tab.sees("300 samples, 7")
    tab.sees("set “Treat as” to total: Keep")
    tab.click("Keep it")
    tab.sees("300 samples, 8")
    expect(tab.button("Keep it")).to_have_count(0)

    tab.go("Data")
    tab.page.get_by_role("cell", name="age", exact=True).click()
    tab.choose("Treat as", "Continuous")
    expect(tab.page.get_by_role("row", selected=True)).to_contain_text("continuous")
    tab.choose("Adjust for", "age")
    tab.sees("300 samples, 7 variables. Adjusted for age.")
    tab.page.get_by_role("cell", name="site", exact=True).click()
    tab.type("Order of levels", "south, east, north")
    expect(tab.page.get_by_role("row", selected=True)).to_contain_text("south, east, north")
    tab.type("Keep rows where", "site = north, south")
    tab.sees("200 samples")
    tab.type("Variables to use", "item1\nitem2\titem4")
    tab.sees("200 samples, 3 variables")
