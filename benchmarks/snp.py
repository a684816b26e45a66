"""The SNP analysis at the dissertation's size, on stratified studies and beside PLINK, and prediction on ALARM."""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from scipy.special import chdtrc
from threadpoolctl import threadpool_limits

import bfviz
from bfviz.examples import EXAMPLES
from bfviz.examples.simulate import read_network, sample_network
from bfviz.snp.chromosome import study_chromosome
from bfviz.snp.cohort import Cohort
from bfviz.snp.options import SnpOptions
from bfviz.snp.phenotype import as_numbers
from bfviz.snp.population import study_population
from bfviz.snp.scan import Rules, scan
from bfviz.snp.simulate import write_stratified, write_study
from bfviz.snp.study import open_study

ALARM = Path(__file__).parents[2] / "shared/data/networks/alarm.bif"
SEEDS = range(1, 6)
Row = tuple[str, str, str]


def main() -> None:
    print("| measure | result | target |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for row in (*full_size(Path(folder)), *stratified(Path(folder)), *alarm()):
            print(f"| {' | '.join(row)} |")


def full_size(folder: Path) -> Iterator[Row]:
    """The dissertation's study as it is, and then with principal components held fixed."""
    bed = folder / "study.bed"
    truth = write_study(bed)
    command = [sys.executable, "-m", "bfviz", "snp"]
    for title, words in (("ten folds", []), ("ten components and ten folds", ["--ancestry", "10"])):
        _watch([*command, str(EXAMPLES["snps"].path), "--out", str(folder / "warm"), *words])
        seconds, peak = _watch([*command, str(bed), "--out", str(folder / "out"), *words])
        yield f"`bfviz snp` on 2,168 × 550,000, {title}", f"{seconds:.1f} s, {peak / 1e9:.2f} GB", "40 s, 2 GB"
        selected = pd.read_csv(folder / "out/selected.csv").query("significant").snp
        found = sum(selected.isin(block).any() for block in truth.blocks)
        false = (~selected.isin(np.concatenate(truth.blocks))).sum()
        yield "planted loci found", f"{found} of {len(truth.loci)}, and {false} false", "all"
        error = pd.read_csv(folder / "out/validation.csv").misclassified.iloc[-1]
        yield "cross-validated error", f"{error:.1f}%, true model {truth.error:.1f}%", "within 3 points"
    ours = _best(lambda: scan_tables(bed))
    if plink := shutil.which("plink1.9"):
        words = [plink, "--bfile", bed.with_suffix(""), "--model", "--cell", "0", "--threads", "1", "--allow-no-sex"]
        theirs = _best(lambda: subprocess.run([*words, "--out", folder / "plink"], check=True, capture_output=True))
        yield "scan of tables, one thread", f"{ours:.2f} s, `plink1.9 --model` {theirs:.2f} s", "half of PLINK's"


def scan_tables(bed: Path) -> None:
    """Read the three files, filter, and give every SNP its statistic and Bayes factor. PLINK also writes its tests."""
    study = open_study(bed)
    disease, rules = study.trait.cat.codes.to_numpy(), Rules.of(SnpOptions(), False, len(study.snps))
    for chromosome in study.chromosomes():
        tests = scan(chromosome.read().words, disease, np.zeros_like(disease), rules)
        bfviz.log_bayes_factor(tests.z, tests.df.clip(1), tests.n, "imom")


def stratified(folder: Path) -> Iterator[Row]:
    """Three populations that differ in risk, with three true loci and with none."""
    bed, found, false, inflation, nothing = folder / "stratified.bed", [], [], [], 0
    for seed in SEEDS:
        write_stratified(bed, odds_ratios=(), seed=seed)
        nothing += "add nothing" in bfviz.analyse_snps(bed).verdict
        loci, _ = write_stratified(bed, seed=seed)
        analysis = bfviz.analyse_snps(bed)
        true = analysis.selected.query("significant").snp.isin(loci)
        found.append(true.sum())
        false.append((~true).sum())
        inflation.append(analysis.inflation)
    title = f"{len(SEEDS)} stratified studies of 3,000 × 40,000"
    yield f"{title}: loci found", f"{sum(found)} of {3 * len(SEEDS)}; at most {max(false)} false", "all; 1 false"
    yield f"{title}: inflation factor", f"{min(inflation):.3f} to {max(inflation):.3f}", "under 1.06"
    yield f"{title}, with no locus: the SNPs add nothing", f"{nothing} of {len(SEEDS)}", "all"
    if plink := shutil.which("plink2"):
        yield from beside_plink(plink, bed)


def beside_plink(plink: str, bed: Path) -> Iterator[Row]:
    """The adjusted scan against `plink2 --glm`, on the same four covariates."""
    covariates, out = bed.with_suffix(".cov"), bed.with_name("plink")
    table = study_population(open_study(bed), 4).ancestry(4)
    table.set_axis(pd.MultiIndex.from_arrays([table.index] * 2, names=["FID", "IID"])).to_csv(covariates, sep="\t")
    words = [plink, "--bfile", bed.with_suffix(""), "--glm", "hide-covar", "omit-ref", "--covar", covariates]
    theirs = _best(lambda: subprocess.run([*words, "--threads", "1", "--out", out], check=True, capture_output=True), 2)
    with threadpool_limits(1):
        ours = _best(lambda: scan_adjusted(bed, covariates, list(table)))
    yield "adjusted scan, one thread", f"{ours:.2f} s, `plink2 --glm` {theirs:.2f} s", "a fifth of PLINK's"
    snps = scan_adjusted(bed, covariates, list(table))
    reference = pd.read_csv(next(bed.parent.glob("plink.*.glm.logistic*")), sep="\t")
    p_gap = np.abs(np.log10(chdtrc(1, snps.z) / reference.P))
    ratio_gap = np.abs(snps.odds_ratio / reference.OR - 1)
    weak = reference.P > 1e-8  # Beyond that, Wald's test and the likelihood ratio part ways.
    yield "log₁₀ p against PLINK's, above 10⁻⁸", f"median gap {p_gap.median():.3f}, most {p_gap[weak].max():.2f}", ""
    yield "odds ratio against PLINK's", f"median gap {ratio_gap.median():.2%}, most {ratio_gap.max():.1%}", ""


def scan_adjusted(bed: Path, annotations: Path, covariates: list[str]) -> pd.DataFrame:
    """From the files to each SNP's test and odds ratio, with the filters and the pre-selection."""
    study = open_study(bed, annotations=annotations, covariates=covariates)
    columns = study.people[covariates].to_numpy(float).T
    everyone, rules = Cohort(as_numbers(study.trait), True, columns), Rules.of(SnpOptions(), False, len(study.snps))
    return pd.concat([study_chromosome(part, [everyone], rules).statistics for part in study.chromosomes()])


def alarm() -> Iterator[Row]:
    if not ALARM.exists():
        return
    rows = sample_network(ALARM.read_text(), 10_000)
    training, test = rows[:8000], rows[8000:]
    best = true_error(ALARM.read_text(), test, "CATECHOL")
    for model, gap in (("graph", 1.9), ("dag", 0.5)):
        called = bfviz.fit(training, model=model, seconds=5).predict_proba(test, "CATECHOL").idxmax(axis=1)
        error = 100 * (called != test.CATECHOL).mean()
        yield f"ALARM's CATECHOL, `{model}`", f"{error:.2f}%, true network {best:.2f}%", f"within {gap} points"


def true_error(bif: str, rows: pd.DataFrame, target: str) -> float:
    """The percentage of `rows` whose target the network itself misclassifies."""
    states, parents, tables = read_network(bif)
    codes = {name: pd.Categorical(rows[name], levels).codes for name, levels in states.items()}

    def joint(level: int) -> np.ndarray:
        given = codes | {target: np.full(len(rows), level)}
        return np.prod([tables[v][tuple(given[u] for u in (*parents[v], v))] for v in states], axis=0)

    return 100 * np.mean(np.argmax([joint(level) for level in range(len(states[target]))], axis=0) != codes[target])


def _best(work: Callable[[], object], repeats: int = 4) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def _watch(command: list[str]) -> tuple[float, int]:
    """A command's seconds and its peak resident bytes."""
    began, peak = time.perf_counter(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
    if process.returncode:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - began, peak


if __name__ == "__main__":
    main()
