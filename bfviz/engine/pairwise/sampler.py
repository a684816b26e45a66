"""The pairwise model's chains in step: the pilot first, then warm-up, then rounds that double until the chains agree.

Nothing adapts within a round. Between rounds, uncertain pairs are given more turns, pairs that chains came upon become
candidates, and jumps are learnt between the peaks that they visited. None of that changes the target.
"""

import math
from collections.abc import Iterator
from concurrent.futures import Executor
from itertools import pairwise
from typing import Any

import numpy as np

from bfviz.engine.compile_cache import is_compiled
from bfviz.engine.mcmc.graphs import Graphs
from bfviz.engine.mcmc.sampler import Sampler
from bfviz.engine.mcmc.saving import State
from bfviz.engine.mcmc.soundness import require
from bfviz.engine.mcmc.summary import PRECISION, Summary
from bfviz.engine.pairwise import saving
from bfviz.engine.pairwise.chain import BATCHES, Chain, Round
from bfviz.engine.pairwise.estimating import Found, edge_estimates, pool, summarise, unmeasured
from bfviz.engine.pairwise.jumps import with_hub_swaps, with_jumps, with_swaps
from bfviz.engine.pairwise.moves import MOVES, Target, advance
from bfviz.engine.pairwise.pilot import ALL_PAIRS_UP_TO, Knowledge, Pilot, piloting
from bfviz.engine.pairwise.prior import codes_of, distinct_pairs, pairs_of, places_of, with_candidates
from bfviz.engine.pairwise.walk import Walk, cooling
from bfviz.engine.ranking import highest
from bfviz.engine.scores.regression import Design

COOLING, SETTLING, FIRST_KEPT = range(3)  # the numbers of the first rounds. Estimates come from the third onward.
SETTLING_PASSES, SETTLING_UPDATES = 8, 2**14  # The second round has at least both of these,
FIRST_PASSES, FIRST_UPDATES = 8, 2**16  # and the third both of these.
DRAWS, DRAWS_IF_SCREENED = 128, 32  # graphs that each chain keeps from a round
DRAWS_TO_JOIN = 4  # A pair in this many becomes a candidate. Among millions, a great many are in fewer by chance.
SLOWEST = 500  # Jumps are sought among this many of the pairs with the largest errors.
MORE_VISITS, MOST_VISITS = 4, 200  # Uncertain pairs share this many turns for each candidate, up to this many each.


