"""The main and auxiliary chains of Joshi (2010, section 4.8), run many times over, with the best graphs counted.

A run alternates the published chain with a hotter one, which cools from cycle to cycle by (4.21). Each lane first makes
the same two preliminary runs of section 4.8.2, and each run has its own seed, so the lanes do not affect the result.
"""

import math
from concurrent.futures import Executor
from typing import Self

import numpy as np

from bfviz.engine.mcmc.chain import TRACE_LENGTH, Chain
from bfviz.engine.mcmc.estimating import summarise
from bfviz.engine.mcmc.sampler import Sampler
from bfviz.engine.mcmc.saving import Saving, State
from bfviz.engine.mcmc.soundness import check_parents, require
from bfviz.engine.mcmc.summary import Summary
from bfviz.engine.mcmc.tally import make_tally, record_all
from bfviz.engine.problem import Problem
from bfviz.engine.published.moves import STRONGEST
from bfviz.engine.rng import seeded
from bfviz.engine.scores.bayes import LOCAL
from bfviz.engine.scores.cliques import make_score
from bfviz.engine.scores.table import WIDTH

# A lane's legs. From 0 on, the even ones are main chains and the odd ones auxiliary.
WANDERING, SETTLING, WARMING = -3, -2, -1
LOG_4 = math.log(4)


