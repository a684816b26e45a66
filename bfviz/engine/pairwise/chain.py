"""One chain of the pairwise model. It works in rounds of equal steps, and keeps a draw of the graph after each step."""

import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bfviz.engine.mcmc.saving import Saving, State
from bfviz.engine.mcmc.soundness import require
from bfviz.engine.pairwise.moves import MOVES, Target
from bfviz.engine.pairwise.prior import are_pairs, no_pairs, places_of
from bfviz.engine.pairwise.walk import Walk
from bfviz.engine.rng import seeded

BATCHES = 8  # in a round. The round before is kept too, in half as many.
TRACE_POINTS = 32  # in a round
TRACE_LENGTH = 1024


@dataclass(frozen=True)
class Round:
    """What every chain is to do next."""

    target: Target
    visits: np.ndarray  # (c,) how often a pass toggles each candidate
    jumps: np.ndarray
    heats: np.ndarray  # the weight of the score in each step
    step: int  # updates
    keeps: bool  # whether the counts and draws of the round before stay in the estimates

    @property
    def length(self) -> int:
        return len(self.heats) * self.step


class Chain(Saving):
    """It holds a start, and can do nothing, until it is given its first round."""

    SAVED = ("clock", "position", "rng", "batches", "best", "best_value", "trace", "moves", "traced")

    def __init__(self, start: np.ndarray, seed: int, number: int) -> None:
        self.clock = 0  # updates made
        self.position = 0  # updates made in this round
        self.rng = seeded(seed, number)
        self.round: Round | None = None
        self.edges = self.best = start.astype(np.int32)
        self.best_value = -np.inf
        self.batches = np.zeros((0, 0, 2))  # (batches, c, 2) as `Walker.sums`. The last may be under way.
        self.draws: list[np.ndarray] = []  # lists of edges, oldest first
        self.trace = np.zeros((0, 2 + len(MOVES)))  # clock, log posterior, acceptance rates
        self.moves = np.zeros((len(MOVES), 2), np.int64)
        self.traced = self.moves.copy()  # the counts of moves at the trace's last point
        self._walk: Walk | None = None

    def start_round(self, plan: Round) -> None:
        """Keep the last round's counts and half of its draws if `plan` says so, and forget the rest."""
        earlier, last = self.batches[-BATCHES:], self.round
        self.batches = np.zeros((BATCHES // 2 * plan.keeps, len(plan.visits), 2))
        if last and plan.keeps:
            self.batches[:, places_of(plan.target.prior, last.target.prior.candidates)] = earlier[::2] + earlier[1::2]
            self.draws = self.draws[-len(last.heats) :: 2]
        else:
            self.draws = []
        self.round, self.position, self._walk = plan, 0, None

    def advance(self, updates: int) -> Self:
        """Make this many updates, which must not go past the end of the round."""
        plan = self.round
        assert plan is not None
        if self._walk is None:
            self._walk = Walk(plan.target, self.edges, self.rng, plan.visits, plan.jumps)
        walk, batch = self._walk, plan.length // BATCHES
        while updates:
            if self.position % batch == 0:
                self.batches = np.r_[self.batches, np.zeros((1, len(plan.visits), 2))]
            walk.walker = walk.walker._replace(moves=self.moves, sums=self.batches[-1])
            count = min(updates, plan.step - self.position % plan.step, batch - self.position % batch)
            walk.run(self.position, count, plan.heats[self.position // plan.step])
            self.clock, self.position, updates = self.clock + count, self.position + count, updates - count
            self.edges = walk.edges()
            if self.position % plan.step == 0:
                self._end_step(plan, walk)
        return self

    def _end_step(self, plan: Round, walk: Walk) -> None:
        self.draws.append(self.edges)
        if self.position // plan.step % max(len(plan.heats) // TRACE_POINTS, 1) == 0:
            proposed, accepted = (self.moves - self.traced).T
            point = np.r_[self.clock, walk.log_posterior(), accepted / np.where(proposed, proposed, np.nan)]
            self.trace = np.r_[self.trace[:: 1 + (len(self.trace) >= TRACE_LENGTH)], [point]]
            self.traced = self.moves.copy()
        if self.position == plan.length:  # A typical graph lies far below the best, so climb to the nearest peak.
            peak = Walk(plan.target, self.edges, self.rng, jumps=plan.jumps)
            peak.sweep(3, least_odds=1.0)
            if peak.log_posterior() > self.best_value:
                self.best, self.best_value = peak.edges(), peak.log_posterior()

    def state(self) -> State:
        sizes = np.array([len(draw) for draw in self.draws], np.int64)
        drawn = np.concatenate([no_pairs(), *self.draws]).astype(np.int32)
        return super().state() | {"edges": self.edges.copy(), "draw_sizes": sizes, "draws": drawn}

    def restore(self, state: State) -> None:
        """After `round` has been set to the one that was under way, if any."""
        super().restore(state)
        self.edges, self._walk = np.array(state["edges"]), None
        self.draws = np.split(np.array(state["draws"]), np.cumsum(state["draw_sizes"]))[:-1]

    def check(self, p: int) -> None:
        """Refuse a restored state that would send a kernel out of bounds."""
        require(all(are_pairs(edges, p) for edges in (self.edges, self.best, *self.draws)), "graph")
        require(self.moves.dtype == np.int64 and self.moves.shape == self.traced.shape == (len(MOVES), 2), "counts")
        require(self.rng.shape == (1,) and self.rng.dtype == seeded(0).dtype, "generator")
        require(self.trace.shape[1:] == (2 + len(MOVES),) and self.batches.dtype == float, "counts")
        if plan := self.round:
            begun, kept = -(-self.position * BATCHES // plan.length), BATCHES // 2 * plan.keeps
            require(0 <= self.position <= plan.length and len(self.batches) == begun + kept, "schedule")
            require(self.batches.shape[1:] == (len(plan.visits), 2), "counts")

    def __getstate__(self) -> dict[str, Any]:
        """Travel to another process without the regressions, which are quicker to fit again."""
        return vars(self) | {"_walk": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(copy.deepcopy(state))  # Arrays from another process may be read-only.
