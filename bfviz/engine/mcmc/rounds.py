"""A chain's schedule: rounds that double in length, each of which begins with warm-up.

A round is `TICKS` equal ticks. The first few go to the regional search, after which the ladder is respaced, and nothing
in them is counted. The others sample. Estimates come from this round and the one before, so at least the first quarter
of any run is left out as well. The schedule depends on the count of updates alone, never on the budget.
"""

from typing import Self

import numpy as np

from bfviz.engine.mcmc import ladder, tally
from bfviz.engine.mcmc.chain import TRACE_LENGTH, Chain
from bfviz.engine.mcmc.driver import BASE, BEST, FIRST_RUNG, RIVAL, SCOUT
from bfviz.engine.mcmc.regions import STEPS
from bfviz.engine.mcmc.saving import State
from bfviz.engine.mcmc.soundness import check_parents, require
from bfviz.engine.problem import Problem
from bfviz.engine.scores.bayes import LOCAL
from bfviz.engine.scores.table import WIDTH

TICKS = 2 * tally.CURRENT
KEPT_GRAPHS = 48
LADDER_BYTES = 2**27


class RoundChain(Chain):
    SAVED = (*Chain.SAVED, "tick", "position", "search_ticks", "rungs", "earlier_trips", "graphs", "trace", "traced")

    def __init__(self, problem: Problem, prior: int, scale: float, seed: int, number: int) -> None:
        super().__init__(problem, prior, scale, seed, number)
        self.tick = self.position = self.search_ticks = self.earlier_trips = 0
        self.rungs = 1  # the most that the ladder may have
        self.graphs = np.zeros((0, problem.p, WIDTH), np.int32)  # a few sampled graphs, as rows of parents
        self.trace = np.zeros((0, 2 + len(self.space.moves)))  # clock, log posterior, acceptance rates
        self.traced = self.replicas.moves[0].copy()  # the counts of moves at the trace's last point

    def restore(self, state: State) -> None:
        super().restore(state)
        check_parents(self.graphs)
        require(self.tick > 0 and 0 <= self.position <= TICKS * self.tick and self.rungs > 1, "schedule")
        require(self.search_ticks == 0 or 4 <= self.search_ticks < TICKS, "schedule")

    def start_round(self, tick: int, search_ticks: int, rungs: int, scouting: bool, keep: bool) -> None:
        """Unless `keep`, what was counted so far is forgotten."""
        tally.start_round(self.tally, keep)
        self.graphs = self.graphs[: keep * KEPT_GRAPHS]
        self.earlier_trips, self.cursor["trips"] = keep * int(self.cursor["trips"]), 0
        self.tick, self.position, self.search_ticks = tick, 0, search_ticks
        self.rungs = max(min(rungs, LADDER_BYTES // (1024 * self.problem.p)), 2)
        self.cursor["scouting"] = scouting
        if search_ticks:
            self._start_search()

    def advance(self, updates: int) -> Self:
        """Not past the end of the round."""
        if self.clock == 0 and self.space.starts_local and self.prior != LOCAL:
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
        """Make a preliminary run under the local prior. Its updates do not count toward the run's budget."""
        prior, scale = self.prior, self.scale
        self.go_local()
        self.run(self.preliminary)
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
        elif self.cursor["searching"]:
            self._set_slack()

    def trace_point(self) -> np.ndarray:
        proposed, accepted = (self.replicas.moves[0] - self.traced).T
        graph = BEST if self.cursor["searching"] and self.clock == self.position else self.cold
        return np.r_[self.clock, self.log_posterior(graph), accepted / np.where(proposed, proposed, np.nan)]

    def _start_search(self) -> None:
        cursor = self.cursor
        self.copy(BEST, slice(BASE, SCOUT + 1))
        cursor["searching"], cursor["step"], cursor["left"], cursor["found"] = 1, 0, 0, 0
        cursor["hottest"] = self._hottest()
        self._set_slack()
        if self.clock == 0:  # Cooling the whole graph once adds the strongest edges first, as a greedy search would.
            cursor["region"], cursor["melt"] = 0, 10 / max(self.problem.n, 20)
            cursor["left"] = cursor["effort"] = self.tick * self.search_ticks // STEPS

    def _set_slack(self) -> None:
        """The search wanders less and less, and spends its last quarter around the best graph."""
        left = self.search_ticks * 3 // 4 - self.position // self.tick
        if left == 0:
            self.copy(BEST, slice(BASE, SCOUT + 1))
        effort = min(self.tick / (4096 * self.problem.p), 1)  # A short search could not find its way back.
        most = (0.08 if self.space.directed else 0.8) / self.cursor["hottest"]
        self.cursor["slack"] = effort * most * (max(left, 0) / (self.search_ticks * 3 // 4)) ** 3

    def _end_search(self) -> None:
        cursor, old = self.cursor, self.replicas.ladder
        if len(old) > 1 and cursor["scans"] >= 2:
            betas = ladder.respace(old["beta"], old["rejections"][:-1] / cursor["scans"], self._hottest(), self.rungs)
        else:
            betas = ladder.first_ladder(self._hottest(), self.rungs)
        self.set_ladder(betas)
        if cursor["found"] > max(RIVAL, self.negligible):
            self.copy(BEST, slice(FIRST_RUNG, None))
        cursor["searching"] = 0

    @property
    def negligible(self) -> float:
        """A gain in the best graph that does not matter to sampling. Where the posterior is spread over very many
        graphs, typical ones lie far below the best, and moving the chain to it would only undo its burn-in."""
        return (self.log_posterior() - self.log_posterior(self.cold)) / 10

    def _hottest(self) -> float:
        return 4 / max(self.inspect(BEST)[2], 8)

    @property
    def trips(self) -> int:
        """Round trips of the ladder in the rounds that are counted."""
        return (self.earlier_trips + int(self.cursor["trips"])) * (len(self.replicas.ladder) > 1)
