"""Everything that one tab shows: data, settings, the latest result, and how it is being looked at. No widgets."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import param

import bfviz
from bfviz.data import OrientationError, load, prepare
from bfviz.errors import InputError
from bfviz.examples import EXAMPLES
from bfviz.session import warmup
from bfviz.session.jobs import Desk, Job, check_room, explained
from bfviz.session.positions import LiveLayout, Placement
from bfviz.session.runner import CHAIN_THREADS, LIVE, LONG_SECONDS, Runner
from bfviz.session.sources import Source
from bfviz.settings import DEFAULT_SCALE, Settings

if TYPE_CHECKING:
    from bfviz.data import Dataset, Prepared
    from bfviz.result import Result, Run

_PREPARATION = ("gaussian", "levels", "rank_samples", "variables", "associated_with", "columns", "group", "missing")
_PREPARING = "Preparing the variables"


class SetAside(NamedTuple):
    """A long run that a click has replaced."""

    result: Result
    source: Source | None
    dataset: Dataset | None


class Store(Desk, Placement):
    """Values are replaced and never changed in place, so any thread may read them. Use the methods to write."""

    source = param.Parameter(doc="The Source of the data, if they came from a file.")
    dataset = param.Parameter(doc="The table as read. None for a saved run, which holds only prepared data.")
    data = param.Parameter(doc="The Prepared data.")
    settings = param.Parameter(Settings())
    result = param.Parameter(doc="The latest Result, or None before Start. To save it, use `snapshot`.")
    question = param.Parameter(doc="A Source whose orientation the user must give, with its OrientationError.")
    set_aside = param.Parameter(doc="The last SetAside, which `bring_back` shows again, or None.")
    left_behind = param.Dict({}, doc="Long runs of this browser's closed tabs, in words, by the id of their store.")
    selection = param.Parameter((), doc="Names: one variable, the ends of an edge, or the members of a clique.")
    groups = param.Parameter(doc="Node colours: None, 'cluster', or a mapping from variables to an annotation.")
    page = param.String("Network")
    dark = param.Boolean(False)
    presenting = param.Boolean(False)

    def __init__(self, result: Result | None = None, **params: Any) -> None:
        super().__init__(**params)
        self.runner: Runner | None = None
        self.saved_seconds = 0.0  # how long the run had gone on when it was last saved
        self._prepared_with = self.settings
        self._resumable: Result | None = None
        self._start_when_loaded = False
        if result:
            self.adopt(result)

    @property
    def state(self) -> str:
        """One of "ready", "running", "pausing", "paused" and "finished"."""
        runner = self.runner
        if self._start_when_loaded:
            return "running"
        return runner.state if runner and runner.state != "closed" else "paused" if self.result else "ready"

    @property
    def scale(self) -> float:
        """The scale as a number: the one set, the one that the run chose, or the prior's default."""
        settings, result = self.settings, self.result
        if settings.scale == "auto" and result and result.settings.prior == settings.prior:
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
    def unsaved(self) -> float:
        """The seconds of sampling that would be lost with this store."""
        result = self.result
        return result.seconds - self.saved_seconds if result else 0.0

    # Data. Nothing that is open changes until its replacement has been read and prepared.

    @property
    def _loading(self) -> bool:
        return "data" in self.jobs or "upload" in self.jobs

    def untrack(self, job: Job) -> None:
        with self._lock:
            if self.jobs.get("data") is job:
                self.settings = self._prepared_with
            super().untrack(job)
            self._start_when_loaded &= self._loading

    def check_data(self) -> None:
        if self.data is None:
            raise InputError("There are no data to run on. Choose an example, or upload a file.")

    def open(self, source: Source, settings: Settings | None = None) -> Job:
        """Read a file, or a saved run, in the background."""
        wanted = settings or self._settings_for(source)

        def read(job: Job) -> Callable[[], None]:
            if source.saved_run:
                return partial(self._adopt_saved, bfviz.open_run(source.path), source)
            try:
                dataset = load(source.path, **source.options)
            except OrientationError as error:
                question = (source, error)
                return lambda: self._ask(question)
            job.report(None, "preparing the variables")
            data = prepare(dataset, wanted)
            return lambda: self._use(source, dataset, data, wanted)

        self.message, self.question, self.settings = None, None, self._prepared_with
        return self._launch("data", f"Reading {source.path.name}", read, lambda use: use())

    def _settings_for(self, source: Source) -> Settings:
        """New data keep the user's model and prior, and nothing that was chosen for the old data."""
        old, new = (EXAMPLES[s.example].options if s and s.example else {} for s in (self.source, source))
        names = ("prior", "scale") if source.example else ("model", "prior", "scale")
        return Settings.of({name: getattr(self.settings, name) for name in names if name not in old} | new)

    def _ask(self, question: tuple[Source, OrientationError]) -> None:
        self.question, self._start_when_loaded = question, False

    def _use(self, source: Source | None, dataset: Dataset | None, data: Prepared, settings: Settings) -> None:
        start = self._start_when_loaded
        self.reset()
        if source is not self.source:
            self.groups, self._dragged = None, {}
        self.source, self.dataset, self.data, self.positions = source, dataset, data, dict(self._dragged)
        self.settings = self._prepared_with = settings
        if start:
            self._play()

    def adopt(self, result: Result, source: Source | None = None, dataset: Dataset | None = None) -> None:
        """Show a finished or saved result, paused, so that Start resumes it."""
        with self._lock:
            same = result.data is self.data
            start, self._start_when_loaded = self._start_when_loaded, False
            positions = self.positions if same else {}
            self._use(self.source if same else source, self.dataset if same else dataset, result.data, result.settings)
            self._dragged = dict(result.positions) or self._dragged
            self.positions = positions | self._dragged
            self.arrange(result)
            self.result, self._resumable = result, result if result.state else None
            if start:
                self._play()

    def _adopt_saved(self, result: Result, source: Source) -> None:
        self.adopt(result, source)
        self.saved_seconds = result.seconds

    def bring_back(self) -> None:
        with self._lock:
            if earlier := self.set_aside:
                self.cancel("data")
                self.set_aside = None
                self.adopt(*earlier)

    def copy(self) -> Store:
        """A store of its own with the same data and run, which carries on from where this one is."""
        twin = Store(page=self.page, dark=self.dark, threshold=self.threshold, kept=self.kept)
        if self.data:
            twin._use(self.source, self.dataset, self.data, self._prepared_with)
        if self.result:
            twin.adopt(self.snapshot())
            twin.saved_seconds = self.saved_seconds
        return twin

    def configure(self, **options: Any) -> None:
        """Change settings. The run carries on under a new prior, scale or budget; anything else starts it afresh."""
        with self._lock:
            old, new = self.settings, replace(self.settings, **options)
            changed = {name for name in options if getattr(old, name) != getattr(new, name)}
            if not changed:
                return
            if (job := self.jobs.get("data")) and job.label != _PREPARING:
                raise InputError("The data are still being read. Try again when they are open.")
            self.touch()
            self.message, running = None, self.state == "running"
            if job or any(getattr(old, name) != getattr(new, name) for name in _PREPARATION):
                self._prepare(new, running)
                return
            if self.data and (new.required or new.forbidden):
                from bfviz.runs.problem import make_problem

                make_problem(self.data, new)  # Refuses a misspelt name before the run is given up for it.
            self.settings = self._prepared_with = new
            if changed <= LIVE and not new.runs and self.state != "finished":
                if self.runner:
                    self.runner.settings = new
            else:
                self.reset()
                if running:
                    self.start()

    def _prepare(self, settings: Settings, start: bool) -> None:
        if (dataset := self.dataset) is None:
            raise InputError("A saved run holds only prepared data. Open the original file to prepare them otherwise.")
        self.settings, self._start_when_loaded = settings, start
        self._launch(
            "data",
            _PREPARING,
            lambda job: prepare(dataset, settings),
            lambda data: self._use(self.source, dataset, data, settings),
        )

    # The run

    def start(self) -> None:
        with self._lock:
            if self._loading:
                self._start_when_loaded = True
            elif self.state in ("ready", "pausing", "paused"):
                self.check_data()
                self._play()

    def _play(self) -> None:
        """Does not wait for the upload's own job, which may outlast the reading of a small file."""
        check_room()
        self.touch()
        self.message = None
        if not self.runner or self.runner.state == "closed":
            self.runner = self._new_runner()
        self.runner.play()

    def _new_runner(self) -> Runner:
        data, settings, saved = self.data, self.settings, self._resumable
        source, dataset = self.source, self.dataset

        def begin() -> Run:
            from bfviz.result import Run

            return saved.reopen(CHAIN_THREADS) if saved else Run(data, settings, CHAIN_THREADS)

        def set_aside(result: Result) -> None:
            self.set_aside = SetAside(result, source, dataset)

        publish = partial(self._publish, LiveLayout(formed=bool(saved)))
        return Runner(self, settings, begin, publish, self._fail, set_aside)

    def pause(self) -> None:
        with self._lock:
            self._start_when_loaded = False
            if self.runner:
                self.runner.pause()

    def reset(self) -> None:
        with self._lock:
            if self.runner and self.runner.state != "closed":
                self.runner.close()
            elif self.unsaved >= LONG_SECONDS:
                self.set_aside = SetAside(self.result, self.source, self.dataset)
            self.saved_seconds = 0.0
            self.runner = self.result = self._resumable = None
            self.selection, self.positions, self._start_when_loaded = (), dict(self._dragged), False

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

    def _publish(self, layout: LiveLayout, runner: Runner, result: Result) -> None:
        before = self.positions
        placed = layout.place(result, self.drawn(result), before, self._dragged)
        with self._lock:
            if runner is self.runner:
                self._move_to(placed if self.positions is before else placed | self.positions)
                self.result = result

    def _fail(self, runner: Runner, error: Exception) -> None:
        text = explained(error)
        with self._lock:
            if runner is self.runner:
                if runner.checkpoint:
                    self.result = self._resumable = runner.checkpoint
                if not isinstance(error, InputError):
                    start = "carries on from a recent checkpoint" if self._resumable else "begins afresh"
                    text = f"The run stopped. {text} Start {start}."
                self.say(text, "error")
