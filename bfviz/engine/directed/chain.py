"""One chain of the directed sampler: its walk, its counts and its place in a round."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Self

import numpy as np

from bfviz.engine.directed.blocks import MOST_FREE, Guide
from bfviz.engine.directed.classes import record_classes
from bfviz.engine.directed.families import BARRED
from bfviz.engine.directed.moves import BEST, COLD, MOVES
from bfviz.engine.directed.rows import check_free_rows, check_graphs, tidied
from bfviz.engine.directed.target import Target
from bfviz.engine.directed.walk import Walk
from bfviz.engine.mcmc import tally as tallies
from bfviz.engine.mcmc.saving import Saving, State
from bfviz.engine.mcmc.soundness import require, within
from bfviz.engine.rng import seeded

UPDATES_A_STEP = 64  # A step counts as this many updates, which is about how many families it weighs.
TICKS = 2 * tallies.CURRENT  # in a round. A graph is kept, and a point is added to the trace, after each.
KEPT_GRAPHS = 48
TRACE_LENGTH = 1024
SAMPLES_AT_ONCE = 64
KEPT_LEADS = 24  # for each variable, on average


@dataclass(frozen=True)
class Round:
    """What a chain does in a round. No move adapts within one."""

    target: Target
    guide: Guide
    price: float
    tick: int  # updates
    surveys: range  # Survey number s is of variable s % p, in the best graph and then in the cold one by turns.

    @property
    def length(self) -> int:
        return TICKS * self.tick


class Chain(Saving):
    """It holds `graph` until it is given its first round."""

    SAVED = ("clock", "position", "rng", "graphs", "trace", "traced", "leads")
    round: Round
    walk: Walk

    def __init__(self, graph: np.ndarray, seed: int, number: int) -> None:
        self.clock = self.position = 0  # updates made, and those of them in this round
        self.rng = seeded(seed, number)
        self.tally = tallies.make_tally(len(graph), directed=True, width=graph.shape[1])
        self.graphs = np.zeros((0, *graph.shape), np.int32)  # a few that were sampled
        self.trace = np.zeros((0, 2 + len(MOVES)))  # clock, log posterior, acceptance rates
        self.traced = np.zeros((len(MOVES), 2), np.int64)  # the counts of moves at the trace's last point
        self.leads = np.zeros((0, 2 + MOST_FREE), np.int64)  # from its latest surveys, as rows of a guide
        self.ladder_graphs, self.tried = graph[None], self.traced.copy()

    def join(self, plan: Round) -> None:
        """Carry on from the same graphs under this plan."""
        if "walk" not in vars(self) or self.walk.target is not plan.target:
            self.walk = Walk(plan.target, self.ladder_graphs, self.rng)
            require(self.walk.ladder.scores.min() > BARRED, "graph")
            self.walk.ladder.tried[:] = self.tried
            self.ladder_graphs, self.tried = self.walk.ladder.graphs, self.walk.ladder.tried
        self.round = plan

    def start_round(self, plan: Round, keep: bool) -> None:
        """Unless `keep`, what was counted so far is forgotten."""
        self.join(plan)
        tallies.start_round(self.tally, keep)
        self.graphs, self.position = self.graphs[: keep * KEPT_GRAPHS], 0

    def advance(self, updates: int) -> Self:
        """Not past the end of the round."""
        plan, end = self.round, self.position + updates
        stride = max(plan.target.p // 8, 4)  # steps between samples
        stretch = SAMPLES_AT_ONCE * stride * UPDATES_A_STEP
        while self.position < end:
            count = min(end - self.position, *(every - self.position % every for every in (plan.tick, stretch)))
            first, stop = self.position // UPDATES_A_STEP, (self.position + count) // UPDATES_A_STEP
            samples = self.walk.step(plan.guide, plan.price, first, stop, stride)
            count_graphs(self.tally, samples, plan.target, tallies.EARLIER + self.position // plan.tick // 2)
            self.clock, self.position = self.clock + count, self.position + count
            if self.position % stretch == 0 and tallies.nearly_full(self.tally):
                tallies.prune(self.tally)
            if self.position % plan.tick == 0:
                self._end_tick()
        return self

    def _end_tick(self) -> None:
        self.walk.note_best()
        if self.position <= self.round.length // 2:
            self._survey(self.round.surveys[self.position // self.round.tick - 1 :: TICKS // 2])
        self.graphs = np.concatenate([[self.walk.graph(COLD)], self.graphs[: KEPT_GRAPHS - 1]], dtype=np.int32)
        self.trace = np.r_[self.trace[:: 1 + (len(self.trace) >= TRACE_LENGTH)], [self.trace_point()]]
        self.traced = self.tried.copy()

    def _survey(self, numbers: range) -> None:
        plan, p = self.round, self.round.target.p
        found = [self.walk.survey(plan.guide, plan.price, s % p, (BEST, COLD)[s // p % 2]) for s in numbers]
        self.leads = np.concatenate([self.leads, *found])[-KEPT_LEADS * p :]

    def trace_point(self) -> np.ndarray:
        proposed, accepted = (self.tried - self.traced).T
        return np.r_[self.clock, self.walk.log_posterior(COLD), accepted / np.where(proposed, proposed, np.nan)]

    @property
    def best(self) -> np.ndarray:
        """The most probable graph that it has met."""
        return tidied(self.ladder_graphs[BEST])

    def state(self) -> State:
        state = {f"tally_{name}": np.array(array) for name, array in tallies.contents(self.tally).items()}
        return super().state() | state | {"ladder": tidied(self.ladder_graphs), "tried": self.tried.copy()}

    def restore(self, state: State) -> None:
        """It must `join` a round before it moves."""
        super().restore(state)
        vars(self).pop("walk", None)
        self.ladder_graphs, self.tried = np.array(state["ladder"]), np.array(state["tried"])
        check_graphs(self.ladder_graphs, acyclic=True)
        check_graphs(self.graphs, acyclic=False)
        require(len(self.rng) == 1 and len(self.tried) == len(MOVES) and self.clock >= self.position >= 0, "chain")
        require(within(state["tally_members"], -1, self.graphs.shape[1]), "list of variables")
        check_free_rows(self.leads, self.graphs.shape[1])
        tallies.refill(self.tally, *(state[f"tally_{name}"] for name in tallies.contents(self.tally)))

    def __reduce__(self) -> tuple:
        """Travel to another process without the caches."""
        return _arrived, (self.state(), self.round)


def _arrived(state: State, plan: Round) -> Chain:
    chain = Chain(state["ladder"][BEST], 0, 0)
    chain.restore(state)
    chain.join(deepcopy(plan))  # Arrays from another process may be read-only, which kernels take for another type.
    return chain


def count_graphs(tally: tallies.Tally, graphs: np.ndarray, target: Target, batch: int) -> None:
    reversible = np.zeros(graphs.shape[1:], bool)
    record_classes(tally, np.asarray(graphs, np.int32), target.rules.tiers, reversible, batch)
