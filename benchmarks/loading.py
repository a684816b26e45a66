"""Time and peak memory of loading and preparing large files, each in a process of its own."""

import csv
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bfviz.data import load, prepare
from bfviz.io.limits import MAX_VALUES
from bfviz.settings import Settings

if TYPE_CHECKING:
    from anndata import AnnData


def expression(genes: int, samples: int) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    values = np.exp(rng.normal(5, 1.5, (genes, 1)) + rng.normal(0, 0.5, (genes, samples))).round(3)
    index = pd.Index([f"ENSG{i:011}" for i in range(genes)], name="gene")
    return pd.DataFrame(values, index, [f"T{i}" for i in range(samples)])


def survey(rows: int, columns: int) -> pd.DataFrame:
    """A third each of measurements, codes and words."""
    rng = np.random.default_rng(1)
    words = np.array(["north", "south", "east", "west"], object)
    kinds = [
        lambda: rng.normal(size=rows).round(3),
        lambda: rng.integers(3, size=rows),
        lambda: rng.choice(words, rows),
    ]
    return pd.DataFrame({f"q{i}": kinds[i % 3]() for i in range(columns)}).rename_axis("id")


def genotypes(people: int, snps: int) -> np.ndarray:
    return np.random.default_rng(1).binomial(2, 0.3, (snps, people)).astype(np.int8)


def write_bed(path: Path, people: int, snps: int) -> None:
    from bed_reader import to_bed

    to_bed(path, genotypes(people, snps).T)


