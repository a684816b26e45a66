"""Small data sets that come with bfviz, each with the options that suit it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bfviz.data import Dataset

FOLDER = Path(__file__).parent

_ALARM = "Sampled from the ALARM network (Beinlich et al. 1989) as shipped in pgmpy 0.1.26, MIT licence."
_JOSHI = "Simulated by bfviz after Joshi (2010)."
_AS_PUBLISHED = {"model": "graph", "data_type": "categorical", "scale": 2.0, "graph_prior": "uniform"}


@dataclass(frozen=True)
class Example:
    title: str
    description: str
    credit: str
    path: Path
    options: dict[str, Any] = field(default_factory=dict)  # for bfviz.fit

    def load(self) -> "Dataset":
        from bfviz.data import load

        return load(self.path)


EXAMPLES = {
    "survey": Example(
        "Mood and health survey (NHANES), 4,849 adults",
        "Nine symptoms of depression (PHQ-9), with sleep, habits and body measurements. Blood pressure is systolic, "
        "blood sugar is HbA1c, and income is a multiple of the poverty line. The rows are not weighted, so the network "
        "describes these respondents and not the US population.",
        "US National Center for Health Statistics, NHANES 2017-2018, public domain. From R. Poldrack's nhanes 0.5.1, "
        "MIT licence.",
        FOLDER / "survey.csv.gz",
    ),
    "alarm": Example(
        "Intensive care monitor (ALARM), 250 patients",
        "37 readings and diagnoses of simulated patients on a ventilator. With so few rows the prior matters: "
        "move the scale and the weaker links come and go.",
        _ALARM,
        FOLDER / "alarm.csv.gz",
    ),
    "alarm5000": Example(
        "Intensive care monitor (ALARM), 5,000 patients",
        "The same 37 variables, with enough rows to show most of the true network.",
        _ALARM,
        FOLDER / "alarm5000.csv.gz",
    ),
    "pbmc": Example(
        "Blood cells (PBMC), single-cell RNA",
        "The 60 most variable of 765 genes in 700 blood cells, already scaled by gene, and each cell's type.",
        "10x Genomics; Zheng et al. 2017. From scanpy 1.10.4's pbmc68k_reduced, BSD 3-Clause licence.",
        FOLDER / "pbmc.csv.gz",
        {"rank_samples": False},
    ),
    "snps": Example(
        "Case-control study, 3,000 SNPs",
        "1,200 simulated people with six planted loci, two of them on chromosome 6. The network shows the 30 SNPs "
        "most associated with the disease; the SNP study page runs the whole analysis.",
        "Simulated by bfviz.",
        FOLDER / "snps.bed",
        {"associated_with": "phenotype", "variables": 30},
    ),
    "figure6": Example(
        "Dissertation, Figure 6: a tree",
        "120 samples of 20 binary variables. x1 to x10 form a tree of nine links, and the rest are noise.",
        _JOSHI,
        FOLDER / "figure6.csv.gz",
        _AS_PUBLISHED,
    ),
    "table10": Example(
        "Dissertation, Table 10: three cliques in 100 variables",
        "120 samples. x1 to x4, x5 with x6, and x7 to x9 interact, the last mainly as a triple. The rest are noise, "
        "some of which the published uniform graph prior lets in.",
        _JOSHI,
        FOLDER / "table10.csv.gz",
        _AS_PUBLISHED,
    ),
    "table2": Example(
        "Dissertation, Table 2: three clusters in 1,000 variables",
        "120 samples. x1 to x4, x5 with x6, and x7 to x9 form clusters, and the rest are noise.",
        _JOSHI,
        FOLDER / "table2.csv.gz",
        _AS_PUBLISHED | {"model": "cluster"},
    ),
}
