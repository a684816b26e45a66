"""Independent chains in step. Between rounds it decides how much to search, the automatic scale, and convergence."""

from concurrent.futures import Executor

import numpy as np

from bfviz.engine.mcmc.driver import BEST
from bfviz.engine.mcmc.estimating import estimate, summarise, tally_of
from bfviz.engine.mcmc.rounds import TICKS, RoundChain
from bfviz.engine.mcmc.sampler import Sampler
from bfviz.engine.mcmc.saving import State
from bfviz.engine.mcmc.soundness import require
from bfviz.engine.mcmc.summary import Estimates, Summary
from bfviz.engine.mcmc.tally import EDGE, Tally, has_unsampled
from bfviz.engine.problem import Problem
from bfviz.engine.scores.table import sample_size

WARM_ROUNDS = 4  # Estimates are called provisional for this many rounds.
FIRST_TICK = 16  # updates a variable, in a tick of the first round
# With ticks this long, a variable and in all, there has been enough search for agreement to mean something.
RIPE_TICK, LEAST_RIPE_TICK = 4096, 2**17
YOUNG_TICK = 128  # A run is young until a tick has this many updates for each pair of variables, or is ripe.
JUDGEMENTS = 8  # of convergence, in each ripe round
# The largest gap between two half chains, above which they are still on the move, or want more rungs.
MOVING, STICKY = 0.5, 0.2
# The ticks of a round that go to the search: while it still finds better graphs, in a young run, and afterwards.
MOSTLY, HALF, BRIEFLY = TICKS * 3 // 4, TICKS // 2, TICKS // 8
LEAST_SPREAD = 10  # Over n, the least share of the default scale that empirical Bayes may choose.
SCALES_A_DECADE = 12  # that it tries
WORTH_RESCALING = 0.1  # a gain in log posterior
WORTH_SEARCHING = 5.0  # a gain in log posterior after which a round goes mostly to the search
FEW_RUNGS, MOST_RUNGS = 8, 40  # The ladder starts with the first, and grows by as many when chains stick.