class PairwiseSampler(Sampler):
    """`auto` is the largest scale that empirical Bayes may choose, or 0. A finished pilot is kept in `shared`."""

    SAVED = ("prior", "scale", "auto", "round", "converged")
    lanes: list[Chain]

    def __init__(
        self,
        design: Design,
        knowledge: Knowledge,
        start: np.ndarray,
        effect_prior: tuple[int, float, float],
        chains: int,
        seed: int,
        shared: dict[Any, Any],
    ) -> None:
        self.design, self.knowledge, self._shared = design, knowledge, shared
        self.prior, self.scale, self.auto = effect_prior
        self.round = SETTLING if len(start) else COOLING  # Cooling would undo a start.
        start = distinct_pairs(np.r_[knowledge.required, start], design.p)
        self.lanes = [Chain(start, seed, number) for number in range(chains)]
        self._pilot: Pilot | None = None
        self._piloting: Iterator[Pilot] | None = None

    @property
    def pilot(self) -> Pilot:
        """As far as it has got."""
        return self._pilot or self._step_pilot()

    @property
    def piloted(self) -> bool:
        return self._pilot is not None and self._pilot.finished

    @property
    def compiled(self) -> bool:
        """False if it has still to compile its moves, which takes some seconds."""
        return is_compiled(advance)

    def _step_pilot(self) -> Pilot:
        key = (Pilot, self.knowledge.key())
        self._piloting = self._piloting or piloting(self.design, self.knowledge)
        self._pilot = self._shared.get(key) or next(self._piloting)
        self._choose_scale()
        if self._pilot.finished:
            self._shared[key], self._piloting = self._pilot, None
            self._start_round(self._first_round(self._pilot.target(self.prior, self.scale), self._pilot.jumps))
        return self._pilot

    def _choose_scale(self) -> None:
        if self.auto and self._pilot:
            self.scale = self._pilot.best_scale(self.prior, self.auto)

    @property
    def stage(self) -> str:  # type: ignore[override]
        return "Sampling" if self.round >= FIRST_KEPT else "Warming up" if self.piloted else "Searching"

    def advance(self, updates: int, executor: Executor) -> None:
        """One step of the pilot, which makes no counted update, or else updates as far as the end of a batch."""
        if not self.piloted:
            self._step_pilot()
            return
        if self.lanes[0].position == self._plan.length:
            self._start_round(self._next_round())
        stretch = self._plan.length // (BATCHES if self.round > FIRST_KEPT else 1)
        due = self.advance_to_check(updates, stretch, executor) and self._ripe
        self.converged = due and edge_estimates(pool(self.lanes, self._plan.target.prior), self.lanes).agree()

    def retune(self, prior: int, scale: float, auto: float) -> None:
        self.prior, self.scale, self.auto, self.converged = prior, scale, auto, False
        self._choose_scale()
        if self.piloted:
            self.round = min(self.round, SETTLING)
            target = self.pilot.target(self.prior, self.scale)._replace(prior=self._plan.target.prior)
            for chain in self.lanes:
                chain.best_value = -np.inf
            self._start_round(self._first_round(target, self._plan.jumps))

    @property
    def _plan(self) -> Round:
        assert self.lanes[0].round is not None
        return self.lanes[0].round

    @property
    def _ripe(self) -> bool:
        """Whether a whole round has been counted, and any pairs that it came upon have been made candidates."""
        if self.round != FIRST_KEPT:
            return self.round > FIRST_KEPT
        return self.design.p <= ALL_PAIRS_UP_TO and self.lanes[0].position == self._plan.length

    def _start_round(self, plan: Round) -> None:
        for chain in self.lanes:
            chain.start_round(plan)

    def _first_round(self, target: Target, jumps: np.ndarray) -> Round:
        """Every candidate has one turn in a pass."""
        visits = np.ones(len(target.prior.candidates), np.int64)
        heats = cooling(self.design.n) if self.round == COOLING else np.ones(SETTLING_PASSES)
        step = max(_pass_length(visits), SETTLING_UPDATES // SETTLING_PASSES)
        return Round(target, visits, jumps, heats, BATCHES * math.ceil(step / BATCHES), keeps=False)

    def _next_round(self) -> Round:
        last, self.round = self._plan, self.round + 1
        if self.round == SETTLING:
            return self._first_round(last.target, last.jumps)
        found = pool(self.lanes, last.target.prior, DRAWS_TO_JOIN)
        prior = with_candidates(last.target.prior, found.pairs[len(last.visits) :])
        doubt = np.zeros(len(prior.candidates))
        doubt[places_of(prior, found.pairs)] = found.probability * (1 - found.probability)
        visits = 1 + (doubt * min(MORE_VISITS / max(doubt.mean(), 1e-9), 4 * MOST_VISITS)).astype(np.int64)
        length = max(FIRST_PASSES * _pass_length(visits), 2 * last.length if self.round > FIRST_KEPT else FIRST_UPDATES)
        draws = DRAWS if self.design.p <= ALL_PAIRS_UP_TO else DRAWS_IF_SCREENED
        target, jumps = last.target._replace(prior=prior), self._learnt_jumps(found)
        return Round(target, visits, jumps, np.ones(draws), math.ceil(length / draws), keeps=self.round > FIRST_KEPT)

    def _learnt_jumps(self, found: Found) -> np.ndarray:
        """With those between one chain and the next, and between one batch of a chain and the next."""
        jumps, candidates = self._plan.jumps, self._plan.target.prior.candidates
        for chain in self.lanes:
            for one, other in pairwise(chain.batches[-BATCHES:] if self.round > FIRST_KEPT else ()):
                jumps = with_jumps(jumps, candidates, one[:, 0] / one[:, 1].clip(1), other[:, 0] / other[:, 1].clip(1))
        for one, other in pairwise(found.by_chain.T):
            jumps = with_jumps(jumps, found.pairs, one, other)
        if (hubs := self._plan.target.prior.hubs).any():
            jumps = with_hub_swaps(jumps, found.pairs, found.probability, hubs)
        if self.round <= FIRST_KEPT:
            return jumps
        edges, p = edge_estimates(found, self.lanes), self.design.p
        slowest = highest(edges.error, edges.error > PRECISION / 3, SLOWEST)
        codes = np.sort(codes_of(edges.members[slowest], p))
        held = [np.isin(codes, codes_of(draw, p)) for chain in self.lanes for draw in chain.draws]
        return with_swaps(jumps, pairs_of(codes, p), np.column_stack(held))

    def summary(self) -> Summary:
        pilot, chains = self.pilot, self.lanes
        if self.piloted and self.round > COOLING:
            target, leader = self._plan.target, max(chains, key=lambda chain: chain.best_value)
            found = pool(chains, target.prior)
            edges, best, value = edge_estimates(found, chains), leader.best, leader.best_value
            graphs = [draw for chain in chains for draw in chain.draws] or [chain.edges for chain in chains]
        else:  # The chains have yet to catch up with the pilot.
            target, found = (
                pilot.target(self.prior, self.scale),
                Found(pilot.prior.candidates, pilot.probability[:, None]),
            )
            edges, best, value, graphs = unmeasured(found.pairs, found.probability), pilot.edges, -np.inf, [pilot.edges]
            edges = edges._replace(by_chain=np.repeat(edges.by_chain, len(chains), axis=1))
        proposed, accepted = np.sum([chain.moves for chain in chains], axis=0).T
        return summarise(
            pilot.design if len(pilot.interactions.triples) or pilot.prior.hubs.any() else self.design,
            target.prior,
            (self.prior, self.scale),
            found,
            edges,
            graphs,
            best=Graphs([best]),
            log_posterior=value if value > -np.inf else Walk(target, best, chains[0].rng.copy()).log_posterior(),
            curves=pilot.curves,
            interactions=pilot.interactions,
            converged=self._ripe and edges.agree(),
            warming=self.round < FIRST_KEPT,
            least_updates=len(chains) * 2 * max(FIRST_UPDATES, FIRST_PASSES * len(found.pairs)),
            traces=[chain.trace for chain in chains],
            acceptance=dict(zip(MOVES, (accepted / proposed.clip(1)).tolist(), strict=True)),
        )

    def state(self) -> State:
        pilot = saving.pilot_state(self.pilot)
        return super().state() | pilot | (saving.round_state(self._plan) if self.piloted else {})

    def restore(self, state: State) -> None:
        """An unfinished pilot is shown as it was saved, and starts again when the run goes on."""
        self._pilot, self._piloting = saving.restored_pilot(state, self.design, self.knowledge), None
        self.restore_unchecked(state)
        require(self.prior in range(3) and 0 < self.scale < np.inf and self.auto >= 0 and self.round >= 0, "prior")
        plan = saving.restored_round(state, self._pilot.target(self.prior, self.scale)) if self.piloted else None
        for chain in self.lanes:
            chain.round = plan
            chain.check(self.design.p)
        require(
            len({chain.position for chain in self.lanes}) == 1 and (self.piloted or self.round < FIRST_KEPT), "schedule"
        )


def _pass_length(visits: np.ndarray) -> int:
    """About how many updates it takes to give every candidate its turns, with the other moves between."""
    return 2 + int(visits.sum()) * 3 // 2
