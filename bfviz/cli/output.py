"""What the commands print and write. Import this inside `run`: it is too heavy for `--help`."""

import argparse
import os
import shlex
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from bfviz.errors import InputError
from bfviz.executors import Progress, open_executor
from bfviz.export.report import Section, overview, report_html
from bfviz.export.scene import positions
from bfviz.export.tables import csv_bytes
from bfviz.files import replacing
from bfviz.io.dataset import counted
from bfviz.notes import Level, Note
from bfviz.result import Result, Run
from bfviz.spelling import as_flags
from bfviz.tuning.comparison import Comparison

CHECKPOINT_SECONDS = 30.0
SAVED_RUN = "run.bfviz"
_HEADINGS = {Level.ROUTINE: "Note", Level.FINDING: "Check", Level.SERIOUS: "Warning"}
_OPTIONAL = ("arcs.csv", "network.svg", "network.png", "network.graphml")
_TABLES = ("edges", "cliques", "arcs", "differences", "sweep", "predictions")
_SNP_TABLES = ("selected", "explained", "predictive_cliques", "validation", "filters", "scan")


def say(text: str) -> None:
    """Print a line. Control characters in users' names stay text, and so does what the terminal cannot encode."""
    text = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
    encoding = sys.stdout.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    except OSError:  # The terminal or the pipe has closed, which is no reason to lose a run.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def worded(note: str) -> str:
    """A note with any options that it names written as flags."""
    return note.worded(as_flags) if isinstance(note, Note) else note


def print_notes(notes: Iterable[str]) -> None:
    """The findings come first, most serious first."""
    for note in sorted(notes, key=lambda note: -getattr(note, "level", Level.ROUTINE)):
        say(f"{_HEADINGS[getattr(note, 'level', Level.ROUTINE)]}: {worded(note)}")


def print_comparison(comparison: Comparison, threshold: float) -> None:
    for line in comparison.summary(threshold).to_string(index=False, float_format="{:.3g}".format).splitlines():
        say(line)
    print_notes(comparison.notes)


def output_folder(path: str | Path, *inputs: str | None) -> Path:
    """Make the folder and try it, so that no run is lost to a bad one. No table written there may be an input."""
    folder = Path(path)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"0")
    except OSError as error:
        cause = "it is a file" if folder.is_file() else error.strerror
        raise InputError(f"Cannot write to {folder}: {cause}. Choose another folder with --out.") from None
    for source in filter(None, inputs):
        if Path(source).resolve() in [folder.resolve() / f"{name}.csv" for name in _TABLES + _SNP_TABLES]:
            raise InputError(f"The results could overwrite {source}. Choose another folder with --out.")
    return folder


def cluster(args: argparse.Namespace) -> AbstractContextManager[Executor | None]:
    return open_executor(args.scheduler) if args.scheduler else nullcontext()


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Shown on a terminal only."""
    with tqdm(total=1.0, bar_format="{percentage:3.0f}%|{bar:24}| {elapsed} {desc}", leave=False, disable=None) as bar:

        def show(share: float, text: str) -> None:
            bar.n = min(share, 1.0)
            bar.set_description_str(text)

        yield show


def complete(run: Run, args: argparse.Namespace, saved: str = SAVED_RUN) -> int:
    """Finish `run` with checkpoints, or stop at Ctrl-C; then write it. Returns the exit status."""
    due = time.monotonic() + CHECKPOINT_SECONDS
    with _interruption() as stopped:
        with progress_bar() as show:

            def watch(run: Run) -> bool:
                nonlocal due
                show(run.fraction, f"{run.stage}, {run.updates:,} updates")
                if (began := time.monotonic()) > due:
                    with _writing():
                        run.result().save(Path(args.out, saved))
                    due = began + max(CHECKPOINT_SECONDS, 20 * (time.monotonic() - began))
                return stopped.is_set()

            show(0, "Starting (the first run on a computer compiles for a while)")
            result = run.complete(watch)
        print_notes(note for note in result.notes if note not in result.data.notes)
        write_result(result, args, saved=saved)
    if stopped.is_set():
        say(f"Stopped early. To carry on: bfviz resume {shlex.quote(str(Path(args.out, saved)))}")
    return 130 * stopped.is_set()


def write_result(
    result: Result,
    args: argparse.Namespace,
    sections: Sequence[Section] = (),
    saved: str | None = SAVED_RUN,
) -> None:
    """Print the verdict, and write the saved run and the files that `add_output`'s options ask for."""
    folder, threshold = Path(args.out), args.threshold
    count = len(result.found(threshold))
    say(overview(result))
    say(" ".join([result.diagnostics.verdict, *map(worded, result.diagnostics.suggestions)]))
    say(f"{counted(count, 'edge')} of {result.measure} {threshold:g} or more, after {result.updates:,} updates.")
    if saved:
        with _writing():
            result.save(folder / saved)
        say(f"Saved {folder / saved}. It contains the data; report.html does not.")
    # Laid out once for all the pictures, and after saving, so that a resumed run is not tied to an early layout.
    result = replace(result, positions=positions([result]))
    files = {"edges.csv": csv_bytes(result.edges), "cliques.csv": csv_bytes(result.cliques)}
    if result.model_spec.directed:
        files["arcs.csv"] = csv_bytes(result.arcs)
    files["report.html"] = report_html(result, threshold, sections).encode()
    if args.graphml:
        from bfviz.export.graphml import graphml

        files["network.graphml"] = graphml(result, threshold)
    if args.figures:
        from bfviz.export.figures import images, network_figure

        files |= images("network", network_figure(result, threshold))
    write_files(folder, files)
    if stale := [name for name in _OPTIONAL if name not in files and (folder / name).exists()]:
        say(f"Note: An earlier command left {', '.join(stale)} there, which may be of another run.")


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """None replaces an earlier file until all are written."""
    with _writing(), ExitStack() as stack:
        for name, content in files.items():
            stack.enter_context(replacing(folder / name)).write_bytes(content)
    say(f"Wrote {', '.join(files)} to {folder}")


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        while isinstance(error.__cause__, OSError) and error.__cause__.__cause__:
            error = error.__cause__
        raise InputError(
            f"Cannot write {error.filename}: {error.strerror}. Earlier files are whole. Make room, or change --out."
        ) from None


@contextmanager
def _interruption() -> Iterator[threading.Event]:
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
