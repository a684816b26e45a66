import bz2
import gzip
import json
import lzma
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bfviz import InputError, Settings, load
from bfviz.data import OrientationError, main_file, prepare, shareable, vcf
from tests.data_files import COUNTS, GENES, SURVEY, vcf_text, write_all


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return write_all(tmp_path_factory.mktemp("study"))


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def noted(data, words):
    return any(words in note for note in data.notes)


@pytest.mark.parametrize(
    "name", ["genes.tsv", "genes.tsv.gz", "genes.xlsx", "genes.parquet", "genes.gct", "geo.txt", "genes.h5ad"]
)
def test_expression_formats_agree(study, name):
    data = load(study / name)
    pd.testing.assert_frame_equal(
        data.frame[GENES.index], GENES.T, check_names=False, check_index_type=False, check_column_type=False
    )
    assert data.expression
    if name in ("genes.gct", "geo.txt", "genes.h5ad"):
        assert data.annotations == ["class"]
        assert list(data.frame["class"]) == ["ALL"] * 3 + ["AML"] * 3


@pytest.mark.parametrize("name", ["snps.bed", "snps.fam", "snps.ped", "snps.raw", "snps.vcf"])
def test_genotype_formats_agree(study, name):
    frame = load(study / name).frame
    np.testing.assert_array_equal(frame[["rs0", "rs1", "rs2"]].fillna(-1), COUNTS.T)
    assert list(frame.index) == [f"S{i}" for i in range(6)]
    if name != "snps.vcf":
        assert list(frame["phenotype"]) == ["control"] * 3 + ["case"] * 3


