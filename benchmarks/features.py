"""Each feature through the API, the command line and the dashboard, at three sizes, and the memory of large fits.

The table is timed inside one warm process, so a command's start-up is not in it and is shown on its own. The dashboard
is timed on the server, from the user's action until the page's view has been refreshed.
"""

import asyncio
import io
import resource
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd

import bfviz
from benchmarks.common import show
from bfviz import cli
from bfviz.cli.options import flag
from bfviz.data import prepare
from bfviz.export.tables import csv_bytes
from tests.io.write_h5ad import write as write_h5ad

SIZES = [(200, 20), (2_000, 50), (20_000, 50)]
LARGEST = [(500_000, 50), (200, 10_000)]
UPDATES = 200_000
STEEPEST = 12
READERS = {
    "CSV": "a.csv",
    "Excel": "a.xlsx",
    "Parquet": "a.parquet",
    "GCT": "a.gct",
    "GEO series matrix": "geo.txt",
    "PLINK bed": "a.bed",
    "PLINK ped": "a.ped",
    "PLINK raw": "a.raw",
    "VCF": "a.vcf",
} | ({"h5ad": "a.h5ad"} if find_spec("anndata") else {})
FITS: dict[str, dict[str, Any]] = {
    "with no options": {},
    "under MoM": {"prior": "mom"},
    "under iMoM": {"prior": "imom"},
    "graph": {"model": "graph"},
    "cluster": {"model": "cluster"},
    "dag": {"model": "dag"},
    "HdBCS": {"model": "hdbcs"},
}
Action = Callable[[], object] | None


def simulate(rows: int, columns: int) -> pd.DataFrame:
    """Measurements linked in a random tree."""
    rng = np.random.default_rng([rows, columns])
    values = rng.normal(size=(columns, rows))
    for child in range(1, columns):
        values[child] = 0.6 * values[rng.integers(child)] + 0.8 * values[child]
    return pd.DataFrame(values.T.round(3), columns=[f"v{i}" for i in range(columns)])


def write_expression(table: pd.DataFrame) -> None:
    table.to_csv("a.csv", index=False)
    table.assign(arm=np.resize(["drug", "placebo"], len(table))).to_csv("groups.csv", index=False)
    table.to_excel("a.xlsx", index=False)
    table.to_parquet("a.parquet")
    genes = table.rename(index="GSM{}".format).T.rename_axis("ID_REF")
    if "h5ad" in READERS:
        write_h5ad("a.h5ad", genes.T, genes.T[[]])
    matrix = genes.to_csv(sep="\t")
    Path("geo.txt").write_text(f'!Series_title\t"A"\n!series_matrix_table_begin\n{matrix}!series_matrix_table_end\n')
    described = pd.concat([pd.Series("na", genes.index, name="Description"), genes], axis=1).to_csv(sep="\t")
    Path("a.gct").write_text(f"#1.2\n{len(genes)}\t{len(table)}\n{described}")


