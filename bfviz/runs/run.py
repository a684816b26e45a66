"""A run in progress, and `fit`, which sees one through."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from bfviz.data import Dataset, Prepared, load, prepare
from bfviz.engine.mcmc.ensemble import Ensemble
from bfviz.engine.mcmc.sampler import Sampler
from bfviz.engine.mcmc.saving import State
from bfviz.errors import InputError
from bfviz.result import Result, label
from bfviz.runs.problem import make_problem, make_sampler, prior_of, screen_once
from bfviz.settings import DEFAULT_SECONDS, LOAD_OPTIONS, Settings, cores

Progress = Callable[["Run"], bool | None]
_compiled: set[tuple] = set()


def fit(data: Any, *, executor: Executor | None = None, progress: Progress | None = None, **options: Any) -> Result:
    """Sample networks for `data`: a path, a loaded file or a DataFrame. The options are `Settings` and `load`'s.

    `progress` is called with the run a few times a second, and may return True to stop it.
    """
    return Run(*prepared_for(data, options), executor).complete(progress)


def prepared_for(data: Any, options: Mapping[str, Any]) -> tuple[Prepared, Settings]:
    """Check the options, then read and prepare `data` as far as it needs."""
    reading = {name: value for name, value in options.items() if name in LOAD_OPTIONS}
    settings = Settings.of({name: value for name, value in options.items() if name not in reading})
    if reading and isinstance(data, Dataset | Prepared):
        raise InputError(f"These data are already read, so it is too late for {min(reading)}. Give it to bfviz.load.")
    data = load(data, **reading) if reading else data
    return data if isinstance(data, Prepared) else prepare(data, settings), settings


class Run:
    """Drive it from one thread; it spreads its chains over `executor`, or over threads of its own."""

    def __init__(self, data: Prepared, settings: Settings, executor: Executor | None = None) -> None:
        self.data = data
        self.settings = replace(settings, chains=settings.chains or min(max(cores(), 2), 8))
        self.elapsed = 0.0  # seconds of work, without compilation and pauses
        self.positions: dict[str, tuple[float, float]] = {}
        self.retuned = False
        self._problem = make_problem(data, self.settings)
        self._executor = executor or ThreadPoolExecutor(min(self.settings.chains or 1, cores()), "bfviz-chain")
        self._saved: State | None = None
        self._since = (0, 0.0)  # the updates and seconds from which the budget counts
        self._rate = 2e4  # updates a second in each chain, as last seen

    def restore(self, state: State, updates: int, seconds: float) -> None:
        """Have a new run carry on from a result's state, with its budget counted afresh."""
        self._saved, self.elapsed, self._since = state, seconds, (updates, seconds)

    def extend(self, updates: int | None = None, seconds: float | None = None) -> None:
        """Set a new budget, counted from now. With neither: until converged, or the default time."""
        self.settings = replace(self.settings, updates=updates, seconds=seconds)
        self._since = self.updates, self.elapsed

    @cached_property
    def _sampler(self) -> Sampler:
        _compile(self.settings, bool(len(self._problem.missing)))
        began = time.perf_counter()
        sampler = make_sampler(self.data, self.settings, self._problem)
        if self._saved:
            sampler.restore(self._saved)
        else:
            screen_once(self.data, self._problem)
            self.elapsed += time.perf_counter() - began
        return sampler

    @property
    def _started(self) -> bool:
        return "_sampler" in vars(self)

    @property
    def updates(self) -> int:
        return self._sampler.updates if self._started else self._since[0]

    @property
    def converged(self) -> bool:
        return self._started and self._sampler.converged

    @property
    def stage(self) -> str:
        return self._sampler.stage if self._started else "Screening pairs"

    @property
    def finished(self) -> bool:
        """Whether work that comes to an end by itself, as HdBCS and published runs do, has done so."""
        return self._started and self._sampler.progress >= 1

    @property
    def fraction(self) -> float:
        """How much of the budget or of the work is done."""
        done = self._sampler.progress if self._started else 0.0
        if self.settings.updates:
            done = max(done, (self.updates - self._since[0]) / self.settings.updates)
        return min(max(done, (self.elapsed - self._since[1]) / self._seconds), 1.0)

    @property
    def done(self) -> bool:
        return self.fraction >= 1 or (self.converged and not (self.settings.updates or self.settings.seconds))

    @property
    def _seconds(self) -> float:
        open_ended = self.settings.updates or self.settings.runs or self.settings.model == "hdbcs"
        return self.settings.seconds or (np.inf if open_ended else DEFAULT_SECONDS)

    def advance(self, seconds: float = 0.1) -> None:
        """Work for about this long. It stops short once, exactly where the run becomes `done`."""
        sampler, was_done = self._sampler, self.done
        screen_once(self.data, self._problem)  # A saved run opens without.
        deadline = self.elapsed + seconds
        deadline = deadline if was_done else min(deadline, self._since[1] + self._seconds)
        while not self.finished:
            count = max(int(self._rate * (deadline - self.elapsed)), 256)
            if self.settings.updates and not was_done:
                count = min(count, -((self.updates - self._since[0] - self.settings.updates) // len(sampler.lanes)))
            before, began = sampler.updates, time.perf_counter()
            sampler.advance(count, self._executor)
            took = time.perf_counter() - began
            self.elapsed += took
            self._rate = min(max(sampler.updates - before, 1) / len(sampler.lanes) / took, 8 * self._rate)
            if self.elapsed > deadline - seconds / 4 or self.done != was_done:
                break

    def complete(self, progress: Progress | None = None) -> Result:
        """Advance until the run is `done`, or `progress` returns True."""
        # Chains that travel to other processes leave their caches behind, so they go less often.
        seconds = 0.2 if isinstance(self._executor, ThreadPoolExecutor) else 3.0
        while True:
            self.advance(seconds)
            if (progress and progress(self)) or self.done:
                return self.result()

    def retune(self, **changes: Any) -> None:
        """Change `prior` or `scale`, and carry on from the current graphs with fresh estimates and a fresh budget.

        A new prior without a scale takes its own default.
        """
        if changes.get("prior", self.settings.prior) != self.settings.prior and self.settings.scale != "auto":
            changes.setdefault("scale", None)
        if changes.keys() - {"prior", "scale"}:
            raise InputError("Only the prior and the scale can change during a run. Start a new one for the others.")
        self.settings = replace(self.settings, **changes)
        if self._started or self._saved:
            if isinstance(self._sampler, Ensemble):
                self._sampler.retune(*prior_of(self.settings))
                self.retuned = True
            else:  # Work that comes to an end starts again.
                self._saved = None
                del self._sampler
        self._since = self.updates, self.elapsed

    def result(self, resumable: bool = True) -> Result:
        """Where the run stands. Leaving out the chains' state is quicker, but then it cannot be saved or resumed."""
        sampler = self._sampler
        result = label(self.data, self.settings, sampler.summary(), sampler.scale, sampler.updates, self.elapsed)
        state = sampler.state() if resumable else None
        return replace(result, state=state, positions=dict(self.positions), retuned=self.retuned)


def compile_kernels(progress: Callable[[float, str], None] | None = None) -> None:
    """Compile what a first run needs, or load it from disk. Other models are compiled when they are first used."""
    from bfviz.engine.moves.graph import held_back

    report = progress or (lambda _share, _text: None)
    _compile(Settings(), True, report)
    report(0.9, "Compiling the diagnostics")
    chain = _rehearsal(Settings(), False)._sampler.lanes[0]
    held_back(chain.walker, chain.replicas.rows[0])
    report(1.0, "Ready")


def _compile(settings: Settings, missing: bool, report: Callable[[float, str], None] = lambda *_: None) -> None:
    """Run a tiny table through the same kernels, so that compilation stays out of every budget."""
    kind = settings.model, settings.published, settings.gaussian, missing
    if kind not in _compiled:
        report(0.0, "Compiling the scores")
        run = _rehearsal(settings, missing)
        report(0.35, "Compiling the sampler")
        run._sampler.advance(2000, run._executor)
        while run._sampler.ends and not run.finished:
            run._sampler.advance(10**6, run._executor)
        report(0.75, "Compiling the summaries")
        run.result()
        _compiled.add(kind)


def _rehearsal(settings: Settings, missing: bool) -> Run:
    import pandas as pd

    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 4)).cumsum(axis=1), columns=list("abcd"))
    frame.iloc[0, 0] = np.nan if missing else 0.0
    kind = {"model": settings.model, "published": settings.published, "data_type": settings.data_type}
    settings = Settings.of(kind | {"chains": 1, "sweeps": 1})
    run = Run(prepare(frame, settings), settings)
    run._sampler = make_sampler(run.data, run.settings, run._problem)
    return run