def write_vcf(path: Path, people: int, snps: int) -> None:
    calls = np.array(["0/0", "0/1", "1/1"])
    with path.open("w") as file:
        file.write('##fileformat=VCFv4.2\n##contig=<ID=1>\n##FORMAT=<ID=GT,Number=1,Type=String,Description="">\n')
        print("#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *range(people), sep="\t", file=file)
        for i, row in enumerate(genotypes(people, snps)):
            file.write(f"1\t{i + 1}\trs{i}\tA\tG\t.\t.\t.\tGT\t" + "\t".join(calls[row].tolist()) + "\n")


def write_h5ad(path: Path, cells: int, genes: int) -> None:
    from anndata import AnnData

    AnnData(expression(genes, cells).T.astype(np.float32)).write_h5ad(path)


def single_cells(cells: int, genes: int) -> "AnnData":
    """Counts of unequal depth, with about 1,500 genes seen in a cell."""
    from anndata import AnnData
    from scipy import sparse

    rng = np.random.default_rng(1)
    shares = rng.lognormal(0, 2.2, genes)
    reads = rng.lognormal(8.2, 0.4, cells).astype(int)
    pool = rng.choice(genes, 5_000_000, p=shares / shares.sum()).astype(np.int32)
    parts = []
    for some in np.array_split(reads, -(-cells // 1000)):
        places = (np.ones(some.sum(), np.float32), rng.choice(pool, some.sum()), np.r_[0, some.cumsum()])
        parts.append(sparse.csr_matrix(places, shape=(len(some), genes)))
        parts[-1].sum_duplicates()
    return AnnData(sparse.vstack(parts, "csr"), var=pd.DataFrame(index=[f"G{i}" for i in range(genes)]))


def write_mtx(path: Path, cells: int, genes: int) -> None:
    from scipy.io import mmwrite

    mmwrite(path, single_cells(cells, genes).X.T.astype(np.int32))


def write_labelled(path: Path, rows: int) -> None:
    """Answers on a labelled scale, for SPSS or Stata."""
    import pyreadstat

    table = pd.DataFrame(np.random.default_rng(1).integers(1, 4, (rows, 50))).add_prefix("q")
    write = pyreadstat.write_sav if path.suffix == ".sav" else pyreadstat.write_dta
    write(table, path, variable_value_labels=dict.fromkeys(table, {1: "never", 2: "sometimes", 3: "always"}))


def write_rds(path: Path, rows: int) -> None:
    import rdata

    table = survey(rows, 50).reset_index(drop=True)
    rdata.write_rds(path, table.astype(dict.fromkeys(table.columns[2::3], "category")))


def write_arff(path: Path, rows: int) -> None:
    table = survey(rows, 50)
    kinds = ["numeric", "numeric", "{north,south,east,west}"]
    head = "".join(f"@attribute {name} {kinds[i % 3]}\n" for i, name in enumerate(table))
    path.write_text(f"@relation survey\n{head}@data\n{table.to_csv(header=False, index=False)}")


def write_numbers(path: Path, rows: int) -> None:
    table = pd.DataFrame(np.random.default_rng(1).normal(size=(rows, 50)).round(3))
    table.add_prefix("v").to_csv(path, index=False)


def write_diary(path: Path, rows: int) -> None:
    """Twenty days for each person, with a total: the most that preparation has to do."""
    rng = np.random.default_rng(1)
    latent = rng.normal(size=(rows, 47)) + rng.normal(size=(rows // 20, 47)).repeat(20, axis=0)
    table = pd.DataFrame(np.digitize(latent, [-1.5, -0.5, 0.5, 1.5])).add_prefix("q")
    table.assign(total=table.sum(axis=1), id=table.index // 20, day=table.index % 20).to_csv(path, index=False)


def write_quoted(path: Path, rows: int) -> None:
    """As R's write.csv does."""
    survey(rows, 50).rename(index=str).rename_axis(None).to_csv(path, quoting=csv.QUOTE_NONNUMERIC)


CASES: dict[str, tuple[str, Callable[[Path], object]]] = {
    "Expression CSV, 20,000 genes x 500": ("a.csv", lambda path: expression(20_000, 500).to_csv(path)),
    "Mixed CSV, 200 x 10,000": ("a.csv", lambda path: survey(200, 10_000).to_csv(path)),
    "Mixed Excel, 10,000 x 50": ("a.xlsx", lambda path: survey(10_000, 50).to_excel(path)),
    "h5ad, 5,000 cells x 2,000": ("a.h5ad", lambda path: write_h5ad(path, 5000, 2000)),
    "Sparse h5ad, 20,000 cells x 32,738": ("a.h5ad", lambda path: single_cells(20_000, 32_738).write_h5ad(path)),
    "Sparse h5ad, 100,000 cells x 32,738": ("a.h5ad", lambda path: single_cells(100_000, 32_738).write_h5ad(path)),
    "Matrix Market, 20,000 cells x 32,738": ("a.mtx", lambda path: write_mtx(path, 20_000, 32_738)),
    "PLINK bed, 1,000 x 20,000 SNPs": ("a.bed", lambda path: write_bed(path, 1000, 20_000)),
    "VCF, 1,000 x 20,000 SNPs": ("a.vcf", lambda path: write_vcf(path, 1000, 20_000)),
}
GROWING: dict[str, tuple[str, Callable[[Path, int], object]]] = {
    "Numeric CSV": ("a.csv", write_numbers),
    "Mixed CSV": ("a.csv", lambda path, rows: survey(rows, 50).to_csv(path)),
    "Diary CSV": ("a.csv", write_diary),
    "Quoted CSV": ("a.csv", write_quoted),
    "Mixed Parquet": ("a.parquet", lambda path, rows: survey(rows, 50).to_parquet(path)),
    "Labelled SPSS": ("a.sav", write_labelled),
    "Labelled Stata": ("a.dta", write_labelled),
    "Mixed rds": ("a.rds", write_rds),
    "Mixed ARFF": ("a.arff", write_arff),
}


def measure(path: str) -> None:
    prepare(survey(5001, 6), Settings())  # so that no import is timed
    start = time.perf_counter()
    data = load(path)
    loaded = time.perf_counter()
    prepare(data, Settings(variables=50 if data.frame.size > MAX_VALUES else None))  # as one would for single cells
    prepared = time.perf_counter()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(loaded - start, prepared - loaded, peak)


def best_of_three(name: str, *case: str) -> tuple[str, float]:
    """The cells of a row of results, and the whole time."""
    with tempfile.TemporaryDirectory() as folder:
        # A child's peak memory starts at its parent's, so the parent does not write the file either.
        path = Path(folder, name)
        command = [sys.executable, __file__, str(path)]
        subprocess.run([*command, *case], check=True)
        runs = [[*map(float, subprocess.check_output(command).split())] for _ in range(3)]
        loading, preparing, peak = min(runs, key=lambda run: run[0] + run[1])
        return f"{path.stat().st_size / 2**20:.0f} | {loading:.2f} | {preparing:.2f} | {peak:.0f}", loading + preparing


def main() -> None:
    print("| File | MB | Load (s) | Prepare (s) | Peak memory (MB) | Time over that for a tenth of the rows |")
    print("|---|--:|--:|--:|--:|--:|")
    for title, (name, _) in GROWING.items():
        before = None
        for rows in (50_000, 500_000):
            cells, seconds = best_of_three(name, title, str(rows))
            print(f"| {title}, {rows:,} x 50 | {cells} | {f'{seconds / before:.1f}' if before else ''} |", flush=True)
            before = seconds
    for title, (name, _) in CASES.items():
        if " cells " not in title or find_spec("anndata"):
            print(f"| {title} | {best_of_three(name, title)[0]} | |", flush=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case [path, title, rows]:
            GROWING[title][1](Path(path), int(rows))
        case [path, title]:
            CASES[title][1](Path(path))
        case [path]:
            measure(path)
        case _:
            main()
