"""The one thread that drives a run. Everything else asks it for things, and reads the snapshots that it publishes."""

from __future__ import annotations

import math
import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from bfviz.errors import InputError
from bfviz.session.jobs import Desk, in_background
from bfviz.settings import Settings, cores

if TYPE_CHECKING:
    from bfviz.result import Result, Run

LIVE = {"prior", "scale", "seconds", "updates"}
CHUNK_SECONDS = 0.1
SNAPSHOT_SECONDS = 0.25  # between snapshots at first; up to four times that as the estimates settle
SETTLING_SECONDS = 4.0
HIDDEN_SECONDS = 10.0  # between snapshots that nobody can see
CHECKPOINT_SECONDS = 30.0
LONG_SECONDS = 120.0  # of sampling, past which a run is not lost without a word
NICENESS = 4
SNAPSHOT_SHARE = 0.15  # of the time, at most, goes on snapshots


def _yield_to_the_page() -> None:
    if sys.platform == "linux":  # Elsewhere a priority belongs to the whole process.
        with suppress(PermissionError):
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), NICENESS)


# For the chains of all runs: with more busy threads than cores, every page would be slow to answer.
CHAIN_THREADS = ThreadPoolExecutor(cores(), "bfviz-chain", _yield_to_the_page)


class Runner:
    """`state` is "running", "pausing", "paused", "finished" (nothing is left to do) or "closed".

    The options in `LIVE` may be changed by replacing `settings`. The run takes them up at its next chunk.
    `set_aside` receives a long run just before a new prior, or closing, would lose its estimates.
    """

    def __init__(
        self,
        desk: Desk,
        settings: Settings,
        begin: Callable[[], Run],
        publish: Callable[[Runner, Result], None],
        fail: Callable[[Runner, Exception], None],
        set_aside: Callable[[Result], None],
    ) -> None:
        self.settings = settings
        self.state = "paused"
        self.stage = ""
        self.fraction: float | None = None  # of a run that has an end
        self.rate = 0.0  # updates a second
        self.checkpoint: Result | None = None  # a recent result that can be resumed, should the run fail
        self._desk, self._begin, self._publish, self._fail, self._set_aside = desk, begin, publish, fail, set_aside
        self._run: Run | None = None
        self._past_budget = False
        self._published, self._wait, self._changed = -math.inf, 0.0, time.monotonic()
        self._retuned_at = self._kept_at = 0.0  # seconds into the run
        self._shown = (0, 0.0)  # updates and seconds
        self._lock = threading.Lock()
        self._tasks: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self.thread = in_background(self._serve, "bfviz-run")

    def play(self) -> None:
        self._change(("pausing", "paused"), "running")

    def pause(self) -> None:
        self._change(("running",), "pausing", self._come_to_rest)

    def close(self) -> None:
        self._change(("running", "pausing", "paused", "finished"), "closed")

    def snapshot(self) -> Result | None:
        """A result that can be saved and resumed, taken between two chunks. None if the run has not begun."""
        future: Future[Result | None] = Future()
        self._tasks.put(lambda: future.set_result(self._run.result() if self._run else None))
        while not future.done() and self.thread.is_alive():
            self.thread.join(0.01)
        if not future.done():
            raise InputError("The run was reset or stopped by an error, so it cannot be saved. Start it again.")
        return future.result()

    def _change(self, old: tuple[str, ...], new: str, task: Callable[[], None] = lambda: None) -> None:
        with self._lock:
            if self.state in old:
                self.state = new
                self._tasks.put(task)

    def _serve(self) -> None:
        try:
            while self.state != "closed":
                try:
                    task = self._tasks.get(block=self.state != "running")
                except Empty:
                    task = self._advance
                task()
            self._spare()
        except Exception as error:
            self.state = "closed"
            if threading.main_thread().is_alive():  # Otherwise Python is exiting, and has closed the chains' threads.
                self._fail(self, error)
        self._run = None

    def _advance(self) -> None:
        if self._desk.abandoned:
            self._desk.say("The run paused itself a minute after this tab was closed. Start carries on.")
            return self.pause()
        run = self._run = self._run or self._begin()
        self._follow_settings(run)
        # A live run has no end unless it was given one, and Start carries on past an end that was reached.
        self._past_budget |= run.done
        budget = bool(run.settings.seconds or run.settings.updates) and not self._past_budget
        if not run.finished:
            run.advance(CHUNK_SECONDS)
        self.stage = run.stage
        self.fraction = run.fraction if budget or run.settings.runs or run.settings.model == "hdbcs" else None
        if run.finished or (budget and run.done):
            self._show()
            self._change(("running", "pausing"), "finished" if run.finished else "paused")
        elif time.monotonic() >= self._due:
            self._show()
        if run.elapsed - self._kept_at >= CHECKPOINT_SECONDS:
            self.checkpoint, self._kept_at = run.result(), run.elapsed

    @property
    def _due(self) -> float:
        return self._published + max(self._wait * self._desk.pace, HIDDEN_SECONDS * self._desk.hidden)

    def _come_to_rest(self) -> None:
        self._show()
        self._change(("pausing",), "paused")

    def _spare(self) -> None:
        if self._run and self._run.elapsed - self._retuned_at >= LONG_SECONDS:
            self._set_aside(self._run.result())

    def _follow_settings(self, run: Run) -> None:
        wanted, had = self.settings, run.settings
        if (wanted.prior, wanted.scale) != (had.prior, had.scale):
            self._spare()
            run.retune(prior=wanted.prior, scale=wanted.scale)
            self._retuned_at = run.elapsed
        if (wanted.updates, wanted.seconds) != (had.updates, had.seconds):
            run.extend(wanted.updates, wanted.seconds)
        if run.settings is not had:
            self._wait, self._past_budget, self._changed = 0.0, False, time.monotonic()

    def _show(self) -> None:
        if self._run and self.state != "closed":
            began = time.thread_time()
            result = self._run.result(resumable=False)
            if result.seconds > self._shown[1] + CHUNK_SECONDS / 2:
                self.rate = max(result.updates - self._shown[0], 0) / (result.seconds - self._shown[1])
                self._shown = result.updates, result.seconds
            self._publish(self, result)
            now = time.monotonic()
            usual = SNAPSHOT_SECONDS * min(max((now - self._changed) / SETTLING_SECONDS, 1), 4)
            self._published, self._wait = now, max(usual, (time.thread_time() - began) / SNAPSHOT_SHARE)
