"""What a tab has apart from its data and run: jobs and their results, a message, refused entries, and its turn."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Generic, Literal, NamedTuple, TypeVar, cast
from weakref import WeakSet

from bfviz.errors import InputError, OptionError
from bfviz.session.jobs import Cancelled, Job, explained, in_background

MAX_RUNS = 8  # live runs and background jobs, over all tabs
ABANDONED_SECONDS = 60.0  # without a browser, after which a tab's work stops
SAMPLING = "sampling"  # the action that Start, a sweep and a comparison have in common

T = TypeVar("T")
_workspaces: WeakSet[Workspace] = WeakSet()  # Other threads read these, so one joins when it is used, not made.


@dataclass(frozen=True)
class Slot(Generic[T]):
    """A named place for a value that a page keeps in the store, where it outlives a reload of the page."""

    name: str


class Message(NamedTuple):
    text: str
    kind: Literal["info", "error"]


@dataclass(frozen=True)
class Entry:
    """What the user has typed or chosen in a field. If it is refused, it has an `error`, and it `blocks` an action."""

    key: str
    label: str
    text: Any
    blocks: str | None = SAMPLING
    error: str = ""


class Workspace:
    """Values are replaced and never changed in place, so any thread may read them. Use the methods to write."""

    def __init__(self) -> None:
        super().__init__()
        self.message: Message | None = None
        self.jobs: Mapping[str, Job] = {}  # those in progress, by key
        self.kept: Mapping[Slot[Any], object] = {}  # Views watch this, and read it through `get`.
        self.refused: Mapping[str, Entry] = {}  # by key
        self.seen: float | None = None  # when a browser was last connected, if one ever has been
        self.hidden = False
        self._entering: Entry | None = None
        self._touched = 0.0
        self._lock = threading.RLock()

    def say(self, text: str, kind: Literal["info", "error"] = "info") -> None:
        self.message = Message(text, kind)

    def get(self, slot: Slot[T]) -> T | None:
        return cast("T | None", self.kept.get(slot))

    def keep(self, slot: Slot[T], value: T | None) -> None:
        with self._lock:
            self.kept = {**self.kept, slot: value}

    # Entries

    @contextmanager
    def entering(self, entry: Entry) -> Iterator[None]:
        """Record `entry` as refused if the block, or a job that the block launches, raises an `InputError`."""
        with self._lock:
            self.withdraw([entry.key])
            self._entering = entry
            try:
                yield
            except InputError as error:
                self._refuse(entry, error)
            finally:
                self._entering = None

    def withdraw(self, keys: Iterable[str]) -> None:
        """Forget the refused entries of these fields, and any message that they are in the way."""
        with self._lock:
            if gone := self.refused.keys() & set(keys):
                if self.message and self.message.text in (_blocked_by(self.refused[key]) for key in gone):
                    self.message = None
                self.refused = {key: entry for key, entry in self.refused.items() if key not in gone}

    def check_entries(self, action: str = SAMPLING) -> None:
        """Raise an `InputError` if a field that `action` depends on holds a refused entry."""
        for entry in self.refused.values():
            if entry.blocks == action:
                raise InputError(_blocked_by(entry))

    def _refuse(self, entry: Entry, error: InputError) -> None:
        text = explained(error)
        if isinstance(error, OptionError) and error.option == entry.key:
            text = f"{entry.label} {error.complaint}"
        self.refused = {**self.refused, entry.key: replace(entry, error=text)}

    # Jobs

    def launch(self, slot: Slot[T], label: str, work: Callable[[Job], T]) -> Job:
        """Run `work(job)` in the background, in place of any job for this slot, and keep its result there."""
        if not self.busy(slot):
            check_room()
        return self._launch(slot.name, label, work, lambda value: self.keep(slot, value))

    def busy(self, slot: Slot[Any]) -> bool:
        return slot.name in self.jobs

    def track(self, key: str, label: str) -> Job:
        """A job that shows in the status line until `untrack`."""
        with self._lock:
            _workspaces.add(self)
            if earlier := self.jobs.get(key):
                earlier.cancel()
            self.jobs = {**self.jobs, key: Job(label, lambda: self.abandoned)}
            return self.jobs[key]

    def untrack(self, job: Job) -> None:
        self._drop(job)

    def cancel(self, key: str) -> None:
        with self._lock:
            if job := self.jobs.get(key):
                job.cancel()
                self.untrack(job)

    def _drop(self, job: Job) -> None:
        with self._lock:
            self.jobs = {name: other for name, other in self.jobs.items() if other is not job}

    def _launch(self, key: str, label: str, work: Callable[[Job], T], done: Callable[[T], None]) -> Job:
        with self._lock:
            job, entry = self.track(key, label), self._entering

        def attempt() -> None:
            try:
                value = work(job)
                with self._lock:
                    if not job.cancelled:
                        done(value)
                        self._drop(job)
            except Exception as error:
                with self._lock:
                    if not job.cancelled:
                        self._report(error, label, entry)
                        self.untrack(job)

        job.thread = in_background(attempt)
        return job

    def _report(self, error: Exception, label: str, entry: Entry | None) -> None:
        if isinstance(error, Cancelled):
            self.say(f"{label} was stopped while this tab was closed. Run it again.")
        elif entry and isinstance(error, InputError):
            self._refuse(entry, error)
        else:
            self.say(explained(error), "error")

    # Sharing the server with other tabs

    @property
    def load(self) -> int:
        """How many of the server's `MAX_RUNS` this tab takes."""
        return len(self.jobs)

    @property
    def abandoned(self) -> bool:
        return self.seen is not None and time.monotonic() - self.seen > ABANDONED_SECONDS

    @property
    def pace(self) -> int:
        """What the time between frames is multiplied by. The tab last used gets every frame, and the rest share."""
        busy = [other for other in list(_workspaces) if other.load and not other.hidden]
        return len(busy) if any(other._touched > self._touched for other in busy) else 1

    def touch(self) -> None:
        self._touched = time.monotonic()
        _workspaces.add(self)

    def attend(self, connected: bool, hidden: bool) -> bool:
        """Note how the browser's tab stands, and return whether anyone can see it."""
        if connected:
            self.seen = time.monotonic()
        if self.hidden and connected and not hidden:
            self.touch()
        self.hidden = hidden or not connected
        return not self.hidden


def _blocked_by(entry: Entry) -> str:
    return f"Correct “{entry.label}” first. {entry.error}"


def running() -> int:
    """The runs and jobs at work in this process."""
    return sum(workspace.load for workspace in list(_workspaces))


def check_room(besides: Job | None = None) -> None:
    """`besides` is a job that is about to give up its place."""
    if running() - bool(besides) >= MAX_RUNS:
        raise InputError(f"This server is at its limit of {MAX_RUNS} runs at once. Pause one in another tab first.")