FORMS = {
    "tabs": SURVEY.replace(",", "\t"),
    "pipes": SURVEY.replace(",", "|"),
    "semicolons and decimal commas": SURVEY.replace(",", ";").replace(".", ","),
    "spaces and quotes": SURVEY.replace("New York", '"New York"').replace(",", "  "),
    "padded": SURVEY.replace(",", " , "),
    "windows": SURVEY.replace("\n", "\r\n").encode("cp1252"),
    "old mac": SURVEY.replace("\n", "\r"),
    "utf-16": SURVEY.encode("utf-16"),
    "byte order mark": SURVEY.encode("utf-8-sig"),
    "decomposed accent": SURVEY.replace("ü", "u\u0308"),
    "titles": "Table S1, our survey\n\n# exported today\n" + SURVEY,
    "padded title": "Table S1,,,\n,,,\n" + SURVEY + ",,,\n",
    "declared separator": "sep=;\n" + SURVEY.replace(",", ";"),
    "footer": SURVEY + "Total,,322.5,\nSource: our survey\n",
    "empty row": SURVEY.replace("smoker\n", "smoker\n,,,\n"),
    "title with commas": "Our survey, first wave, 2020\n" + SURVEY,
    "trailing separators": SURVEY.replace("\n", ",\n"),
    "header again": SURVEY.replace("P6,", "id,region,bmi,smoker\nP6,"),
    "line break in a cell": SURVEY.replace("New York", '"New\nYork"'),
    "no last line break": SURVEY.rstrip(),
    "short header": SURVEY.removeprefix("id,"),
    "gzip under a plain name": gzip.compress(SURVEY.encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_reads_alike_however_it_was_saved(saved, form):
    frame = load(saved(FORMS[form])).frame
    assert list(frame.columns) == ["region", "bmi", "smoker"]
    assert list(frame["region"]) == ["Zürich", "New York", "None"] * 4
    assert list(frame["bmi"]) == [20 + i * 1.25 for i in range(12)]


def test_a_line_of_units_is_not_a_sample(saved):
    data = load(saved("height,weight\ncm,kg\n" + "".join(f"{170 + i},{60 + i}\n" for i in range(9))))
    assert data.frame.shape == (9, 2) and noted(data, "units")


def test_a_table_with_no_header_loses_no_row(saved):
    data = load(saved("0,1,1\n1,0,1\n1,1,0\n"))
    assert list(data.frame.columns) == ["V1", "V2", "V3"] and len(data.frame) == 3
    assert list(load(saved("0,1,2\n1,0,1\n1,1,0\n")).frame.columns) == ["0", "1", "2"]


@pytest.mark.parametrize(
    "text, names, rows",
    [
        ("a,b\na,b\nb,a\na,a\n", ["a", "b"], 3),
        ("smoker,male\nsmoker,male\nnon,male\nsmoker,female\n", ["smoker", "male"], 3),
        ("y,y,n\ny,y,n\nn,y,y\ny,n,n\n", ["V1", "V2", "V3"], 4),
        ("7,3,12\n0.5,1.5,2.5\n1.5,0.2,0.1\n", ["7", "3", "12"], 2),
        ("P1,4,0.5\nP2,3,0.1\nP3,4,0.7\n", ["V1", "V2", "V3"], 3),
    ],
)
def test_telling_a_header_from_a_sample(saved, text, names, rows):
    frame = load(saved(text)).frame
    assert (list(frame.columns), len(frame)) == (names, rows)


def test_thousands_beside_decimal_commas(saved):
    assert load(saved("a;b\n1.250;0,5\n980;1.000,5\n")).frame.to_numpy().tolist() == [[1250, 0.5], [980, 1000.5]]


def test_numbers_as_people_type_them(saved):
    typed = ['"1,200.50"', "$3", "40%", "−2", "(5)", "１２", "1e3", "?", "#DIV/0!"]
    frame = load(saved("b,a\n" + "".join(f"1,{cell}\n" for cell in typed))).frame
    np.testing.assert_array_equal(frame["a"], [1200.5, 3, 40, -2, -5, 12, 1000, np.nan, np.nan])


def test_na_is_missing_unless_turned_off(saved):
    path = saved("region,x\nNA,1\nEU,NA\nNone,\nNA,-99\nEU,2\n")
    data = load(path)
    assert data.frame.isna().sum().tolist() == [2, 2] and noted(data, "missing_values")
    frame = load(path, missing_values=[-99]).frame
    assert list(frame["region"]) == ["NA", "EU", "None", "NA", "EU"] and frame["x"].isna().sum() == 3


def test_names_are_made_unique_and_dates_pointed_out(saved):
    data = load(saved("a,a,,a.2,SEPT2,2-Sep\n1,2,3,4,5,6\n2,3,4,5,6,7\n"))
    assert list(data.frame.columns) == ["a", "a.3", "unnamed_3", "a.2", "SEPT2", "2-Sep"]
    assert noted(data, "repeated") and noted(data, "blank") and noted(data, "look like dates: 2-Sep.")


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"", "empty"),
        (b"\n \n", "empty"),
        (bytes(range(256)) * 9, "binary"),
        ("a,b,c\n", "no rows"),
        ("a,b,c\n1,2,3\n", "1 row"),
        ("a\n1\n2\n3\n", "1 column"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8", "truncated"),
        ('a,b,c\n1,2,3\n4,5,"six', "truncated"),
        ("a,b,c\n1,2,3\n4,5,6,7\n1,2,3\n", "Line 3 has 4 fields"),
        (gzip.compress(SURVEY.encode())[:-20], "truncated"),
    ],
)
def test_a_bad_file_gets_its_cause(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        load(saved(content))


@pytest.mark.parametrize(
    "name", ["genes.xlsx", "genes.parquet", "genes.h5ad", "genes.gct", "geo.txt", "snps.vcf", "snps.bed", "snps.ped"]
)
@pytest.mark.parametrize("lost", [4, 38])
def test_every_format_refuses_a_truncated_file(study, saved, name, lost):
    for suffix in ("bim", "fam", "map"):
        saved((study / f"snps.{suffix}").read_bytes(), f"snps.{suffix}")
    lost += 30 * (name in ("genes.gct", "geo.txt"))  # a cut within the last number cannot be seen
    with pytest.raises(InputError, match="truncated|empty"):
        load(saved((study / name).read_bytes()[:-lost], name))


def test_a_missing_file_or_companion_is_named(study, saved, tmp_path):
    with pytest.raises(InputError, match="no file"):
        load(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="needs snps.fam"):
        load(saved((study / "snps.bed").read_bytes(), "snps.bed"))


def test_vcf_sites_of_every_kind(saved, monkeypatch):
    path = saved(vcf_text([("A", "G,T", ["0/2", "1/2", "0/0", "./1"]), ("A", "G", ["0", "1", ".", "0|1"])]), "a.vcf")
    data = load(path)
    np.testing.assert_array_equal(data.frame.T, [[1, 2, 0, np.nan], [0, 2, np.nan, 1]])
    assert noted(data, "multi-allelic")
    monkeypatch.setitem(sys.modules, "cyvcf2", None)
    with pytest.raises(InputError, match="Windows"):
        load(path)


@pytest.mark.parametrize("ending", ["\n\n", " \n", "\t\n", "\r\n", "\r", "\n \n"])
@pytest.mark.parametrize("start", ["", "\n", "\ufeff"])
def test_a_vcf_reads_alike_however_it_was_saved(study, saved, monkeypatch, start, ending):
    clean = load(study / "snps.vcf").frame
    monkeypatch.setattr(vcf, "_PIECE", 60)
    text = start + (study / "snps.vcf").read_text().replace("\n", ending)
    pd.testing.assert_frame_equal(load(saved(text, "a.vcf")).frame, clean)


def test_bcf_agrees_with_vcf(study, saved, tmp_path):
    cyvcf2 = pytest.importorskip("cyvcf2")
    declared = '##contig=<ID=1>\n##FORMAT=<ID=GT,Number=1,Type=String,Description="">\n#CHROM'
    source = cyvcf2.VCF(saved((study / "snps.vcf").read_text().replace("#CHROM", declared), "a.vcf"))
    writer = cyvcf2.Writer(str(tmp_path / "a.bcf"), source, "wb")
    for record in source:
        writer.write_record(record)
    writer.close()
    pd.testing.assert_frame_equal(load(tmp_path / "a.bcf").frame, load(study / "snps.vcf").frame)


@pytest.mark.parametrize("name", ["genes.tsv", "snps.vcf"])
@pytest.mark.parametrize(
    ("suffix", "pack"), [("bz2", bz2.compress), ("bz2", lambda data: bz2.compress(data, 1)), ("xz", lzma.compress)]
)
def test_compression_changes_nothing(study, saved, name, suffix, pack):
    packed = saved(pack((study / name).read_bytes()), f"{name}.{suffix}")
    pd.testing.assert_frame_equal(load(packed).frame, load(study / name).frame)


def test_gct_1_3_describes_its_genes_and_samples(saved):
    rows = [["id", "symbol", "chromosome", *GENES.columns], ["dose", "na", "na", *"111555"]]
    rows += [[probe, "TP53", 17, *values] for probe, values in GENES.iterrows()]
    data = load(saved("#1.3\n8\t6\t2\t1\n" + "".join("\t".join(map(str, row)) + "\n" for row in rows), "a.gct"))
    np.testing.assert_array_equal(data.frame[GENES.index], GENES.T)
    assert data.annotations == ["dose"] and list(data.frame["dose"]) == [1, 1, 1, 5, 5, 5]


def test_older_and_open_spreadsheets(study, tmp_path):
    book = pytest.importorskip("xlwt").Workbook()
    sheet = book.add_sheet("Genes")
    for cell, value in np.ndenumerate(np.vstack([["probe", *GENES.columns], GENES.reset_index().to_numpy()])):
        sheet.write(*cell, value)
    book.save(tmp_path / "genes.xls")
    pytest.importorskip("odf")
    GENES.to_excel(tmp_path / "genes.ods")
    for name in ("genes.xls", "genes.ods"):
        pd.testing.assert_frame_equal(load(tmp_path / name).frame, load(study / "genes.xlsx").frame)


def test_a_vcf_line_that_ends_early_is_refused(study, saved):
    whole = (study / "snps.vcf").read_text()
    for scrap in ("1", "1\t9", "1\t9\trs9\tA"):
        with pytest.raises(InputError, match="truncated"):
            load(saved(whole + scrap, "a.vcf"))


def test_missing_codes_in_a_table_of_genotypes(saved):
    frame = load(saved("rs1,rs2,score\n0,2,-9\n-9,1,-1\n1,-1,2\n")).frame
    assert frame.isna().sum().tolist() == [1, 1, 0]


def test_the_largest_sheet_is_read_unless_another_is_named(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"a": [1, 2], "b": [3, 4]}).to_excel(book, sheet_name="Key", index=False)
        GENES.to_excel(book, sheet_name="Values", startrow=2, startcol=1)
    assert load(tmp_path / "book.xlsx").frame.shape == (6, 8)
    assert load(tmp_path / "book.xlsx", sheet="Key").frame.shape == (2, 2)
    with pytest.raises(InputError, match="Key, Values"):
        load(tmp_path / "book.xlsx", sheet="Other")


