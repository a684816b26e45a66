"""A run in progress: its sampler, its budget and its history."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

from bfviz.data import Prepared
from bfviz.engine.mcmc.sampler import Sampler
from bfviz.engine.mcmc.saving import State
from bfviz.engine.mcmc.summary import PairProbabilities
from bfviz.errors import InputError
from bfviz.models import MODELS
from bfviz.models.base import Decision
from bfviz.runs import interactions, tables
from bfviz.runs.clock import working_seconds
from bfviz.runs.diagnostics import diagnose
from bfviz.runs.history import History, Stretch
from bfviz.runs.problem import first_history, make_problem, model_at_work
from bfviz.runs.snapshot import Snapshot
from bfviz.settings import DEFAULT_SECONDS, Settings, cores

FEWEST_CHAINS, MOST_CHAINS = 2, 8  # by default, with one a core
FIRST_RATE = 2e4  # updates a second in each chain: a guess that is low enough for any sampler
FASTEST_GROWTH = 8  # of the rate from one chunk to the next, so that one quick chunk cannot make the next too long
SMALLEST_CHUNK = 256  # updates
# Seconds between looks at a run. Chains that travel to other processes leave their caches behind, so go less often.
LOCAL_SECONDS, REMOTE_SECONDS = 0.2, 3.0


class Sampling:
    """Drive it from one thread; it spreads its chains over `executor`, or over threads of its own.

    With ``model="auto"``, its `data` and the model in its `history` may change once, when the choice is made.
    """

    def __init__(
        self, data: Prepared, settings: Settings, executor: Executor | None = None, history: History | None = None
    ) -> None:
        self.settings = replace(settings, chains=settings.chains or min(max(cores(), FEWEST_CHAINS), MOST_CHAINS))
        self.data = data if history else self._as_scored(data)
        self.history = history or first_history(self.data, self.settings)
        self.elapsed = 0.0  # seconds of work, without compilation and pauses
        self.positions: dict[str, tuple[float, float]] = {}
        self._problem = make_problem(self.data, self.settings, self.history)
        self._executor = executor or ThreadPoolExecutor(min(self.settings.chains or 1, cores()), "bfviz-chain")
        self._saved: State | None = None
        self._updates_before, self._seconds_before = 0, 0.0  # The budget counts from here.
        self._rate = FIRST_RATE

    def _as_scored(self, data: Prepared) -> Prepared:
        settings = self.settings
        left_open = settings.data_type == "auto" and settings.gaussian and settings.model_spec.takes_tables
        if data.gaussian != settings.gaussian and not left_open:
            raise InputError("The data was prepared for another data_type or model. Prepare it with these settings.")
        return settings.model_spec.data_for(data, settings)

    @classmethod
    def reopened(cls, snapshot: Snapshot, executor: Executor | None = None) -> Self:
        """A live copy of a run, with its budget counted afresh."""
        run = cls(snapshot.data, snapshot.settings, executor, snapshot.history)
        run.restore(snapshot.chain_state(), snapshot.updates, snapshot.seconds)
        run.positions = dict(snapshot.positions)
        return run

    def restore(self, state: State, updates: int, seconds: float) -> None:
        """Have a new run carry on from a sampler's state."""
        self._saved, self.elapsed = state, seconds
        self._updates_before, self._seconds_before = updates, seconds

    def extend(self, updates: int | None = None, seconds: float | None = None) -> None:
        """Set a new budget, counted from now. With neither: until converged, or the default time."""
        self.settings = replace(self.settings, updates=updates, seconds=seconds)
        self._updates_before, self._seconds_before = self.updates, self.elapsed

    @cached_property
    def sampler(self) -> Sampler:
        """Built when it is first needed, since that may take a while."""
        began = working_seconds()
        sampler = model_at_work(self.settings, self.history).sampler(self._problem, self.data, self.settings)
        if self._saved:
            sampler.restore(self._saved)
        else:
            self.elapsed += working_seconds() - began
        return sampler

    @property
    def _started(self) -> bool:
        return "sampler" in vars(self)

    @property
    def updates(self) -> int:
        return self.history.choosing_updates + self.sampler.updates if self._started else self._updates_before

    @property
    def converged(self) -> bool:
        return self._started and not self.history.choosing and self.sampler.converged

    @property
    def stage(self) -> str:
        return self.sampler.stage if self._started else "Screening pairs"

    @property
    def ends(self) -> bool:
        """Whether the work comes to an end by itself, as HdBCS and published runs do."""
        return MODELS[self.history.model].ends(self.settings)

    @property
    def finished(self) -> bool:
        """Whether work that `ends` has done so."""
        return self._started and self.sampler.progress >= 1

    @property
    def fraction(self) -> float:
        """How much of the budget or of the work is done."""
        done = self.sampler.progress if self._started else 0.0
        if self.settings.updates:
            done = max(done, (self.updates - self._updates_before) / self.settings.updates)
        return min(max(done, (self.elapsed - self._seconds_before) / self._seconds), 1.0)

    @property
    def done(self) -> bool:
        return self.fraction >= 1 or (self.converged and not (self.settings.updates or self.settings.seconds))

    @property
    def _seconds(self) -> float:
        return self.settings.seconds or (math.inf if self.settings.updates or self.ends else DEFAULT_SECONDS)

    def advance(self, seconds: float = 0.1) -> None:
        """Work for about this long. It stops short once, exactly where the run becomes `done`."""
        was_done = self.done
        deadline = time.perf_counter() + seconds
        while not self.finished:
            lanes, left = len(self.sampler.lanes), deadline - time.perf_counter()
            if not was_done:
                left = min(left, self._seconds_before + self._seconds - self.elapsed)
            count = max(int(self._rate * left), SMALLEST_CHUNK)
            if self.settings.updates and not was_done:
                count = min(count, math.ceil((self._updates_before + self.settings.updates - self.updates) / lanes))
            self._make_updates(count)
            if time.perf_counter() > deadline - seconds / 4 or self.done != was_done:
                break

    def _make_updates(self, count: int) -> None:
        sampler = self.sampler
        before, began, began_working = sampler.updates, time.perf_counter(), working_seconds()
        sampler.advance(count, self._executor)
        self.elapsed += working_seconds() - began_working
        rate = max(sampler.updates - before, 1) / len(sampler.lanes) / (time.perf_counter() - began)
        self._rate = min(rate, FASTEST_GROWTH * self._rate)
        if sampler.decision:
            self._commit(sampler.decision)

    def _commit(self, decision: Decision) -> None:
        """Go on with the model that was chosen."""
        self.history = replace(
            self.history,
            model=decision.model.name,
            choice=decision.reason,
            choosing=False,
            choosing_updates=self.updates - decision.sampler.updates,
        )
        self.data, self.sampler, self._saved, self._rate = decision.data, decision.sampler, None, FIRST_RATE

    def finish(self, progress: Callable[[Self], bool | None] | None = None) -> None:
        """Advance until the run is `done`, or `progress` returns True."""
        seconds = LOCAL_SECONDS if isinstance(self._executor, ThreadPoolExecutor) else REMOTE_SECONDS
        while True:
            self.advance(seconds)
            if (progress and progress(self)) or self.done:
                return

    def retune(self, **changes: Any) -> None:
        """Change `prior` or `scale`, and carry on from the current graphs with fresh estimates and a fresh budget.

        A new prior without a scale takes its own default.
        """
        if changes.keys() - {"prior", "scale"}:
            raise InputError("Only the prior and the scale can change during a run. Start a new one for the others.")
        if changes.get("prior", self.settings.prior) != self.settings.prior and self.settings.scale != "auto":
            changes.setdefault("scale", None)
        settings = replace(self.settings, **changes)
        if self.ends:  # Such work starts again.
            self._saved, self._updates_before = None, 0
            vars(self).pop("sampler", None)
        elif self._started or self._saved:
            self.history = self.history.after(self._stretch)
            self.sampler.retune(*settings.effect_prior)
        self.settings = settings
        self._updates_before, self._seconds_before = self.updates, self.elapsed

    @property
    def _stretch(self) -> Stretch:
        """The part of the run under the present prior, so far."""
        return Stretch(self.settings.prior, float(self.sampler.scale), self.updates)

    def snapshot(self, resumable: bool = True) -> Snapshot:
        """Where the run stands. Leaving out the chains' state is quicker, but then it cannot be saved or resumed."""
        data, settings, history, model = self.data, self.settings, self.history, MODELS[self.history.model]
        summary, scale = self.sampler.summary(), float(self.sampler.scale)
        summary.converged &= not history.choosing
        if len(summary.interactions.triples):
            summary = interactions.with_tests(summary, data.design, settings.prior, scale)
        edges, places = tables.edge_table(data, summary), summary.edges.members[:, :2]
        log_prior_odds = summary.log_prior_odds
        if log_prior_odds is None:
            links = round(summary.edges.probability.sum())
            log_prior_odds = model.graph_prior(settings, data.p, data.edge_weight).log_odds(links)
        recent = self.updates - (history.earlier[-1].updates if history.earlier else 0)
        return Snapshot(
            data=data,
            settings=settings,
            history=history,
            scale=scale,
            updates=int(self.updates),
            seconds=self.elapsed,
            converged=bool(summary.converged),
            log_posterior=summary.log_posterior,
            sampled_edges=edges,
            cliques=tables.clique_table(data, summary),
            arcs=tables.arc_table(data, summary),
            trace=tables.trace_table(summary, history.choosing_updates, [*history.earlier, self._stretch]),
            diagnostics=diagnose(summary, edges, model, settings, recent, self.elapsed * recent / max(self.updates, 1)),
            edge_places=places,
            by_chain=summary.edges.by_chain,
            pair_probabilities=summary.pairs or PairProbabilities(places, summary.edges.probability),
            log_prior_odds=log_prior_odds,
            curves=summary.curves,
            interactions=summary.interactions,
            hubs=summary.hubs,
            best=summary.best,
            graphs=summary.graphs,
            state=self.sampler.state() if resumable else None,
            positions=dict(self.positions),
        )
