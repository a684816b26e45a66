"""The life of one tab's data and run."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeVar

import bfviz
from bfviz.data import load, prepare
from bfviz.errors import InputError
from bfviz.examples import EXAMPLES
from bfviz.notes import Note
from bfviz.session import warmup
from bfviz.session.jobs import Job, explained
from bfviz.session.keeper import Keeper
from bfviz.session.library import KeptRun, Library, Look
from bfviz.session.opening import PREPARATION, OpenData, Question, open_table, open_upload
from bfviz.session.origin import Origin, Outcome
from bfviz.session.positions import LiveLayout, Placement
from bfviz.session.runner import CHAIN_THREADS, LIVE, Runner
from bfviz.session.sources import Source
from bfviz.session.workspace import SAMPLING, Slot, Workspace, check_room
from bfviz.settings import DEFAULT_SCALE, LOAD_OPTIONS, PRIOR_NAMES, Settings

if TYPE_CHECKING:
    from bfviz.data import Dataset, Prepared
    from bfviz.result import Result, Run

T = TypeVar("T")
_EFFORT = ("seconds", "updates", "chains")  # These change how exact a result is, and not what it is a result of.
_NEED_THE_FILE = (*LOAD_OPTIONS, *PREPARATION)


class Session(Workspace, Placement):
    """Nothing that is open changes until its replacement has been read and prepared."""

    def __init__(self, result: Result | None = None, library: Library | None = None) -> None:
        super().__init__()
        self.address = secrets.token_urlsafe(9)  # names the session in the address of its tab
        self.library = library or Library()
        self.settings = Settings()  # as the controls show them, which is ahead of `data` while they are prepared
        self.result: Result | None = None  # the latest. To save it, use `snapshot`.
        self.question: Question | None = None
        self.last_asked: Source | None = None  # the latest file to be opened, even if that failed
        self.unread: Source | None = None  # a refused file, which other options of reading may open
        self.runner: Runner | None = None
        self._open = OpenData()
        self._keeper = self._new_keeper()
        self._reading: Callable[[], object] | None = None  # starts the reading in progress again
        self._being_read: Source | None = None
        self._resumable: Result | None = None
        self._start_when_loaded = False
        if result:
            self.adopt(result)

    @property
    def source(self) -> Source | None:
        return self._open.source

    @property
    def dataset(self) -> Dataset | None:
        """The table as it was read. A saved run has none."""
        return self._open.dataset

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
        return _origin(self._open, self.settings, ignoring)

    def compute(self, slot: Slot[Outcome[T]], label: str, work: Callable[[Job], T], origin: Origin) -> Job:
        """As `launch`, and keep the result together with what it was made from."""
        return self.launch(slot, label, lambda job: Outcome(work(job), origin))

    # Data and settings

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

    # The run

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


def _origin(table: OpenData, settings: Settings, ignoring: Collection[str] = ()) -> Origin:
    options = {"model": settings.model, "prior": settings.prior} | settings.changed()
    options = {name: value for name, value in options.items() if name not in (*ignoring, *_EFFORT)}
    if table.source and table.source.example:
        return Origin(table.source, EXAMPLES[table.source.example].title, options)
    return Origin(table.source or table.data, table.data and table.data.source or "Your data", options)


def _listing(table: OpenData, result: Result) -> KeptRun:
    origin = _origin(table, result.settings)
    plain_example = table.source.example if table.source and not table.source.options else None
    model, data = result.model_spec, table.source and table.source.example or origin.name
    prior = f" · {PRIOR_NAMES[result.settings.prior]} {result.scale:.3g}" if model.takes_prior else ""
    name = f"{data} · {model.title}{prior}"
    return KeptRun(name, origin.settings_in_words(), example=plain_example)
