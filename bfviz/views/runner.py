"""The one thread that drives a run. Everything else asks it for things, and reads the snapshots that it publishes."""

from __future__ import annotations

import time
from collections.abc import Callable
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from bfviz.errors import InputError
from bfviz.settings import Settings
from bfviz.views.jobs import in_background

if TYPE_CHECKING:
    from bfviz.result import Result
    from bfviz.run import Run

LIVE = {"prior", "scale", "seconds", "updates"}
CHUNK_SECONDS = 0.1
SNAPSHOT_SECONDS = 0.25
SNAPSHOT_SHARE = 0.15  # of the time, at most, goes on snapshots


class Runner:
    """`state` is "running", "paused", "finished" (nothing is left to do) or "closed".

    The options in `LIVE` may be changed by replacing `settings`. The run takes them up at its next chunk.
    """

    def __init__(
        self,
        settings: Settings,
        begin: Callable[[], Run],
        publish: Callable[[Runner, Result], None],
        fail: Callable[[Runner, Exception], None],
        abandoned: Callable[[], bool],
    ) -> None:
        self.settings = settings
        self.state = "paused"
        self.stage = ""
        self.fraction: float | None = None  # of a run that has an end
        self.rate = 0.0  # updates a second
        self._begin, self._publish, self._fail, self._abandoned = begin, publish, fail, abandoned
        self._run: Run | None = None
        self._past_budget = False
        self._due = 0.0
        self._tasks: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self.thread = in_background(self._serve, "bfviz-run")

    def play(self) -> None:
        self._change("paused", "running", lambda: None)

    def pause(self) -> None:
        self._change("running", "paused", self._show)

    def close(self) -> None:
        self._change(self.state, "closed", lambda: None)

    def snapshot(self) -> Result | None:
        """A result that can be saved and resumed, taken between two chunks. None if the run has not begun."""
        future: Future[Result | None] = Future()
        self._tasks.put(lambda: future.set_result(self._run.result() if self._run else None))
        while not future.done() and self.thread.is_alive():
            self.thread.join(0.01)
        if not future.done():
            raise InputError("The run was reset or stopped by an error, so it cannot be saved. Start it again.")
        return future.result()

    def _change(self, old: str, new: str, task: Callable[[], None]) -> None:
        if self.state == old:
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
        except Exception as error:
            self.state = "closed"
            self._fail(self, error)
        self._run = None

    def _advance(self) -> None:
        if self._abandoned():
            return self.pause()
        run = self._run = self._run or self._begin()
        self._follow_settings(run)
        # A live run has no end unless it was given one, and Start carries on past an end that was reached.
        self._past_budget |= run.done
        budget = bool(run.settings.seconds or run.settings.updates) and not self._past_budget
        updates, elapsed = run.updates, run.elapsed
        if not run.finished:
            run.advance(CHUNK_SECONDS)
        if run.elapsed > elapsed and run.updates > updates:
            rate = (run.updates - updates) / (run.elapsed - elapsed)
            self.rate = 0.8 * self.rate + 0.2 * rate if self.rate else rate
        self.stage = run.stage
        self.fraction = run.fraction if budget or run.settings.runs or run.settings.model == "hdbcs" else None
        if run.finished or (budget and run.done):
            self._show()
            self._change("running", "finished" if run.finished else "paused", lambda: None)
        elif time.monotonic() >= self._due:
            self._show()

    def _follow_settings(self, run: Run) -> None:
        wanted, had = self.settings, run.settings
        if (wanted.prior, wanted.scale) != (had.prior, had.scale):
            run.retune(prior=wanted.prior, scale=wanted.scale)
        if (wanted.updates, wanted.seconds) != (had.updates, had.seconds):
            run.extend(wanted.updates, wanted.seconds)
        if run.settings is not had:
            self._due, self._past_budget = 0.0, False

    def _show(self) -> None:
        if self._run and self.state != "closed":
            began = time.thread_time()
            self._publish(self, self._run.result(resumable=False))
            self._due = time.monotonic() + max(SNAPSHOT_SECONDS, (time.thread_time() - began) / SNAPSHOT_SHARE)
