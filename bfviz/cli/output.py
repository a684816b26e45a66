"""Finishing a run and writing it, for every command. Import this inside `run`: it is too heavy for `--help`."""

import argparse
import os
import shlex
import signal
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from bfviz.analysis.evidence import FEW_VARIABLES, MOST_VARIABLES
from bfviz.cli.folder import SAVED_RUN, Folder, identity
from bfviz.cli.printing import print_notes, progress_bar, say, worded
from bfviz.errors import InputError
from bfviz.executors import open_executor
from bfviz.export.report import Section, overview, report_html
from bfviz.export.tables import csv_bytes
from bfviz.fitting import open_run
from bfviz.io.dataset import counted
from bfviz.plots.picture import borrowed_layout, layout_of
from bfviz.result import Result, Run
from bfviz.tuning.comparison import Comparison

CHECKPOINT_SECONDS = 30.0
INTERRUPTED = 130  # the exit status after Ctrl-C


def print_comparison(comparison: Comparison, threshold: float) -> None:
    for line in comparison.summary(threshold).to_string(index=False, float_format="{:.3g}".format).splitlines():
        say(line)
    print_notes(comparison.notes)


def keep_snp_report(folder: Folder, saved: str) -> None:
    """Refuse to write a network's report over that of the SNP analysis which it came from."""
    if Path(saved).resolve().parent == folder.path.resolve() and (folder.path / "validation.csv").exists():
        raise InputError("Writing here would replace the report of a SNP analysis. Choose another folder with --out.")


def cluster(args: argparse.Namespace) -> AbstractContextManager[Executor | None]:
    return open_executor(args.scheduler) if args.scheduler else nullcontext()


def complete(run: Run, folder: Folder, args: argparse.Namespace, saved: str = SAVED_RUN) -> int:
    """Finish `run` with checkpoints, or stop at Ctrl-C; then write it. Returns the exit status."""
    due = time.monotonic() + CHECKPOINT_SECONDS
    with interruption() as stopped:
        with progress_bar() as show:

            def watch(run: Run) -> bool:
                nonlocal due
                show(run.fraction, f"{run.stage}, {run.updates:,} updates")
                if (began := time.monotonic()) > due:
                    result = run.result()
                    folder.write({saved: result.save}, identity(result), checkpoint=True)
                    due = began + max(CHECKPOINT_SECONDS, 20 * (time.monotonic() - began))
                return stopped.is_set()

            show(0, "Starting (the first run on a computer compiles for a while)")
            result = run.complete(watch)
        print_notes(note for note in result.notes if note not in result.data.notes)
        write_result(result, folder, args, saved=saved)
    if stopped.is_set():
        say(f"Stopped early. To carry on: bfviz resume {shlex.quote(str(folder.path / saved))}")
    return INTERRUPTED * stopped.is_set()


def write_result(
    result: Result,
    folder: Folder,
    args: argparse.Namespace,
    sections: Sequence[Section] = (),
    saved: str | None = SAVED_RUN,
) -> None:
    """Print the verdict, and write the saved run and the files that `add_output`'s options ask for."""
    run, threshold = identity(result), args.threshold
    count = len(result.found(threshold))
    say(overview(result))
    say(" ".join([result.diagnostics.verdict, *map(worded, result.diagnostics.suggestions)]))
    say(f"{counted(count, 'edge')} of {result.measure} {threshold:g} or more, after {result.updates:,} updates.")
    if saved:
        folder.write({saved: result.save}, run, checkpoint=True)
        say(f"Saved {folder.path / saved}. It contains the data; report.html does not.")
    # Laid out once for all the pictures, and after saving, so that a resumed run is not tied to an early layout.
    borrowed = borrowed_layout(result, open_run(args.layout), threshold) if args.layout else None
    result = replace(result, positions=layout_of([result], threshold, borrowed))
    look = {"threshold": threshold, "min_effect": args.min_effect, "colours": args.colours, "labels": args.labels}
    files = {"edges.csv": csv_bytes(result.edges), "cliques.csv": csv_bytes(result.cliques)}
    files["nodes.csv"] = csv_bytes(result.nodes)
    if result.data.p <= (MOST_VARIABLES if args.pairs else FEW_VARIABLES):
        files["pairs.csv"] = csv_bytes(result.pairs)
    elif args.pairs:
        say(f"Note: Over {MOST_VARIABLES:,} variables have too many pairs to list. edges.csv has all with any chance.")
    if result.model_spec.directed:
        files["arcs.csv"] = csv_bytes(result.arcs)
    files["report.html"] = report_html(result, sections=sections, **look).encode()
    if args.graphml:
        from bfviz.export.graphml import graphml

        files["network.graphml"] = graphml(result, threshold)
    if args.figures:
        from bfviz.export.figures import figure_of
        from bfviz.export.images import image, images

        files |= images("network", figure_of(result, size=args.size, **look))
        for kind in ("effects", "evidence", "centrality"):
            files[f"{kind}.svg"] = image(figure_of(result, kind, **look), "svg")
    folder.write(files, run)


@contextmanager
def interruption() -> Iterator[threading.Event]:
    """The first Ctrl-C, request to terminate or hang-up sets the event. A second has its usual effect."""
    stopped = threading.Event()

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def stop(*_: object) -> None:
        stopped.set()
        restore()
        with suppress(OSError):
            os.write(2, b"\nStopping and saving. Press Ctrl-C again to quit without saving.\n")

    on_main = threading.current_thread() is threading.main_thread()
    heard = [signal.SIGINT, signal.SIGTERM]
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        heard.append(signal.SIGHUP)
    usual = {number: signal.signal(number, stop) for number in heard if on_main}
    try:
        yield stopped
    finally:
        restore()
