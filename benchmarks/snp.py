"""The SNP analysis at the dissertation's size, its scan beside PLINK's, and prediction on ALARM."""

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

import bfviz
from bfviz.examples import EXAMPLES
from bfviz.examples.simulate import read_network, sample_network
from bfviz.snp.options import SnpOptions
from bfviz.snp.scan import Rules, scan
from bfviz.snp.simulate import write_study
from bfviz.snp.study import open_study

ALARM = Path(__file__).parents[2] / "shared/data/networks/alarm.bif"
Row = tuple[str, str, str]


def main() -> None:
    print("| measure | result | target |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for row in (*study(Path(folder)), *alarm()):
            print(f"| {' | '.join(row)} |")


def study(folder: Path) -> Iterator[Row]:
    bed = folder / "study.bed"
    truth = write_study(bed)
    command = [sys.executable, "-m", "bfviz", "snp"]
    _watch([*command, str(EXAMPLES["snps"].path), "--out", str(folder / "warm")])
    seconds, peak = _watch([*command, str(bed), "--out", str(folder / "out")])
    yield "`bfviz snp` on 2,168 × 550,000, ten folds", f"{seconds:.1f} s, {peak / 1e9:.2f} GB", "60 s, 2 GB"
    selected = pd.read_csv(folder / "out/selected.csv").query("significant").snp
    found = sum(selected.isin(block).any() for block in truth.blocks)
    false = (~selected.isin(np.concatenate(truth.blocks))).sum()
    yield "planted loci found", f"{found} of {len(truth.loci)}, and {false} false", "all"
    error = pd.read_csv(folder / "out/validation.csv").misclassified.iloc[-1]
    yield "cross-validated error", f"{error:.1f}%, true model {truth.error:.1f}%", "within 3 points"
    ours = _best(lambda: scan_file(bed))
    if plink := shutil.which("plink1.9"):
        words = [plink, "--bfile", bed.with_suffix(""), "--model", "--cell", "0", "--threads", "1", "--allow-no-sex"]
        theirs = _best(lambda: subprocess.run([*words, "--out", folder / "plink"], check=True, capture_output=True))
        yield "scan from the files, one thread", f"{ours:.2f} s, `plink1.9 --model` {theirs:.2f} s", "half of PLINK's"
    else:
        yield "scan from the files, one thread", f"{ours:.2f} s", "half of PLINK's, which is not installed"


def scan_file(bed: Path) -> None:
    """Read the three files, filter, and give every SNP its statistic and Bayes factor. PLINK also writes its tests."""
    opened, rules = open_study(bed), Rules(SnpOptions(), False, 5e-8)
    disease = opened.disease.cat.codes.to_numpy()
    for chromosome in opened.chromosomes():
        tests = scan(chromosome.read(), disease, np.zeros_like(disease), rules)
        bfviz.log_bayes_factor(tests.z, tests.df.clip(1), tests.n, "imom")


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


def _best(work: Callable[[], object]) -> float:
    times = []
    for _ in range(4):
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