def test_a_zip_of_one_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("folder/survey.csv", SURVEY)
    assert load(tmp_path / "a.zip").frame.shape == (12, 3)
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("other.csv", SURVEY)
        archive.filelist[-1].extract_version = 246
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path / "a.zip")


def series(stem, count):
    return [f"{stem}{i}" for i in range(count)]


SYMBOLS = ["ESR1", "GATA3", "TP53", "MYC", "FOXA1", "XBP1", "ERBB2", "KRT5"]


@pytest.mark.parametrize(
    "rows, columns, title, profile, samples",
    [
        (SYMBOLS, series("T", 40), None, False, "columns"),
        (series("T", 40), SYMBOLS, None, False, "rows"),
        (series("a", 30), series("b", 30), "Gene", False, "columns"),
        (series("a", 30), series("b", 30), "patient_id", False, "rows"),
        (series("LOC", 300), series("lib", 12), None, True, "columns"),
        (series("P", 300), series("t", 5), "id", True, "rows"),
        (series("P", 200), series("x", 6), None, False, "rows"),
        (series("a", 30), series("b", 30), None, False, None),
        (series("a", 30), series("b", 30), "id", False, None),
    ],
)
def test_orientation(saved, rows, columns, title, profile, samples):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(len(rows), len(columns))) + profile * rng.normal(8, 3, (len(rows), 1))
    path = saved(pd.DataFrame(values, rows, columns).rename_axis(title).to_csv())
    if samples is None:
        with pytest.raises(OrientationError, match="samples") as caught:
            load(path)
        assert caught.value.preview.shape == (6, 6)
    else:
        assert list(load(path).frame.index) == (rows if samples == "rows" else columns)
    assert list(load(path, samples="rows").frame.index) == rows
    assert list(load(path, samples="columns").frame.index) == columns


