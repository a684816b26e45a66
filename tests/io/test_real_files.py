import numpy as np
import pytest

from bfviz import Settings, load
from bfviz.data import prepare

# file: samples, variables, (sample, variable, value), missing cells
REAL = {
    "expression/west2001_intensity.csv.gz": (49, 7129, ("T01", "GABRA3", 223), 0),
    "expression/golub_72.csv.gz": (72, 7129, ("39", "AFFX-BioB-5_at", -342), 0),
    "formats/GSE14520-GPL571_series_matrix.txt": (43, 2000, ("GSM362947", "1007_s_at", 6.471), 0),
    "formats/cbioportal_style_duplicates.txt": (17, 3000, ("GSM11815", "PRPF8", 4254), 0),
    "formats/featurecounts_yeast.txt": (24, 2000, ("alignment/WT_1A.sorted.bam", "YDL246C", 10), 0),
    "formats/leukemia_hgu95av2.gct": (48, 2000, ("ALL_1", "AFFX-MurIL2_at", -161.8), 0),
    "formats/iris.sav": (150, 5, (0, "Species", "setosa"), 0),
    "formats/iris.dta": (150, 5, (0, "sepallength", 5.1), 0),
    "formats/Wenchuan.rda": (362, 17, (2, "dreams", 4), 22),
    "formats/10x": (80, 240, ("ATGCCAGAACGACT-1", "CD79B", 1), 0),
    "troubles/multi.tsv": (5, 3, ("P0", "weight", 3.125), 0),
    "troubles/multi.xlsx": (5, 3, ("P1", "drugs", "1,2"), 0),
    "troubles/remarks.tsv": (6, 2, ("s1", "remark", '"no'), 0),
    "troubles/quote.gct": (6, 5, ("S0", "G3", 6.375), 0),
    "troubles/data_clinical_sample.txt": (8, 3, ("TCGA-A1-0001", "AGE", 43), 0),
    "troubles/data_cna.txt": (8, 4, ("TCGA-A1-0000-01", "RS1", -1), 0),
    "troubles/time_series.csv": (400, 10, ("2023-01-01", "s1", -0.595), 0),
    "troubles/affy_calls.csv": (12, 300, ("2", "1000_at", 1395), 0),
    "troubles/maxquant.txt": (8, 150, ("A", "P10000", 2842461), 0),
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
    assert classes("snp/penncath_cad.bed", "phenotype") == [468, 933]
    golub = shared / "data/expression/golub_72_samples.csv"
    assert classes("expression/golub_72.csv.gz", "class", annotations=golub) == [25, 47]


@pytest.mark.filterwarnings("error")
def test_rs_missing_numbers_raise_no_warning(shared):
    assert prepare(shared / "data/formats/Wenchuan.rda", Settings()).p == 17


def test_real_10x_counts(shared):
    for name, total in (("10x", 23_110), ("filtered_feature_bc_matrix.h5", 132_231)):
        assert load(shared / "data/formats" / name).frame.to_numpy().sum() == total


@pytest.mark.parametrize(
    "name, annotations, column, known",
    [
        ("qiime_table.tsv", "qiime_mapping.tsv", "status", 100),
        ("cbio_matrix.txt", "cbio_clinical_plain.txt", "AGE", 120),
        ("family_b.bed", "family.pheno", "disease", 200),
        ("exported.vcf", "study_b.fam", "phenotype", 200),
        ("study_b.bed", "two.pheno", "phenotype2", 200),
    ],
)
def test_awkward_joins(shared, name, annotations, column, known):
    folder = shared / "data/troubles"
    assert load(folder / name, annotations=folder / annotations).frame[column].count() == known


def test_an_h5ad_file_brings_its_annotations(shared):
    assert load(shared / "data/formats/pbmc68k_reduced.h5ad").frame["bulk_labels"].nunique() == 10


def test_all_forms_of_the_asthma_data_give_the_same_genotypes(shared):
    snps = load(shared / "data/snp/asthma.bed").frame.columns[:51]
    forms = [prepare(shared / f"data/snp/asthma.{x}", Settings(variables=snps)) for x in ("bed", "ped", "raw", "csv")]
    for form in forms[1:]:
        np.testing.assert_array_equal(form.values, forms[0].values)
