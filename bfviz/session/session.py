"""Opening one tab's data and changing its settings, and what becomes of its run then."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeVar

import bfviz
from bfviz.data import load, prepare
from bfviz.errors import InputError
from bfviz.examples import EXAMPLES
from bfviz.notes import Note
from bfviz.session.driving import Driver
from bfviz.session.jobs import Job
from bfviz.session.library import KeptRun, Library, Look
from bfviz.session.opening import PREPARATION, OpenData, Question, open_table, open_upload
from bfviz.session.runner import LIVE
from bfviz.session.sources import Source
from bfviz.session.workspace import SAMPLING
from bfviz.settings import LOAD_OPTIONS, Settings

if TYPE_CHECKING:
    from bfviz.data import Dataset
    from bfviz.result import Result

T = TypeVar("T")
_NEED_THE_FILE = (*LOAD_OPTIONS, *PREPARATION)


class Session(Driver):
    """Nothing that is open changes until its replacement has been read and prepared."""

    def __init__(self, result: Result | None = None, library: Library | None = None) -> None:
        super().__init__(library)
        self.question: Question | None = None
        self.last_asked: Source | None = None  # the latest file to be opened, even if that failed
        self.unread: Source | None = None  # a refused file, which other options of reading may open
        self._reading: Callable[[], object] | None = None  # starts the reading in progress again
        self._being_read: Source | None = None
        if result:
            self.adopt(result)

    @property
    def source(self) -> Source | None:
        return self._open.source

    @property
    def dataset(self) -> Dataset | None:
        """The table as it was read. A saved run has none."""
        return self._open.dataset

    def open(self, source: Source, settings: Settings | None = None) -> Job:
        """Read a file, or a saved run, in the background. Without `settings`, what the user has set carries over."""
        with self._lock:
            before, self.last_asked = replace(self._open, settings=self.settings), source
            if source.saved_run:
                return self._load(source.path.name, lambda job: bfviz.open_run(source.path), self.adopt)

            def read(job: Job) -> OpenData | Question:
                report = partial(job.report, None)
                try:
                    if source.may_annotate and not settings:
                        return open_upload(source, before, report)
                    return open_table(source, before, settings, report)
                except InputError:
                    if not (job.cancelled or source.same_files(before.source)):
                        self.unread = source
                    raise

            job = self._load(source.path.name, read, self._receive)
            self._reading, self._being_read = lambda: self.open(source, settings and self.settings), source
            self.settings = settings or self.settings
            return job

    def reread(self, **options: Any) -> None:
        """Read the open or `unread` file again with other options of `bfviz.load`. None restores a default."""
        with self._lock:
            if not (source := self._being_read or self.unread or self.source):
                raise InputError("A saved run holds only prepared data. Open the original file to read it otherwise.")
            self.withdraw(options)
            running = self.state == "running"
            self.open(source.with_options(**options))
            self._start_when_loaded = running

    def give_up_unread(self) -> None:
        with self._lock:
            if self.unread:
                self.unread = None
                self.withdraw(LOAD_OPTIONS)

    def can_follow(self, note: Note) -> bool:
        """Whether a note gives advice that can be taken. A saved run's data cannot be prepared again."""
        return bool(note.options) and (bool(self.dataset) or note.options.keys().isdisjoint(_NEED_THE_FILE))

    def follow(self, note: Note) -> None:
        """Set the options that a note advises. If there was a result, a run starts to replace it."""
        with self._lock:
            had_result, options = self.result is not None, {}
            for option, value in note.options.items():
                in_force = getattr(self.settings, option, None)
                options[option] = {**in_force, **value} if isinstance(in_force, Mapping) and value else value
            if reading := {option: options.pop(option) for option in LOAD_OPTIONS if option in options}:
                self.give_up_unread()
                self.reread(**reading)
            self.configure(**options)
            if had_result:
                self.start()

    def reopen(self, run: KeptRun) -> Job:
        """Show a run of the library as it was left. An example's table is read again, so that all options work."""

        def read(job: Job) -> Callable[[], None]:
            result, look = self.library.open(run)
            table = None
            if run.example in EXAMPLES:
                dataset = load((source := Source.of_example(run.example)).path)
                table = OpenData(source, dataset, prepare(dataset, result.settings))
            return partial(self.adopt, result, table, look, run)

        return self._load(run.name, read, lambda adopt: adopt())

    def adopt(
        self, result: Result, table: OpenData | None = None, look: Look | None = None, kept: KeptRun | None = None
    ) -> None:
        """Show a finished or saved result, paused, so that Start resumes it. `table` is where its data came from."""
        with self._lock:
            start, same = self._start_when_loaded, result.data is self.data
            look = look or (self.look() if same else {}) | ({"dragged": result.positions} if result.positions else {})
            table = table or (self._open if same else OpenData())
            self._use(replace(table, data=table.data or result.data, settings=result.settings, remark=""))
            self.restore_look(look)
            self.arrange(result)
            self.result, self._resumable = result, result if result.state else None
            self._keeper = self._new_keeper(kept)
            self._keeper.follow(self.look())
            self._restart(start)

    def configure(self, **options: Any) -> None:
        """Change settings. The run carries on under a new prior, scale or budget; anything else starts it afresh."""
        with self._lock:
            old, new = self.settings, replace(self.settings, **options)
            self.withdraw(options)
            changed = {name for name in options if getattr(old, name) != getattr(new, name)}
            if not changed:
                return
            self.touch()
            self.message, running = None, self.state == "running"
            if "data" in self.jobs:
                if not self._reading:
                    raise InputError("A saved run is being opened. Try again when it shows.")
                self.settings = new
                self._reading()
            elif not changed.isdisjoint(PREPARATION) or old.gaussian != new.gaussian or self._lacks_numbers(new):
                self._prepare(new)
                self._start_when_loaded = running
            else:
                self._check_names(new)
                self.settings, self._open = new, replace(self._open, settings=new)
                if not changed <= LIVE or new.runs or self.state == "finished":
                    positions = self.positions if changed <= LIVE else {}
                    self.reset()
                    self._move_to(positions)
                    self._restart(running)
                elif self.runner:
                    self.runner.settings = new

    def untrack(self, job: Job) -> None:
        with self._lock:
            if self.jobs.get("data") is job:
                self.settings, self._being_read = self._open.settings, None
            super().untrack(job)
            self._start_when_loaded &= self.loading

    def _load(self, name: str, read: Callable[[Job], T], done: Callable[[T], None]) -> Job:
        self.message = self.question = self._reading = self._being_read = None
        return self._launch("data", f"Reading {name}", read, done)

    def _prepare(self, settings: Settings | None = None) -> None:
        wanted = replace(self._open, settings=settings or self.settings, remark="")
        if wanted.dataset is None:
            raise InputError("A saved run holds only prepared data. Open the original file to prepare them otherwise.")

        def work(job: Job) -> OpenData:
            return replace(wanted, data=prepare(wanted.dataset, wanted.settings))

        self.settings, self._reading = wanted.settings, self._prepare
        self._launch("data", "Preparing the variables", work, self._receive)

    def _lacks_numbers(self, settings: Settings) -> bool:
        """Whether the data are a saved run's tables of levels, and the model needs the numbers."""
        return bool(self.data and not self.data.gaussian and not settings.model_spec.takes_tables)

    def _check_names(self, settings: Settings) -> None:
        """Refuse a misspelt name before the run is given up for it."""
        if self.data and (
            settings.required or settings.forbidden or settings.start or settings.known or settings.tiers
        ):
            from bfviz.runs.problem import make_problem

            make_problem(self.data, settings)

    def _receive(self, opened: OpenData | Question) -> None:
        self._being_read = None
        if isinstance(opened, Question):
            self.question, self.settings, self._start_when_loaded = opened, self._open.settings, False
            return
        start = self._start_when_loaded
        self._use(opened)
        self._restart(start)
        if opened.remark:
            self.say(opened.remark)

    def _use(self, opened: OpenData) -> None:
        self.reset()
        self.give_up_unread()
        if not (opened.source and self.source and opened.source.path == self.source.path):
            self.forget_look()
            self.withdraw(key for key, entry in self.refused.items() if entry.blocks == SAMPLING)
        self._open, self.settings = opened, opened.settings
        self._keeper = self._new_keeper()

    def copy(self) -> Self:
        """A session of its own with the same data, run and look, which carries on from where this one is."""
        twin = type(self)(library=self.library)
        twin.kept, twin.last_asked = self.kept, self.last_asked
        if self.result:
            twin.adopt(self.snapshot(), self._open, self.look(), self._keeper.kept)
        else:
            twin._use(self._open)
            twin.restore_look(self.look())
        return twin
