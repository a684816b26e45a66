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
from bfviz.session.jobs import in_background
from bfviz.session.keeper import KEEP_SECONDS, Keeper
from bfviz.session.workspace import Workspace
from bfviz.settings import Settings, cores

if TYPE_CHECKING:
    from bfviz.result import Result, Run

LIVE = {"prior", "scale", "seconds", "updates"}
CHUNK_SECONDS = 0.1
SNAPSHOT_SECONDS = 0.25  # between snapshots at first; up to four times that as the estimates settle
SETTLING_SECONDS = 4.0
HIDDEN_SECONDS = 10.0  # between snapshots that nobody can see
NICENESS = 4  # added to the chains' threads, so that the page's thread goes first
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
    `keeper` gets the run at each checkpoint, when it comes to rest, and before a new prior or closing ends it.
    """

    def __init__(
        self,
        workspace: Workspace,
        settings: Settings,
        keeper: Keeper,
        *,
        begin: Callable[[], Run],
        publish: Callable[[Runner, Result], None],
        fail: Callable[[Runner, Exception], None],
    ) -> None:
        self.settings = settings
        self.state = "paused"
        self.stage = ""
        self.fraction: float | None = None  # of a run that has an end
        self.rate = 0.0  # updates a second
        self.checkpoint: Result | None = None  # a recent result that can be resumed, should the run fail
        self._workspace, self._keeper = workspace, keeper
        self._begin, self._publish, self._fail = begin, publish, fail
        self._run: Run | None = None
        self._past_budget = False
        self._published, self._wait, self._changed = -math.inf, 0.0, time.monotonic()
        self._retuned_at = self._checkpoint_at = 0.0  # seconds into the run
        self._shown = (0, 0.0)  # updates and seconds
        self._lock = threading.Lock()
        self._tasks: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self.thread = in_background(self._serve, "bfviz-run")

    @property
    def is_kept(self) -> bool:
        """Whether the library takes this run as it goes on."""
        run = self._run
        return run is not None and self._keeper.wants(run.elapsed - self._retuned_at)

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
            self._keep()
        except Exception as error:
            self.state = "closed"
            if threading.main_thread().is_alive():  # Otherwise Python is exiting, and has closed the chains' threads.
                self._fail(self, error)
        self._run = None

    def _advance(self) -> None:
        if self._workspace.abandoned:
            self._workspace.say("The run paused itself a minute after this tab was closed. Start carries on.")
            return self.pause()
        if self._run is None:
            self._run = self._begin()
            self._checkpoint_at = self._run.elapsed
        run = self._run
        self._follow_settings(run)
        # A live run has no end unless it was given one, and Start carries on past an end that was reached.
        self._past_budget |= run.done
        budget = bool(run.settings.seconds or run.settings.updates) and not self._past_budget
        if not run.finished:
            run.advance(CHUNK_SECONDS)
        self.stage = run.stage
        self.fraction = run.fraction if budget or run.ends else None
        if run.finished or (budget and run.done):
            self._show()
            self._keep()
            self._change(("running", "pausing"), "finished" if run.finished else "paused")
        elif time.monotonic() >= self._due:
            self._show()
        if run.elapsed - self._checkpoint_at >= KEEP_SECONDS:
            self._take_checkpoint(run)

    @property
    def _due(self) -> float:
        return self._published + (HIDDEN_SECONDS if self._workspace.hidden else self._wait * self._workspace.pace)

    def _come_to_rest(self) -> None:
        self._show()
        self._keep()
        self._change(("pausing",), "paused")

    def _keep(self) -> None:
        if self._run and self.is_kept and self._run.elapsed > self._checkpoint_at:
            self._take_checkpoint(self._run)

    def _take_checkpoint(self, run: Run) -> None:
        self.checkpoint, self._checkpoint_at = run.result(), run.elapsed
        if self.is_kept:
            self._keeper.keep(self.checkpoint)

    def _follow_settings(self, run: Run) -> None:
        wanted, had = self.settings, run.settings
        if (wanted.prior, wanted.scale) != (had.prior, had.scale):
            self._keep()
            self._keeper.begin_another()
            run.retune(prior=wanted.prior, scale=wanted.scale)
            self._retuned_at = self._checkpoint_at = run.elapsed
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