class RunSeries(Saving):
    """Makes the runs numbered in `share`, one after another."""

    SAVED = ("clock", "leg", "position", "strongest", "cliques", "graphs", "totals", "trace", "traced")
    PREFIX = "run_"

    def __init__(self, problem: Problem, prior: int, scale: float, seed: int, share: range, cycles: int | None) -> None:
        self.prior, self.scale, self.share, self.given_cycles = prior, scale, share, cycles
        self.chain = Chain(problem, prior, scale, seed, 0)
        self.fresh = self.chain.state()
        self.clock = self.position = self.strongest = self.cliques = self.traced = 0
        self.graphs, self.totals = np.zeros((0, problem.p, WIDTH), np.int32), np.zeros(0)  # each run's best
        self.trace = np.zeros((0, 2))
        self._enter(WANDERING)

    @property
    def caux(self) -> float:
        """The log Bayes factor that the first auxiliary chain turns into a Bayes factor of 4."""
        return max(1.1 * self.strongest, LOG_4)

    @property
    def cycles(self) -> int:
        return self.given_cycles or math.ceil(self.caux / 10)

    @property
    def length(self) -> int:
        """Of the present leg."""
        return self.chain.preliminary if self.leg < 0 else 200 * self.cliques * (2 - self.leg % 2)

    @property
    def runs_made(self) -> float:
        return len(self.totals) + max(self.leg, 0) / (2 * self.cycles + 1)

    def advance(self, updates: int) -> Self:
        while updates and len(self.totals) < len(self.share):
            count = min(updates, self.length - self.position)
            self.chain.run(count)
            self.clock, self.position, updates = self.clock + count, self.position + count, updates - count
            if self.leg == WANDERING:
                self.strongest = max(self.strongest, int(self.chain.walker.plan[STRONGEST]))
            if self.position == self.length:
                self._end_leg()
        return self

    def _enter(self, leg: int) -> None:
        self.leg, self.position = leg, 0
        beta = 1e-300 if leg == WANDERING else 1.0
        if leg > 0 and leg % 2:
            beta = LOG_4 / (self.caux - (self.caux - LOG_4) * (leg // 2) / self.cycles)
        self.chain.set_ladder(np.array([beta]))

    def _end_leg(self) -> None:
        chain = self.chain
        if self.leg == SETTLING:
            self.cliques = count_cliques(chain.parents(chain.cold))
        elif self.leg == WARMING:
            chain.set_prior(self.prior, self.scale)
        elif self.leg >= 0 and self.leg % 2 == 0:
            self._trace()
        if self.leg == 2 * self.cycles:
            self.graphs = np.concatenate([self.graphs, [chain.parents()]])
            self.totals = np.r_[self.totals, chain.log_posterior()]
        elif self.leg != SETTLING:
            return self._enter(self.leg + 1)
        chain.restore(self.fresh)
        if len(chain.problem.missing):  # The next run fills in other values under the same keys.
            chain.walker.score.tags[:] = 0
        chain.walker.rng[:] = seeded(chain.seed, 1, self.share.start + len(self.totals) * self.share.step)
        if self.prior != LOCAL:
            chain.go_local()
        self._enter(0 if self.prior == LOCAL else WARMING)

    def _trace(self) -> None:
        """The end of a main chain, of as many as fit."""
        self.traced += 1
        if self.traced % -(-len(self.share) * (self.cycles + 1) // TRACE_LENGTH) == 0:
            self.trace = np.r_[self.trace, [[self.clock, self.chain.log_posterior(self.chain.cold)]]]

    def state(self) -> State:
        return super().state() | self.chain.state()

    def restore(self, state: State) -> None:
        super().restore(state)
        require(min(self.clock, self.strongest) >= 0 and 0 <= self.cliques <= self.chain.problem.p, "count")
        require(WANDERING <= self.leg <= 2 * self.cycles and 0 <= self.position < self.length, "place in the run")
        require(self.cliques > 0 or self.leg <= SETTLING, "count of cliques")
        require(len(self.graphs) == len(self.totals) <= len(self.share) and np.isfinite(self.totals).all(), "record")
        check_parents(self.graphs)
        self.chain.restore(state)


def count_cliques(parents: np.ndarray) -> int:
    """The maximal cliques, single variables included, of a graph given as rows of parents in a perfect ordering."""
    given = [frozenset(row[1 : row[0] + 1].tolist()) for row in parents]
    return len({members | {v} for v, members in enumerate(given)} - set(given))


class Restarts(Sampler):
    lanes: list[RunSeries]

    def __init__(
        self, problem: Problem, prior: int, scale: float, seed: int, chains: int, runs: int, cycles: int | None
    ) -> None:
        self.scale, self.runs = scale, runs
        self.score = make_score(problem.table(seed, 0), prior, scale, 2**14)
        shares = [range(first, runs, chains) for first in range(min(chains, runs))]
        self.lanes = [RunSeries(problem, prior, scale, seed, share, cycles) for share in shares]

    def advance(self, updates: int, executor: Executor) -> None:
        self.lanes[0].chain.problem.screen()  # once, before the chains each ask for it
        self.advance_lanes([updates] * len(self.lanes), executor)

    @property
    def progress(self) -> float:
        return sum(lane.runs_made for lane in self.lanes) / self.runs

    @property
    def stage(self) -> str:  # type: ignore[override]
        if self.lanes[0].leg < WARMING:
            return "Preliminary runs"
        made = sum(len(lane.totals) for lane in self.lanes)
        return f"{made} of {self.runs} runs made, of {self.lanes[0].cycles} cycles each"

    def summary(self) -> Summary:
        """Until a run has ended, the best graph so far stands in."""
        chain = self.lanes[0].chain
        order = np.concatenate([np.array(lane.share[: len(lane.totals)], int) for lane in self.lanes]).argsort()
        graphs = np.concatenate([lane.graphs for lane in self.lanes])[order]
        totals = np.concatenate([lane.totals for lane in self.lanes])[order]
        if not len(totals):
            graphs, totals = chain.parents()[None], np.array([chain.log_posterior()])
        # Runs can differ in every edge, so the table has room for them all.
        tally = make_tally(max(chain.problem.p, int(graphs[..., 0].sum()) // 16), False, batches=1)
        record_all(tally, graphs, np.ones(len(graphs)))
        summary = summarise(
            chain.problem,
            [tally],
            self.score,
            best=graphs[totals.argmax()],
            graphs=graphs,
            log_posterior=float(totals.max()),
            warming=self.progress < 1,
            traces=[lane.trace for lane in self.lanes],
        )
        shares = summary.edges.probability
        summary.edges = summary.edges._replace(error=np.sqrt(shares * (1 - shares) / len(graphs)))
        return summary