class Ensemble(Sampler):
    """`auto` is the largest scale that empirical Bayes may choose, or 0 to leave the scale alone."""

    SAVED = ("scale", "auto", "round", "rungs", "doubted", "rescaled", "converged")
    lanes: list[RoundChain]

    def __init__(self, problem: Problem, prior: int, scale: float, auto: float, chains: int, seed: int) -> None:
        self.problem = problem
        self.lanes = [RoundChain(problem, prior, scale, seed, number) for number in range(chains)]
        self.retune(prior, scale, auto)

    def retune(self, prior: int, scale: float, auto: float) -> None:
        """Carry on from the current graphs and ladders, with fresh estimates."""
        self.scale, self.auto, self.round, self.rungs = scale, auto, 0, FEW_RUNGS
        self.rescaled = self.doubted = self.converged = False
        for chain in self.lanes:
            chain.set_prior(prior, scale)
            chain.start_round(FIRST_TICK * self.problem.p, self._search_ticks(HALF), self.rungs, False, keep=False)

    def restore(self, state: State) -> None:
        super().restore(state)
        require(len({(chain.tick, chain.position) for chain in self.lanes}) == 1, "schedule")
        require(all(chain.scale == self.scale for chain in self.lanes) and self.auto >= 0, "scale")

    def advance(self, updates: int, executor: Executor) -> None:
        self.problem.screen()  # once, before the chains each ask for it
        if self.lanes[0].position == TICKS * self.lanes[0].tick:
            self._next_round()
        lane = self.lanes[0]
        ripe = lane.tick >= self._ripe_tick
        stretch = lane.tick * (TICKS // JUDGEMENTS if ripe else TICKS)
        due = self.advance_to_check(updates, stretch, executor) and ripe
        self.converged = due and self._settled(estimate(self._tallies(), EDGE))

    @property
    def _ripe_tick(self) -> int:
        return max(RIPE_TICK * self.problem.p, LEAST_RIPE_TICK)

    def _search_ticks(self, wanted: int) -> int:
        return 0 if self.problem.published else wanted

    def _next_round(self) -> None:
        chains, p = self.lanes, self.problem.p
        drift = estimate(self._tallies(), EDGE).drift.max(initial=0)
        bests = [chain.log_posterior() for chain in chains]
        gain = max(np.ptp(bests), *(chain.cursor["found"] for chain in chains))
        negligible = min(chain.negligible for chain in chains)
        climbing = drift > MOVING and gain > max(WORTH_SEARCHING, negligible)
        self.doubted = self._unexplored()
        if chains[0].tick >= self._ripe_tick and not climbing and (drift > STICKY or self.doubted):
            self.rungs = min(self.rungs + FEW_RUNGS, MOST_RUNGS)
        self.rescaled = bool(self.auto) and self._rescale()
        self.round += 1
        tick = 2 * chains[0].tick
        young = negligible < 4 * WORTH_SEARCHING and (
            self.round < WARM_ROUNDS or tick <= p * min(YOUNG_TICK * p, RIPE_TICK)
        )
        search = MOSTLY if climbing else HALF if young or self.rescaled else BRIEFLY
        for chain in chains:
            chain.start_round(tick, self._search_ticks(search), self.rungs, drift < MOVING, keep=True)

    def _rescale(self) -> bool:
        """Move to the scale at which the best graph of any chain is most probable. Says whether that is a change."""
        floor = self.auto * min(LEAST_SPREAD / sample_size(self.lanes[0].walker.score.table), 1)
        grid = np.geomspace(self.auto, floor, 2 + int(SCALES_A_DECADE * np.log10(self.auto / floor)))
        scales = np.r_[self.scale, np.clip([float(f"{scale:.2g}") for scale in grid[1:]], floor, self.auto), self.auto]
        fits = np.max([chain.best_at(scales) for chain in self.lanes], axis=0)
        scale = float(scales[fits.argmax()]) if fits.max() > fits[0] + WORTH_RESCALING else self.scale
        if fits.max() <= 0:  # No scale makes any graph better than the empty one, so the data cannot choose.
            scale = self.auto
        changed, self.scale = scale != self.scale, scale
        for chain in self.lanes if changed else ():
            chain.set_prior(chain.prior, scale)
        return changed

    def _tallies(self) -> list[Tally]:
        """Until a chain has a sample, its best graph stands in."""
        return [
            chain.tally
            if chain.tally.samples.any()
            else tally_of(chain.parents()[None], np.ones(1), chain.space.directed)
            for chain in self.lanes
        ]

    def _unexplored(self) -> bool:
        """Whether a search met a rival to the best graph, with an edge or clique that its chain never samples."""
        return any(has_unsampled(chain.tally) for chain in self.lanes)

    def _settled(self, edges: Estimates) -> bool:
        lane = self.lanes[0]
        sampled = lane.tick // 2 if lane.cursor["searching"] else lane.tick  # the tick of the latest samples
        if sampled < self._ripe_tick or self.rescaled or self.doubted:
            return False
        return edges.agree() and not self._unexplored()

    @property
    def stage(self) -> str:  # type: ignore[override]
        if self.round < WARM_ROUNDS:
            return "Warming up"
        return "Searching" if self.lanes[0].cursor["searching"] else "Sampling"

    def summary(self) -> Summary:
        chains = self.lanes
        leader = max(chains, key=RoundChain.log_posterior)
        best = leader.parents()
        graphs = np.concatenate([chain.graphs for chain in chains])
        proposed, accepted = sum(chain.replicas.moves[0] for chain in chains).T  # type: ignore[union-attr]
        summary = summarise(
            self.problem,
            self._tallies(),
            leader.walker.score,
            best=best,
            graphs=graphs if len(graphs) else best[None],
            log_posterior=leader.log_posterior(),
            least_updates=2 * TICKS * self._ripe_tick * len(chains),
            warming=self.round < WARM_ROUNDS or self.rescaled,
            capped=self._capped(leader, best),
            round_trips=[chain.trips for chain in chains],
            rungs=[len(chain.replicas.ladder) for chain in chains],
            traces=[np.r_[c.trace, [c.trace_point()]] if c.position % c.tick else c.trace for c in chains],
            acceptance=dict(zip(leader.space.moves, (accepted / proposed.clip(1)).tolist(), strict=True)),
        )
        summary.converged = self._settled(summary.edges)
        return summary

    def _capped(self, chain: RoundChain, best: np.ndarray) -> bool:
        problem = self.problem
        if best[:, 0].max() + 1 < problem.limit or problem.limit >= problem.p:
            return False
        held_back = chain.space.held_back
        return held_back is None or held_back(chain.walker, chain.replicas.rows[BEST])