def test_gene_names_after_row_numbers(saved):
    assert list(load(saved(GENES.reset_index().to_csv())).frame.columns) == list(GENES.index)


def test_annotations_join_by_name(study, saved):
    path = saved("age,sample\n5,GSM1005\n1,gsm1001.CEL\n0,GSM1000\n9,GSM9\n")
    data = load(study / "genes.tsv", annotations=path)
    np.testing.assert_array_equal(data.frame["age"], [0, 1, np.nan, np.nan, np.nan, 5])
    assert data.annotations == ["age"] and json.loads(json.dumps(data.options)) == {"annotations": "table.csv"}
    assert noted(data, "GSM1002") and not any("GSM1002" in shareable(note) for note in data.notes)
    with pytest.raises(InputError, match="none of the samples"):
        load(study / "genes.tsv", annotations=study / "survey.csv")
    with pytest.raises(InputError, match="differing rows"):
        load(study / "genes.tsv", annotations=saved("sample,age\nGSM1000,1\nGSM1000,2\n"))


def test_a_plink_phenotype_file_replaces_the_fam_phenotype(study, saved):
    frame = load(study / "snps.bed", annotations=saved("F1 S1 2\nF0 S0 1\nF2 S2 -9\n")).frame
    assert list(frame["phenotype"].fillna("")) == ["control", "case", "", "", "", ""]