def write_genotypes(table: pd.DataFrame) -> None:
    from bed_reader import to_bed

    counts, snps = np.digitize(table, [0, 1.3]).astype(np.int8), [f"rs{i}" for i in range(table.shape[1])]
    ids, status = [f"S{i}" for i in range(len(table))], 1 + (table.iloc[:, :3].sum(axis=1) > 0)
    to_bed("a.bed", counts, {"iid": ids, "sid": snps, "pheno": status.astype(str).to_list()})
    people = [f"{name} {name} 0 0 1 {ill}" for name, ill in zip(ids, status, strict=True)]
    sites = [f"1\t{i + 1}\t{snp}\tA\tG\t.\t.\t.\tGT" for i, snp in enumerate(snps)]

    def lines(starts: list[str], codes: np.ndarray, words: list[str], gap: str) -> str:
        rows = np.array(words)[codes].tolist()
        return "".join(gap.join([start, *row]) + "\n" for start, row in zip(starts, rows, strict=True))

    Path("a.map").write_text("".join(f"1 {snp} 0 {i + 1}\n" for i, snp in enumerate(snps)))
    Path("a.ped").write_text(lines(people, counts, ["A A", "A G", "G G"], " "))
    header = " ".join(["FID IID PAT MAT SEX PHENOTYPE", *(f"{snp}_G" for snp in snps)])
    Path("a.raw").write_text(f"{header}\n" + lines(people, counts, ["0", "1", "2"], " "))
    header = "\t".join(["##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *ids])
    Path("a.vcf").write_text(f"{header}\n" + lines(sites, counts.T, ["0/0", "0/1", "1/1"], "\t"))


def command(line: str) -> Action:
    def run() -> None:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
            status = cli.main([*line.split(), "--out", "out"])
        if status:
            raise RuntimeError(f"bfviz {line}: {errors.getvalue()}")

    return run


def features() -> Iterator[tuple[str, Action, Action, Action]]:
    """Each feature's title and its action in each interface, on the files in this folder. Run them as they come."""
    from bfviz.session.sources import Source
    from bfviz.views.network import Network
    from bfviz.views.pages.comparison import CompareRunsPage, PriorsPage
    from bfviz.views.pages.export import ExportPage
    from bfviz.views.pages.groups import GroupsPage
    from bfviz.views.pages.linked import Arranged
    from bfviz.views.pages.predict import NEW_SAMPLES, TARGET, PredictPage
    from bfviz.views.pages.snp import SnpPage
    from bfviz.views.pages.sweep import SweepPage
    from bfviz.views.shell import PAGES
    from bfviz.views.store import Store

    store = Store()
    network, export, runs, priors, sweep, predict = (
        view(store) for view in (Network, ExportPage, CompareRunsPage, PriorsPage, SweepPage, PredictPage)
    )

    def settle(view: Any) -> None:
        view.sync()
        while store.jobs or store.state == "running":
            time.sleep(0.002)
        view.sync()
        if store.message and store.message[1] == "error":
            raise RuntimeError(store.message[0])

    def opened(name: str, start: bool = False, **options: Any) -> None:
        job = store.open(Source(Path(name)), bfviz.Settings(**options))
        if start:
            store.start()
        job.thread.join()
        settle(network)

    def download(*names: str) -> Action:
        return lambda: [asyncio.run(export._downloads[name].callback()) for name in names]

    def launched(work: Callable[..., Any], view: Any) -> None:
        def arranged(job: Any) -> Arranged:
            return Arranged.of(work(store.data, updates=UPDATES), store.positions)

        store.compute(view.slot, "Comparing", arranged, store.origin())
        settle(view)

    def pinned() -> None:
        for each in (other, result):
            store.keep_result(each, each.settings.prior)
        store.library.flush()
        settle(runs)

    def scored() -> None:
        store.keep(TARGET, "v1")
        store.keep(NEW_SAMPLES, (store.data, [Path("a.csv")]))
        settle(predict)

    def drawn(title: str) -> None:
        page = resolve_name(PAGES[title])(store)
        settle(page)
        page.layout.get_root()

    def unused() -> bfviz.Result:
        """The result with none of its tables worked out."""
        return replace(result, data=replace(result.data))

    def answered(title: str) -> None:
        store.adopt(unused())
        page = resolve_name(PAGES[title])(store)
        while page.sync() or page._hint.object:
            time.sleep(0.002)

    def grouped() -> None:
        opened("groups.csv")
        settle(page := GroupsPage(store))
        page._by.value = "arm"
        settle(page)

    def analysed() -> None:
        opened("a.bed")
        settle(page := SnpPage(store))
        page._analyse()
        settle(page)

    def read(name: str) -> object:
        return prepare(name, bfviz.Settings())

    for title, name in READERS.items():
        yield f"Read {title}", partial(read, name), command(f"fit {name} --updates 1"), partial(opened, name)
    for title, chosen in FITS.items():
        options = chosen | {"updates": UPDATES}
        line = "fit a.csv " + " ".join(f"{flag(name)} {value}" for name, value in options.items())
        fit = partial(bfviz.fit, "a.csv", **options)
        yield f"Fit {title}", fit, command(line), partial(opened, "a.csv", True, **options)

    result, other = (bfviz.fit("a.csv", updates=UPDATES, prior=prior) for prior in ("local", "imom"))
    other.save("b.bfviz")
    store.adopt(result)
    yield "Save", partial(result.save, "a.bfviz"), None, download("run.bfviz")
    yield "Open", partial(bfviz.open_run, "a.bfviz"), None, partial(opened, "a.bfviz")
    resume = partial(result.resume, updates=UPDATES)
    yield "Resume", resume, command(f"resume a.bfviz --updates {UPDATES}"), lambda: (store.start(), settle(network))
    for title in ("Network", "Data", "Diagnostics", "Tune", "Export"):
        yield f"Build the {title} page", None, None, partial(drawn, title)
    yield "Report", partial(result.report, "a.html"), command("export a.bfviz"), download("report.html")
    yield (
        "Tables",
        lambda: [*map(csv_bytes, (result.edges, result.cliques))],
        None,
        download("edges.csv", "cliques.csv"),
    )
    yield (
        "Figure, SVG and PNG",
        lambda: [*map(result.figure, ("a.svg", "a.png"))],
        command("export a.bfviz --figures"),
        download("network.svg", "network.png"),
    )
    graphml = partial(result.graphml, "a.graphml")
    yield "GraphML", graphml, command("export a.bfviz --graphml"), download("network.graphml")
    yield (
        "Compare two runs",
        lambda: bfviz.compare_runs(result, other).edges,
        command("compare a.bfviz b.bfviz"),
        pinned,
    )
    for title, verb, work, view in (
        ("Compare three priors", "compare", bfviz.compare_priors, priors),
        ("Sweep the scale", "sweep", bfviz.sweep, sweep),
    ):
        line = f"{verb} a.csv --updates {UPDATES}"
        yield title, partial(work, "a.csv", updates=UPDATES), command(line), partial(launched, work, view)
    line = "predict a.bfviz a.csv --target v1"
    yield "Predict every row", partial(result.predict_proba, "a.csv", "v1"), command(line), scored
    yield "Predict every row, with intervals", partial(result.predict, "a.csv", "v1"), None, None
    for title, table, page in (("Every pair's effect", "pairs", "Pairs"), ("Centralities", "nodes", "Variables")):
        yield title, partial(getattr, unused(), table), None, partial(answered, page)
    yield "Posterior draws", unused().draws, None, None
    yield (
        "Explain an edge and a variable",
        lambda: [unused().explain(*names) for names in (["v0", "v1"], ["v0"])],
        None,
        None,
    )
    compared = partial(bfviz.compare_groups, "groups.csv", "arm", updates=UPDATES)
    yield "Compare groups", compared, command(f"compare groups.csv --by arm --updates {UPDATES}"), grouped
    yield "SNP study, with prediction", partial(bfviz.analyse_snps, "a.bed"), command("snp a.bed"), analysed
    store.close()


def seconds(action: Action) -> str:
    if action is None:
        return "–"
    # It pauses the garbage collector, whose full passes would add half a second to whichever timing they fell in.
    return f"{timeit.timeit(action, number=1):.2f}"


def too_steep(small: str, large: str) -> bool:
    return small != "–" and float(large) > STEEPEST * (float(small) + 0.005)  # They are rounded to hundredths.


def timings(rows: int, columns: int) -> dict[str, list[str]]:
    table = simulate(rows, columns)
    write_expression(table)
    write_genotypes(table)
    return {title: [*map(seconds, actions)] for title, *actions in features()}


def python(*arguments: object) -> str:
    return subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True, text=True).stdout


def large_fits() -> Iterator[list[str]]:
    # A child's peak memory starts at its parent's, so this comes first, and another child writes the file.
    with tempfile.TemporaryDirectory() as folder:
        for rows, columns in LARGEST:
            python("-m", "benchmarks.features", path := Path(folder, "a.csv"), rows, columns)
            yield [f"{rows:,} x {columns:,}", *python("-m", "benchmarks.features", path).split()]


def main() -> None:
    python("-c", "from bfviz.fitting import compile_kernels; compile_kernels()")
    show([f"Fit of a CSV file, {UPDATES:,} updates", "Seconds", "Peak memory (MB)"], large_fits())
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        timings(100, 10)  # imports, and loads the compiled code
        starts = {
            "`import bfviz`": ["-c", "import bfviz"],
            "`bfviz --help`": ["-m", "bfviz", "--help"],
            "`bfviz fit` on 100 x 10, with its report": ["-m", "bfviz", "fit", "a.csv", "--out", "out"],
        }
        show(
            ["In a new process", "Seconds"], ([name, seconds(partial(python, *line))] for name, line in starts.items())
        )
        sizes = [timings(*size) for size in SIZES]
    print("Seconds on " + " / ".join(f"{rows:,} x {columns}" for rows, columns in SIZES) + ".", end=" ")
    print(f"A fit is {UPDATES:,} updates. Commands also open or save a run, and write tables.\n")
    rows = ([name, *map(" / ".join, zip(*(size[name] for size in sizes), strict=True))] for name in sizes[0])
    show(["Feature", "API", "Command line", "Dashboard"], ([cell.replace("– / ", "") for cell in row] for row in rows))
    steep = [name for name in sizes[0] if any(map(too_steep, sizes[-2][name], sizes[-1][name]))]
    print(f"Over {STEEPEST} times as long with ten times the rows: {', '.join(steep) or 'none'}.")


if __name__ == "__main__":
    match sys.argv[1:]:
        case [path, rows, columns]:
            simulate(int(rows), int(columns)).to_csv(path, index=False)
        case [path]:
            taken = seconds(partial(bfviz.fit, path, updates=UPDATES))
            print(taken, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10))
        case _:
            main()
