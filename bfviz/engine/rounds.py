"""A chain's schedule: rounds that double in length, each of which may begin with a search.

A round is `TICKS` equal ticks. The first few may go to the regional search, after the ladder has been respaced: that is
warm-up, and nothing in it is counted. The others sample. Estimates come from this round and the one before, so at least
the first quarter of any run is left out as well. The schedule depends on the count of updates alone, never on the budget.
"""

from typing import Self

import numpy as np

from bfviz.engine import ladder, tally
from bfviz.engine.bayes import LOCAL
from bfviz.engine.chain import Chain
from bfviz.engine.driver import BEST, COOLING_STEPS, FIRST_RUNG, SCOUT
from bfviz.engine.problem import Problem
from bfviz.engine.table import WIDTH

TICKS = 2 * tally.CURRENT
KEPT_GRAPHS = 48
TRACE_LENGTH = 1024


class RoundChain(Chain):
    SAVED = (*Chain.SAVED, "tick", "position", "search_ticks", "found", "earlier_trips", "graphs", "trace", "traced")

    def __init__(self, problem: Problem, prior: int, scale: float, seed: int, number: int) -> None:
        super().__init__(problem, prior, scale, seed, number)
        self.tick = self.position = self.search_ticks = self.earlier_trips = 0
        self.found = 0.0  # how much this round's search raised the best log posterior
        self.graphs = np.zeros((0, problem.p, WIDTH), np.int32)  # a few sampled graphs, as rows of parents
        self.trace = np.zeros((0, 2 + len(self.model.moves)))  # clock, log posterior, acceptance rates
        self.traced = self.replicas.moves[0].copy()  # the counts of moves at the trace's last point

    def start_round(self, tick: int, search_ticks: int, keep: bool) -> None:
        """With no search, the ladder stays as it is. Unless `keep`, what was counted so far is forgotten."""
        tally.start_round(self.tally, keep)
        self.graphs = self.graphs[: keep * KEPT_GRAPHS]
        self.earlier_trips, self.cursor["trips"] = keep * int(self.cursor["trips"]), 0
        self.tick, self.position, self.search_ticks = tick, 0, search_ticks
        if search_ticks:
            self._start_search()

    def advance(self, updates: int) -> Self:
        """Not past the end of the round."""
        if self.clock == 0 and self.problem.published and self.problem.model_name == "graph" and self.prior != LOCAL:
            self._warm_start()
        while updates:
            count = min(updates, self.tick - self.position % self.tick)
            self.cursor["batch"] = tally.EARLIER + self.position // self.tick // 2
            self.run(count)
            self.position, updates = self.position + count, updates - count
            if self.position % self.tick == 0:
                self._end_tick()
        return self

    def _warm_start(self) -> None:
        """Section 4.7.1: a non-local run starts where a local one ended. Its updates are not the run's."""
        prior, scale = self.prior, self.scale
        self.set_prior(LOCAL, 2.0)
        self.run(min(100 * self.problem.p**2, 10**6))
        self.set_prior(prior, scale)
        self.clock, self.replicas.moves[:] = 0, 0
        tally.start_round(self.tally, keep=False)

    def _end_tick(self) -> None:
        if not self.cursor["searching"]:
            self.graphs = np.concatenate([[self.parents(self.cold)], self.graphs[: KEPT_GRAPHS - 1]])
        self.trace = np.r_[self.trace[:: 1 + (len(self.trace) >= TRACE_LENGTH)], [self.trace_point()]]
        self.traced = self.replicas.moves[0].copy()
        if self.position == self.search_ticks * self.tick:
            self._end_search()

    def trace_point(self) -> np.ndarray:
        proposed, accepted = (self.replicas.moves[0] - self.traced).T
        graph = BEST if self.cursor["searching"] else self.cold
        return np.r_[self.clock, self.log_posterior(graph), accepted / np.where(proposed, proposed, np.nan)]

    def _start_search(self) -> None:
        cursor = self.cursor
        self.copy(BEST, SCOUT)
        self.found = -self.log_posterior()
        cursor["searching"], cursor["step"], cursor["left"], cursor["hottest"] = 1, 0, 0, self._hottest()
        if self.clock == 0:  # Cooling the whole graph once adds the strongest edges first, as a greedy search would.
            cursor["region"], cursor["melt"] = 0, 10 / max(self.problem.n, 20)
            cursor["left"] = cursor["effort"] = self.tick * self.search_ticks // (COOLING_STEPS + 2)

    def _end_search(self) -> None:
        cursor, rungs = self.cursor, self.replicas.ladder
        self.found += self.log_posterior()
        betas = rungs["beta"]
        if self.clock == self.position:
            self.copy(BEST, slice(FIRST_RUNG, None))
            betas = ladder.first_ladder(self._hottest())
        elif len(rungs) > 1 and cursor["scans"] >= 8:
            rejected = rungs["rejections"][:-1] / cursor["scans"]
            too_long = cursor["scans"] >= 64 and ladder.barrier(rejected)[-1] > ladder.MOST_RUNGS * 2 * ladder.STEP
            betas = betas[:1] if too_long else ladder.respace(betas, rejected, self._hottest())
        if self.found > 1:
            self.copy(BEST, self.cold)
        self.set_ladder(betas)
        cursor["searching"] = 0

    def _hottest(self) -> float:
        return 4 / max(self.inspect(BEST)[2], 8)

    @property
    def trips(self) -> int:
        """Round trips of the ladder in the rounds that are counted."""
        return (self.earlier_trips + int(self.cursor["trips"])) * (len(self.replicas.ladder) > 1)
