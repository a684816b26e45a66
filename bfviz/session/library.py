"""The library of runs: a private folder, with a folder in it for each run that is kept.

A run's folder holds `run.bfviz`, which is an ordinary saved run, `about.json` for the list of runs, and `look.json`
with its threshold, colours and positions.
"""

from __future__ import annotations

import json
import os
import secrets
import shutil
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import platformdirs

import bfviz
from bfviz.errors import InputError
from bfviz.files import replacing

if TYPE_CHECKING:
    from bfviz.result import Result

MAX_BYTES = 2 * 10**9  # on disk. Past it no new run is written, and none is deleted.
MAX_IN_MEMORY = 8  # runs that could not, or must not, be written
_OFF = "keep-nothing"  # A file of this name in the folder is the user's switch.

Look = Mapping[str, Any]  # plain JSON values


@dataclass(frozen=True)
class KeptRun:
    """One line of the list of runs."""

    name: str
    settings: str = ""  # in words
    seconds: float = 0.0
    saved_at: float = 0.0  # It also tells one version of the run from the next.
    example: str | None = None
    addresses: Mapping[str, float] = field(default_factory=dict)  # when each tab last showed it, by the tab's address
    key: str = field(default_factory=lambda: time.strftime("%Y%m%d-%H%M%S-") + secrets.token_hex(3))
    size: int = 0  # bytes on disk


def default_folder() -> Path:
    return Path(os.environ.get("BFVIZ_RUNS_DIR") or platformdirs.user_data_path("bfviz", appauthor=False) / "runs")


class Library:
    """The runs in `folder`, and those that only this process holds. With no folder, it never touches the disk.

    Any thread may call any method. `runs` is replaced after each change, newest first.
    """

    def __init__(self, folder: Path | None = None, may_write: bool = True) -> None:
        self.folder = folder
        self.may_write = may_write and folder is not None
        self.keeping = False  # whether runs are written to disk
        self.runs: tuple[KeptRun, ...] = ()
        self._in_memory: dict[str, tuple[KeptRun, Result, Look]] = {}
        self._lock = threading.RLock()
        self._writer = ThreadPoolExecutor(1, "bfviz-library")
        self.rescan()

    def later(self, work: Callable[[], Any]) -> Future[Any]:
        """Do `work` after all that was asked before it, and off the caller's thread."""
        return self._writer.submit(work)

    def flush(self) -> None:
        self.later(lambda: None).result()

    def rescan(self) -> None:
        """List the runs again, as another server may share the folder."""
        with self._lock:
            folders = [path for path in self.folder.glob("*") if path.is_dir()] if self.folder else []
            found = {path.name: run for path in folders if (run := _described(path))}
            found |= {key: held[0] for key, held in self._in_memory.items()}
            if (runs := tuple(sorted(found.values(), key=lambda run: -run.saved_at))) != self.runs:
                self.runs = runs
            self.keeping = self.may_write and not os.path.exists(self._path(_OFF))

    def find(self, key: str) -> KeptRun | None:
        return next((run for run in self.runs if run.key == key), None)

    def at_address(self, address: str) -> KeptRun | None:
        """The run that the tab with this address showed last."""
        self.rescan()
        shown = [run for run in self.runs if address in run.addresses]
        return max(shown, key=lambda run: run.addresses[address], default=None)

    def on_disk(self, run: KeptRun) -> bool:
        return run.key not in self._in_memory

    def switch(self, keeping: bool) -> None:
        """Turn the keeping of runs on or off, for this server and later ones. Runs that are kept already stay."""
        if keeping:
            self._path(_OFF).unlink(missing_ok=True)
        else:
            self._write(_OFF, b"")
        self.rescan()

    def open(self, run: KeptRun) -> tuple[Result, Look]:
        if held := self._in_memory.get(run.key):
            return held[1:]
        return bfviz.open_run(self._path(run.key, "run.bfviz")), _read_json(self._path(run.key, "look.json"))

    def save(self, run: KeptRun, result: Result, look: Look) -> None:
        """Write a run, in place of any earlier version. Raises `OSError` or `InputError` if there is no room."""
        from bfviz.runs.saved import write_run

        write_run(result, content := BytesIO())
        with self._lock:
            if sum(other.size for other in self.runs if other.key != run.key) + content.tell() > MAX_BYTES:
                raise InputError(f"The kept runs would pass their limit of {MAX_BYTES / 1e9:g} GB.")
            first = not self._path(run.key).exists()
            try:
                self._write(f"{run.key}/run.bfviz", content.getvalue())
                self._write_about(run, look)
            except OSError:
                if first:
                    shutil.rmtree(self._path(run.key), ignore_errors=True)
                raise
            self._in_memory.pop(run.key, None)
            self.rescan()

    def hold(self, run: KeptRun, result: Result, look: Look) -> None:
        """Keep a run in memory alone."""
        with self._lock:
            if run.key not in self._in_memory and len(self._in_memory) >= MAX_IN_MEMORY:
                raise InputError(f"Only {MAX_IN_MEMORY} runs can be kept in memory. Delete one on the Runs page.")
            self._in_memory[run.key] = (run, result, look)
            self.rescan()

    def amend(self, key: str, look: Look | None = None, **changes: Any) -> None:
        """Change a run's look, or fields of its `KeptRun` such as the name."""
        with self._lock:
            if not (run := self.find(key)):
                return
            run = replace(run, **changes)
            if held := self._in_memory.get(key):
                self._in_memory[key] = (run, held[1], look or held[2])
            else:
                self._write_about(run, look)
            self.rescan()

    def delete(self, key: str) -> None:
        with self._lock:
            self._in_memory.pop(key, None)
            if self.folder and self.find(key) and self._path(key).exists():
                shutil.rmtree(self._path(key))
            self.rescan()

    def _path(self, *names: str) -> Path:
        assert self.folder
        return self.folder.joinpath(*names)

    def _write_about(self, run: KeptRun, look: Look | None) -> None:
        if look is not None:
            self._write(f"{run.key}/look.json", json.dumps(look).encode())
        self._write(f"{run.key}/about.json", json.dumps(asdict(run)).encode())

    def _write(self, name: str, content: bytes) -> None:
        """Whole or not at all, and for this user alone."""
        path = self._path(name)
        for folder in (self._path(), path.parent):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(path) as partial:
            partial.touch(mode=0o600)
            partial.write_bytes(content)


def _read_json(path: Path) -> dict[str, Any]:
    """Nothing if the file is missing or damaged: a run can be opened without its description and its look."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _described(folder: Path) -> KeptRun | None:
    """None for a folder that holds no run. It is not ours, and so is never listed or deleted."""
    try:
        files = [path.stat() for path in folder.glob("*.bfviz")]  # with any that a crash has left half written
    except OSError:
        return None
    if not files:
        return None
    about = _read_json(folder / "about.json")
    known = {name: value for name, value in about.items() if name in KeptRun.__dataclass_fields__}
    found: dict[str, Any] = {"name": folder.name, "saved_at": files[0].st_mtime} | known
    return replace(KeptRun(**found), key=folder.name, size=sum(file.st_size for file in files))