def test_a_fam_file_describes_the_samples_of_a_vcf(study):
    main, fam = main_file([study / "snps.fam", study / "snps.vcf"])
    pd.testing.assert_frame_equal(load(main, annotations=fam).frame, load(study / "snps.bed").frame, check_names=False)


def test_the_main_file_among_several(study, saved):
    assert main_file([study / name for name in ("snps.fam", "snps.bed", "snps.bim")]) == (study / "snps.bed", None)
    assert main_file([study / "genes.cls", study / "genes.gct"]) == (study / "genes.gct", None)
    small = saved("sample,age\nGSM1000,1\n")
    assert main_file([small, study / "genes.tsv"]) == (study / "genes.tsv", small)


def test_frequencies(saved):
    path = saved("a,b,count\nx,u,3\nx,v,0\ny,u,1\ny,v,2\n")
    assert load(path).frame.value_counts().to_dict() == {("x", "u"): 3, ("y", "v"): 2, ("y", "u"): 1}
    assert load(path, counts="none").frame.shape == (4, 3)
    assert len(load(saved("a,b,w\nx,u,3\nx,u,2\n"), counts="w").frame) == 5
    assert load(saved("a,b,count\nx,u,3\nx,u,0\ny,u,1\ny,v,2\n")).frame.shape == (4, 3)
    assert len(load(saved("a,b,count\n" + "".join(f"{i / 7},{i % 2},{i % 5}\n" for i in range(40)))).frame) == 40
    with pytest.raises(InputError, match="whole numbers"):
        load(saved("a,b,w\nx,u,0.5\nx,v,2\n"), counts="w")


SCRAPS = st.sampled_from([b"", b'"', b"\n", b"\t", b",", b" ", b"#", b"NA", b"1e999", b"\xff", b";", b"-9", b"9" * 30])


@pytest.mark.parametrize(
    "name", ["survey.csv", "genes.tsv", "genes.gct", "geo.txt", "snps.vcf", "snps.ped", "snps.raw", "snps.bim"]
)
@settings(max_examples=25)
@given(edits=st.lists(st.tuples(st.floats(0, 1), st.sampled_from([0, 1, 5, 40, 999]), SCRAPS), min_size=1, max_size=3))
def test_a_damaged_file_loads_or_is_refused(study, name, edits):
    path = study / name
    whole = damaged = path.read_bytes()
    for share, lost, scrap in edits:
        place = int(share * len(damaged))
        damaged = damaged[:place] + scrap + damaged[place + lost :]
    path.write_bytes(damaged)
    try:
        assert prepare(path, Settings()).p >= 2
    except InputError as error:
        assert str(error)[-1] in ".?"
    finally:
        path.write_bytes(whole)


