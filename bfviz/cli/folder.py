"""The `--out` folder, whose files always belong to one run. Files of any other run are moved aside, never replaced."""

import hashlib
import json
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from functools import cached_property
from itertools import count
from pathlib import Path

from bfviz.cli.printing import say
from bfviz.errors import InputError
from bfviz.files import replacing
from bfviz.runs.snapshot import Snapshot

SAVED_RUN = "run.bfviz"
INDEX = ".bfviz-files.json"  # For each file that a command wrote: its run, and its checksum.
# The usual names, by which a run's files are known in a folder with no index, such as one from bfviz 0.2.
_USUAL_NAMES = [
    *("run.bfviz", "report.html", "summary.txt", "network.graphml"),
    *(f"{name}.csv" for name in ("edges", "pairs", "nodes", "cliques", "arcs", "differences", "sweep", "predictions")),
    *(f"{name}.csv" for name in ("selected", "explained", "predictive_cliques", "validation", "filters", "scan")),
    *(
        f"{name}.csv"
        for name in ("components", "gain", "held_out", "relatives", "strongest", "group_edges", "group_nodes")
    ),
    *(f"{name}.{kind}" for name in ("network", "comparison", "sweep") for kind in ("svg", "png")),
]
_UNKNOWN = "unknown"  # the run of such files

Content = bytes | Callable[[Path], None]  # the bytes of a file, or what writes it to a path


def identity(*results: Snapshot) -> str:
    """What tells these results from any others: their data, their options and how far they have run."""
    digest = hashlib.sha256()
    for result in results:
        data, options = result.data, asdict(result.settings) | {"seconds": None, "updates": None}
        digest.update(json.dumps([data.names, data.study, options, result.updates], sort_keys=True).encode())
        for array in data.arrays().values():
            digest.update(array.tobytes())
    return digest.hexdigest()


class Folder:
    """Making one tries the folder, so that no run is lost to a bad one. Nothing in it changes until `write`.

    Parameters
    ----------
    path
        The folder, which is made if need be.
    inputs
        The tables that the command reads. They are never moved or replaced.
    """

    def __init__(self, path: str | Path, *inputs: str | None) -> None:
        self.path = Path(path)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=self.path, buffering=0) as probe:
                probe.write(b"0")
        except OSError as error:
            cause = "it is a file" if self.path.is_file() else error.strerror
            raise InputError(f"Cannot write to {self.path}: {cause}. Choose another folder with --out.") from None
        sources = [Path(source).resolve() for source in inputs if source]
        self._inputs = {source.name for source in sources if source.parent == self.path.resolve()}
        self._refuse_inputs(_USUAL_NAMES)
        self._own: set[str] = set()  # the identities that this command's run has had
        self._opened = ""  # that of the saved run that it carries on
        self._source = ""  # that run's file, if it is in this folder

    def carry_on(self, result: Snapshot, saved: str | Path) -> None:
        """Say that the command works from `result`, which it opened from `saved`, so that its files may stay."""
        self._opened = identity(result)
        self._own.add(self._opened)
        if Path(saved).resolve().parent == self.path.resolve():
            self._source = Path(saved).name
            if self._source == SAVED_RUN:
                self._own.add(self._runs().get(SAVED_RUN, ""))

    def write(self, files: Mapping[str, Content], run: str, checkpoint: bool = False) -> None:
        """Write all of `files` or none, first moving aside whatever belongs to another run.

        `run` is their `identity`, or any other text that is the same only for the same results. All that one command
        writes is of one run. Unless this is a `checkpoint`, files from an earlier point in that run are moved too.
        """
        self._refuse_inputs(list(files))
        self._own.add(run)
        with _writing(), ExitStack() as stack:
            partials = {name: stack.enter_context(replacing(self.path / name)) for name in files}
            for name, content in files.items():
                content(partials[name]) if callable(content) else partials[name].write_bytes(content)
            runs = self._runs()
            foreign = {name for name, owner in runs.items() if owner not in self._own}
            unlisted = {name for name in files if name not in runs and (self.path / name).exists()}
            behind = {name for name, owner in runs.items() if owner != run and name not in files}
            leaving = foreign | unlisted | (set() if checkpoint or run == self._opened else behind)
            self._move_aside(sorted(leaving - self._inputs - {self._source}))
            index = {name: [owner, _checksum(self.path / name)] for name, owner in runs.items() if name not in leaving}
            index |= {name: [run, _checksum(partial)] for name, partial in partials.items()}
            stack.enter_context(replacing(self.path / INDEX)).write_text(json.dumps(index))
        if not checkpoint:
            say(f"Wrote {', '.join(files)} to {self.path}")

    def _runs(self) -> dict[str, str]:
        """The run of each file here that bfviz wrote, and that nobody has changed since."""
        present = {path.name for path in self.path.iterdir() if path.is_file()}
        try:
            index = json.loads((self.path / INDEX).read_bytes())
            listed = {name: index[name] for name in present.intersection(index)}
            return {name: run for name, (run, checksum) in listed.items() if checksum == _checksum(self.path / name)}
        except (OSError, ValueError, TypeError):
            ours = zipfile.is_zipfile(self.path / SAVED_RUN) or present & {"cliques.csv", "sweep.csv"}
            return dict.fromkeys(present.intersection(_USUAL_NAMES), _UNKNOWN) if ours else {}

    def _move_aside(self, names: list[str]) -> None:
        if not names:
            return
        self._aside.mkdir(exist_ok=True)
        for name in names:
            (self.path / name).rename(self._aside / name)
        say(f"Moved an earlier run's files to {self._aside}: {', '.join(names)}")

    @cached_property
    def _aside(self) -> Path:
        return next(path for number in count(1) if not (path := self.path / f"earlier-{number}").exists())

    def _refuse_inputs(self, names: list[str]) -> None:
        for name in self._inputs.intersection(names):
            raise InputError(f"The results could overwrite {self.path / name}. Choose another folder with --out.")


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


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
