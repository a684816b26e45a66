"""Driving one tab's run on the data that are open: starting, pausing, showing and keeping it."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from bfviz.errors import InputError
from bfviz.session import warmup
from bfviz.session.jobs import Job, explained
from bfviz.session.keeper import Keeper
from bfviz.session.library import KeptRun, Library
from bfviz.session.opening import OpenData
from bfviz.session.origin import Origin, Outcome
from bfviz.session.positions import LiveLayout, Placement
from bfviz.session.runner import CHAIN_THREADS, Runner
from bfviz.session.workspace import Slot, Workspace, check_room
from bfviz.settings import DEFAULT_SCALE, PRIOR_NAMES, Settings

if TYPE_CHECKING:
    from bfviz.data import Prepared
    from bfviz.result import Result, Run

T = TypeVar("T")


class Driver(Workspace, Placement):
    """The part of a session that runs on `data` under `settings`. It changes neither."""

    def __init__(self, library: Library | None = None) -> None:
        super().__init__()
        self.address = secrets.token_urlsafe(9)  # names the session in the address of its tab
        self.library = library or Library()
        self.settings = Settings()  # as the controls show them, which is ahead of `data` while they are prepared
        self.result: Result | None = None  # the latest. To save it, use `snapshot`.
        self.runner: Runner | None = None
        self._open = OpenData()
        self._keeper = self._new_keeper()
        self._resumable: Result | None = None
        self._start_when_loaded = False

    @property
    def data(self) -> Prepared | None:
        return self._open.data

    @property
    def loading(self) -> bool:
        return "data" in self.jobs or "upload" in self.jobs

    @property
    def state(self) -> str:
        """One of "ready", "running", "pausing", "paused" and "finished"."""
        runner = self.runner
        if self._start_when_loaded:
            return "running"
        return runner.state if runner and runner.state != "closed" else "paused" if self.result else "ready"

    @property
    def outdated(self) -> bool:
        """Whether `result` was sampled under another prior or scale than the controls show."""
        settings, result = self.settings, self.result
        if result is None:
            return False
        return settings.prior != result.settings.prior or settings.scale not in (result.settings.scale, result.scale)

    @property
    def scale(self) -> float:
        """The scale as a number: the one set, the one that the run chose, or the prior's default."""
        settings, result = self.settings, self.result
        if result and not self.outdated:
            return result.scale
        return settings.scale if isinstance(settings.scale, float) else DEFAULT_SCALE[settings.prior]

    @property
    def warm(self) -> bool:
        """Whether Bayes factors can be computed without holding up the page."""
        return self.seen is None or warmup.statistics_ready.is_set()

    @property
    def load(self) -> int:
        return super().load + (self.state == "running")

    @property
    def kept_run(self) -> KeptRun | None:
        """The run's line in the library's list, if it has one."""
        kept = self._keeper.kept
        return kept and self.library.find(kept.key)

    def origin(self, ignoring: Collection[str] = ()) -> Origin:
        """The data and settings now in force, less the options that a result does not depend on."""
        return self._open.origin(self.settings, ignoring)

    def compute(self, slot: Slot[Outcome[T]], label: str, work: Callable[[Job], T], origin: Origin) -> Job:
        """As `launch`, and keep the result together with what it was made from."""
        return self.launch(slot, label, lambda job: Outcome(work(job), origin))

    def check_ready(self) -> Prepared:
        """The data, or an `InputError` that says why nothing can be sampled."""
        self.check_entries()
        if (data := self.data) is None:
            raise InputError("There are no data to run on. Choose an example, or upload a file.")
        return data

    def start(self) -> None:
        with self._lock:
            if self.loading:
                self._start_when_loaded = True
            elif self.state in ("ready", "pausing", "paused"):
                self._play()

    def pause(self) -> None:
        with self._lock:
            self._start_when_loaded = False
            if self.runner:
                self.runner.pause()

    def reset(self) -> None:
        """Give up the run. If it is long, it stays in the library."""
        with self._lock:
            self._keeper.follow(self.look())
            if self.runner:
                self.runner.close()
            self.runner = self.result = self._resumable = None
            self._keeper, self._start_when_loaded = self._new_keeper(), False
            self.clear_positions()

    def close(self) -> None:
        self.reset()
        for key in self.jobs:
            self.cancel(key)

    def latest(self) -> Result:
        if (result := self.result) is None:
            raise InputError("There is no result yet. Press Start first.")
        return result

    def snapshot(self) -> Result:
        """The run as it stands, with the positions on screen, fit to save, resume or export. May wait for a chunk."""
        runner, result = self.runner, self.latest()
        if runner and runner.state != "closed":
            result = runner.snapshot() or result
        return replace(result, positions=dict(self.positions))

    def keep_run(self) -> None:
        """Put the run in the library, however short it is. May wait for a chunk."""
        keeper = self._keeper
        keeper.follow(self.look())
        keeper.keep(self.snapshot(), asked=True)

    def keep_result(self, result: Result, name: str) -> None:
        """Put any other result in the library."""
        listing = replace(_listing(OpenData(data=result.data), result), name=name)
        Keeper(self.library, "", lambda _: listing, partial(self.say, kind="error")).keep(result, asked=True)

    def attend(self, connected: bool, hidden: bool) -> bool:
        with self._lock:
            self._keeper.follow(self.look())
        return super().attend(connected, hidden)

    def _restart(self, wanted: bool) -> None:
        """Start if `wanted`. What stands in the way is no fault of the change that led here, so it is only said."""
        if wanted:
            try:
                self._play()
            except InputError as error:
                self.say(str(error), "error")

    def _play(self) -> None:
        data, settings, saved = self.check_ready(), self.settings, self._resumable
        check_room(besides=self.jobs.get("data"))
        self.touch()
        self.message = None

        def begin() -> Run:
            from bfviz.result import Run

            return saved.reopen(CHAIN_THREADS) if saved else Run(data, settings, CHAIN_THREADS)

        if not self.runner or self.runner.state == "closed":
            publish = partial(self._publish, LiveLayout(settled=self.positions != self._dragged or bool(saved)))
            self.runner = Runner(self, settings, self._keeper, begin=begin, publish=publish, fail=self._fail)
        self.runner.play()

    def _new_keeper(self, kept: KeptRun | None = None) -> Keeper:
        return Keeper(self.library, self.address, partial(_listing, self._open), partial(self.say, kind="error"), kept)

    def _publish(self, layout: LiveLayout, runner: Runner, result: Result) -> None:
        before = self.positions
        placed = layout.place(result, self.threshold, before, self._dragged)
        with self._lock:
            if runner is self.runner:
                self._move_to(placed if self.positions is before else placed | self.positions)
                self.result = result
                self._keeper.follow(self.look())

    def _fail(self, runner: Runner, error: Exception) -> None:
        text = explained(error)
        with self._lock:
            if runner is self.runner:
                if runner.checkpoint:
                    self.result = self._resumable = runner.checkpoint
                if not self._resumable:
                    self._keeper = self._new_keeper()
                if not isinstance(error, InputError):
                    start = "carries on from a recent checkpoint" if self._resumable else "begins afresh"
                    text = f"The run stopped. {text} Start {start}."
                self.say(text, "error")


def _listing(table: OpenData, result: Result) -> KeptRun:
    origin = table.origin(result.settings)
    plain_example = table.source.example if table.source and not table.source.options else None
    model, data = result.model_spec, table.source and table.source.example or origin.name
    prior = f" · {PRIOR_NAMES[result.settings.prior]} {result.scale:.3g}" if model.takes_prior else ""
    name = f"{data} · {model.title}{prior}"
    return KeptRun(name, origin.settings_in_words(), example=plain_example)
