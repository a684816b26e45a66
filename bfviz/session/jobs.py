"""Work done off the page's thread, with progress, and how tabs share the server. No thread holds up an exit."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from typing import Any
from weakref import WeakSet

import param

from bfviz.errors import InputError

MAX_RUNS = 8  # live runs and background jobs, over all tabs
ABANDONED_SECONDS = 60.0

logger = logging.getLogger("bfviz")
_desks: WeakSet[Desk] = WeakSet()


class Cancelled(Exception):
    """Raised inside a job whose result nobody wants any more."""


class Job:
    """One piece of background work. `work` receives the job, and calls `report` as it goes."""

    thread: threading.Thread

    def __init__(self, label: str, abandoned: Callable[[], bool] = lambda: False) -> None:
        self.label = label
        self.fraction: float | None = None
        self.text = ""
        self.cancelled = False
        self._abandoned = abandoned

    def report(self, fraction: float | None = None, text: str = "") -> None:
        """Show progress. Raises `Cancelled` once the job is cancelled or its tab is gone, which ends it quietly."""
        if self.cancelled or self._abandoned():
            raise Cancelled
        self.fraction, self.text = fraction, text

    def cancel(self) -> None:
        self.cancelled = True


class Desk(param.Parameterized):
    """The part of a store that holds its jobs, their results, and the message for the user."""

    message = param.Parameter(doc="A text for the user and its kind, 'info' or 'error', or None.")
    jobs = param.Dict({}, doc="The Jobs in progress, by key.")
    kept = param.Dict({}, doc="What pages keep for themselves, such as their jobs' results.")

    def __init__(self, **params: Any) -> None:
        super().__init__(**params)
        self.seen: float | None = None  # when a browser was last connected; None if none ever has been
        self.hidden = False
        self._touched = 0.0
        self._lock = threading.RLock()
        _desks.add(self)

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
        busy = [desk for desk in list(_desks) if desk.load and not desk.hidden]
        return len(busy) if any(desk._touched > self._touched for desk in busy) else 1

    def touch(self) -> None:
        self._touched = time.monotonic()

    def attend(self, connected: bool, hidden: bool) -> bool:
        """Note how the browser's tab stands, and return whether anyone can see it."""
        if connected:
            self.seen = time.monotonic()
        if self.hidden and connected and not hidden:
            self.touch()
        self.hidden = hidden or not connected
        return not self.hidden

    def say(self, text: str, kind: str = "info") -> None:
        self.message = (text, kind)

    def keep(self, key: str, value: Any) -> None:
        with self._lock:
            self.kept = self.kept | {key: value}

    def launch(self, key: str, label: str, work: Callable[[Job], Any]) -> Job:
        """Run `work(job)` in the background, in place of any job with this key, and keep its result under the key."""
        if key not in self.jobs:
            check_room()
        return self._launch(key, label, work, lambda value: self.keep(key, value))

    def track(self, key: str, label: str) -> Job:
        """A job that shows in the status line until `untrack`."""
        with self._lock:
            if earlier := self.jobs.get(key):
                earlier.cancel()
            self.jobs = self.jobs | {key: Job(label, lambda: self.abandoned)}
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

    def _launch(self, key: str, label: str, work: Callable[[Job], Any], done: Callable[[Any], None]) -> Job:
        job = self.track(key, label)

        def attempt() -> None:
            try:
                value = work(job)
                with self._lock:
                    if not job.cancelled:
                        self._drop(job)
                        done(value)
            except Cancelled:
                if not job.cancelled:
                    self.say(f"{label} was stopped while this tab was closed. Run it again.")
            except Exception as error:
                if not job.cancelled:
                    self.say(explained(error), "error")
            finally:
                with self._lock:
                    if self.jobs.get(key) is job:
                        self.cancel(key)

        job.thread = in_background(attempt)
        return job


def running() -> int:
    """The runs and jobs at work in this process."""
    return sum(desk.load for desk in list(_desks))


def check_room() -> None:
    if running() >= MAX_RUNS:
        raise InputError(f"This server is at its limit of {MAX_RUNS} runs at once. Pause one in another tab first.")


def in_background(work: Callable[[], Any], name: str = "bfviz-job") -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True, name=name)
    thread.start()
    return thread


def explained(error: BaseException) -> str:
    """What to tell the user about an error. One that is not theirs is also logged."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The computer ran out of memory. Choose fewer variables, or close other runs."
    if isinstance(error, OSError) and error.strerror:
        return f"The system refused: {error.strerror}."
    logger.error("Unexpected error", exc_info=error)
    return f"Something went wrong inside bfviz ({type(error).__name__}: {error}). The server's log has the details."