# file: samples, variables, (sample, variable, value), missing cells
REAL = {
    "expression/west2001_intensity.csv.gz": (49, 7129, ("T01", "GABRA3", 223), 0),
    "expression/golub_72.csv.gz": (72, 7129, ("39", "AFFX-BioB-5_at", -342), 0),
    "formats/GSE14520-GPL571_series_matrix.txt": (43, 2000, ("GSM362947", "1007_s_at", 6.471), 0),
    "formats/cbioportal_style_duplicates.txt": (17, 3000, ("GSM11815", "PRPF8", 4254), 0),
    "formats/featurecounts_yeast.txt": (24, 2000, ("alignment/WT_1A.sorted.bam", "YDL246C", 10), 0),
    "formats/leukemia_hgu95av2.gct": (48, 2000, ("ALL_1", "AFFX-MurIL2_at", -161.8), 0),
    "formats/mice_protein.xlsx": (1080, 81, ("309_1", "DYRK1A_N", 0.503643884), 1396),
    "formats/pbmc68k_reduced.h5ad": (700, 765, ("AAAGCCTGGCTAAC-1", "HES4", -0.326), 0),
    "formats/r_write_csv.csv": (72, 500, ("S39", "AFFX-BioB-5_at", -342), 0),
    "formats/r_write_table_space.txt": (72, 500, ("S39", "AFFX-BioB-5_at", -342), 0),
    "formats/r_write_table_tab.tsv": (72, 500, ("S39", "AFFX-BioB-5_at", -342), 0),
    "formats/r_write_csv2.csv": (49, 200, ("V1", "x.1", -0.203735434242556), 0),
    "snp/asthma.csv": (1578, 57, (0, "rs4490198", "GG"), 1129),
    "snp/asthma.bed": (1578, 51, ("S4", "rs4490198", 1), 1110),
    "snp/penncath_cad.bed": (1401, 4367, ("10002", "phenotype", "case"), 143_662),
    "snp/penncath_chr9.vcf.gz": (1401, 202, ("10002", "rs2031945", 2), 7251),
    "snp/hapmap_exome_chr22.vcf.gz": (22, 1011, ("NA07034@1099927558", "rs370790235", 2), 266),
    "snp/hapmap_exome_chr22_first200.vcf": (22, 200, ("NA07034@1099927558", "rs370790235", 2), 152),
    "tables/bfi.csv": (2800, 28, (61617, "A1", 2), 731),
    "tables/czech_autoworkers.csv": (1841, 6, (0, "smoke", 1), 0),
    "tables/czech_autoworkers_freq.csv": (1841, 6, (43, "smoke", 0), 0),
    "tables/mushroom.csv.gz": (8124, 23, (0, "class", "poisonous"), 2480),
    "tables/sachs_continuous.tsv": (7466, 11, (0, "raf", 26.4), 0),
    "tables/sachs_discrete.tsv": (5400, 11, (0, "raf", 1), 0),
    "tables/titanic_freq.csv": (2201, 4, (0, "Class", "3rd"), 0),
    "benchmarks/tree1000.csv.gz": (120, 1000, (0, "V0", 1), 0),
}


@pytest.mark.parametrize("name", REAL)
def test_real_files(shared, name):
    samples, variables, (sample, variable, value), missing = REAL[name]
    data = load(shared / "data" / name)
    measured = data.frame.drop(columns=data.annotations)
    assert measured.shape == (samples, variables) and measured.isna().to_numpy().sum() == missing
    assert data.frame.loc[sample, variable] == (value if isinstance(value, str) else pytest.approx(value))


def test_real_phenotypes(shared):
    def classes(name, column, **options):
        return sorted(load(shared / "data" / name, **options).frame[column].value_counts())

    assert classes("formats/leukemia_hgu95av2.gct", "class") == [24, 24]
    assert classes("formats/GSE14520-GPL571_series_matrix.txt", "Tissue") == [1, 1, 19, 22]
    assert len(classes("formats/pbmc68k_reduced.h5ad", "bulk_labels")) == 10
    assert classes("snp/penncath_cad.bed", "phenotype") == [468, 933]
    golub = shared / "data/expression/golub_72_samples.csv"
    assert classes("expression/golub_72.csv.gz", "class", annotations=golub) == [25, 47]


def test_all_forms_of_the_asthma_data_give_the_same_genotypes(shared):
    snps = load(shared / "data/snp/asthma.bed").frame.columns[:51]
    forms = [prepare(shared / f"data/snp/asthma.{x}", Settings(variables=snps)) for x in ("bed", "ped", "raw", "csv")]
    for form in forms[1:]:
        np.testing.assert_array_equal(form.values, forms[0].values)
