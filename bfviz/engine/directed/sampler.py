"""The directed model's chains in step: the pilot first, then rounds that double in length until the chains agree.

Estimates come from the present round and the one before, so at least the first quarter of any run is left out. Between
rounds, the guide is learnt afresh.
"""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import fields, replace
from itertools import permutations
from typing import Any

import numpy as np

from bfviz.engine.compile_cache import is_compiled
from bfviz.engine.directed import evidence
from bfviz.engine.directed.blocks import Guide
from bfviz.engine.directed.chain import TICKS, UPDATES_A_STEP, Chain, Round, count_graphs
from bfviz.engine.directed.families import Score
from bfviz.engine.directed.guiding import check_guide, learnt_guide, make_guide
from bfviz.engine.directed.moves import BEST, COLD, MOVES, make_steps
from bfviz.engine.directed.pilot import Pilot, Task, first_pilot, piloting
from bfviz.engine.directed.rows import check_graphs
from bfviz.engine.directed.surveying import survey_seconds
from bfviz.engine.directed.target import Target
from bfviz.engine.directed.walk import HEATS
from bfviz.engine.jit import THREADS
from bfviz.engine.mcmc.estimating import companions, estimate
from bfviz.engine.mcmc.graphs import Graphs
from bfviz.engine.mcmc.sampler import Sampler
from bfviz.engine.mcmc.saving import State
from bfviz.engine.mcmc.soundness import require, within
from bfviz.engine.mcmc.summary import Summary
from bfviz.engine.mcmc.tally import ARC, CLIQUE, EDGE, Tally, make_tally
from bfviz.engine.problem import no_pairs

WARM_ROUNDS = 2
RIPE_ROUND = 5  # From this one on there has been enough sampling for agreement to mean something.
UPDATE_SECONDS = 1.5e-7  # roughly
SURVEY_SHARES = (0.7, 0.15)  # of the time of a round's updates, in the first pass over the variables and in later ones


class DirectedSampler(Sampler):
    """`auto` is the largest scale that empirical Bayes may choose, or 0. A finished pilot is kept in the problem."""

    SAVED = ("prior", "scale", "auto", "round", "converged")
    lanes: list[Chain]

    def __init__(self, task: Task, prior: int, scale: float, auto: float, chains: int, seed: int) -> None:
        self.task, self.prior, self.scale, self.auto, self.round = task, prior, scale, auto, 0
        self.pilot = first_pilot(task)
        self.lanes = [Chain(self.pilot.graph, seed, number) for number in range(chains)]
        self._piloting: Iterator[Pilot] | None = None
        self._tested: tuple[Target, Score] | None = None

    @property
    def piloted(self) -> bool:
        return self.pilot.finished

    @property
    def compiled(self) -> bool:
        """False if it has still to compile its moves, which takes some seconds."""
        return is_compiled(make_steps)

    @property
    def pilot_graph(self) -> Graphs:
        """The pilot's graph, which depends on the data and the options but not on the seed."""
        return Graphs.of_rows(self.pilot.graph[None])

    @property
    def stage(self) -> str:  # type: ignore[override]
        return "Sampling" if self.round >= WARM_ROUNDS else "Warming up" if self.piloted else "Searching"

    def advance(self, updates: int, executor: Executor) -> None:
        """One step of the pilot, which makes no counted update, or else updates as far as the next check."""
        if not self.piloted:
            self._step_pilot()
            return
        if not self.updates and THREADS > 1 and not self.compiled:
            self.summary()  # Its kernels are compiled here, while a second process is at work on the moves.
        if self.lanes[0].position == self._plan.length:
            self._next_round()
        stretch = self._plan.length // (8 if self.round >= RIPE_ROUND else 1)
        due = self.advance_to_check(updates, stretch, executor) and self.round >= RIPE_ROUND
        self.converged = due and estimate(self._tallies(self._plan.target), EDGE).agree()

    def retune(self, prior: int, scale: float, auto: float) -> None:
        self.prior, self.scale, self.auto, self.round, self.converged = prior, scale, auto, 0, False
        if self.piloted:
            self._first_round()

    def _step_pilot(self) -> None:
        shared, key = self.task.problem.shared, self.task.key()
        self._piloting = self._piloting or piloting(self.task)
        self.pilot = shared.get(key) or next(self._piloting)
        if self.piloted:
            shared[key], self._piloting = self.pilot, None
            for chain in self.lanes:
                chain.ladder_graphs = self.pilot.graph[None]
            self._first_round()

    @property
    def _plan(self) -> Round:
        return self.lanes[0].round

    def _target(self) -> Target:
        return replace(self.task.target(self.pilot), prior=self.prior, scale=self.scale)

    def _tick(self, round_number: int) -> int:
        return 4 * UPDATES_A_STEP * max(self.task.problem.p // 8, 4) << round_number

    def _first_round(self) -> None:
        target = self._target()
        if self.auto:
            self.scale = target.best_scale(self.pilot.graph, self.auto)
        guide = make_guide(self.pilot.candidates, self.pilot_graph[0], target.p)
        self._start_round(replace(target, scale=self.scale), guide, self.pilot.graph, keep=False)

    def _next_round(self) -> None:
        edges = estimate(self._tallies(self._plan.target), EDGE)
        graphs, leads = (np.concatenate([getattr(c, name) for c in self.lanes]) for name in ("graphs", "leads"))
        guide = learnt_guide(self._plan.guide, self.pilot.candidates, edges, graphs, leads, self.round)
        for chain, other in permutations(self.lanes, 2):  # A peak that one has found is the others' too.
            chain.walk.adopt(other.best)
        self.round += 1
        self._start_round(self._plan.target, guide, self.lanes[0].ladder_graphs[COLD], keep=True)

    def _start_round(self, target: Target, guide: Guide, graph: np.ndarray, keep: bool) -> None:
        for chain, plan in zip(self.lanes, self._plans(target, guide, target.price(graph[:, 0].sum())), strict=True):
            chain.start_round(plan, keep)

    def _plans(self, target: Target, guide: Guide, price: float) -> list[Round]:
        """The chains share out the round's surveys, which take much of its time until each variable has had one."""
        chains, p, first, stop = len(self.lanes), target.p, 0, 0
        for number in range(self.round + 1):
            affordable = chains * TICKS * self._tick(number) * UPDATE_SECONDS / survey_seconds(target)
            first, stop = stop, stop + int(min(affordable * SURVEY_SHARES[stop >= p], p))
        return [
            Round(target, guide, price, self._tick(self.round), range(first + c, stop, chains)) for c in range(chains)
        ]

    def _tallies(self, target: Target) -> list[Tally]:
        """Until a chain has a sample, its best graph or the pilot's stands in."""
        tallies = [chain.tally for chain in self.lanes]
        for number, chain in enumerate(self.lanes):
            if not chain.tally.samples.any():
                graph = chain.best if self.piloted else self.pilot.graph
                tallies[number] = make_tally(target.p, directed=True, batches=1, width=graph.shape[1])
                count_graphs(tallies[number], graph[None], target, 0)
        return tallies

    def summary(self) -> Summary:
        chains, design = self.lanes, self.task.design
        if self.piloted:
            target, fits = self._plan.target, [chain.walk.log_posterior(BEST) for chain in chains]
            best, log_posterior = chains[int(np.argmax(fits))].best, max(fits)
        else:
            target, best = self._target(), self.pilot.graph
            log_posterior = target.log_posterior(best)
        if not self._tested or self._tested[0] is not target:
            self._tested = target, evidence.plain_score(target)
        tallies, score = self._tallies(target), self._tested[1]
        edges, arcs, cliques = (estimate(tallies, kind) for kind in (EDGE, ARC, CLIQUE))
        tests = evidence.edge_tests(score, design, edges.members[:, :2], companions(edges.members, cliques.members))
        if len(self.pilot.cells):
            tests = evidence.on_observed_rows(tests, self.task.problem, edges, self.pilot.scale)
        graphs = np.concatenate([chain.graphs for chain in chains])
        proposed, accepted = np.sum([chain.tried for chain in chains], axis=0).T
        return Summary(
            edges=edges,
            edge_tests=tests,
            cliques=cliques,
            clique_tests=evidence.clique_tests(score, design, cliques.members),
            arcs=arcs,
            best=Graphs.of_rows(best[None]),
            graphs=Graphs.of_rows(graphs if len(graphs) else best[None]),
            log_posterior=log_posterior,
            converged=self.round >= RIPE_ROUND and edges.agree(),
            warming=self.round < WARM_ROUNDS,
            capped=bool(target.p - 1 > best[:, 0].max() == self.task.most_parents),
            least_updates=TICKS * self._tick(RIPE_ROUND) * len(chains),
            rungs=[len(HEATS)] * len(chains),
            traces=[
                np.r_[c.trace, [c.trace_point()]] if c.position and c.position % c.round.tick else c.trace
                for c in chains
            ],
            acceptance=dict(zip(MOVES, (accepted / proposed.clip(1)).tolist(), strict=True)),
        )

    def state(self) -> State:
        guide = self._plan.guide if self.piloted else make_guide(no_pairs(), no_pairs(), self.task.problem.p)
        price = self._plan.price if self.piloted else 0.0
        state = {f"pilot_{field.name}": np.array(getattr(self.pilot, field.name)) for field in fields(Pilot)}
        state |= {f"guide_{name}": array for name, array in guide._asdict().items()} | {"price": np.array(price)}
        return super().state() | state

    def restore(self, state: State) -> None:
        """A pilot that was cut short begins again."""
        super().restore(state)
        require(0 <= self.prior < 3 and self.scale > 0 and self.auto >= 0 and 0 <= self.round < 40, "prior")
        if not state["pilot_finished"]:
            require(not self.updates and not self.round, "schedule")
            return
        arrays: dict[str, Any] = {field.name: np.array(state[f"pilot_{field.name}"]) for field in fields(Pilot)}
        self.pilot = Pilot(**{name: array if array.ndim else array.item() for name, array in arrays.items()})
        guide = Guide(*(np.array(state[f"guide_{name}"]) for name in Guide._fields))
        plans = self._plans(self._checked_target(guide), guide, float(state["price"]))
        for chain, plan in zip(self.lanes, plans, strict=True):
            require(chain.position == self.lanes[0].position <= plan.length, "schedule")
            chain.join(plan)

    def _checked_target(self, guide: Guide) -> Target:
        """Kernels trust their indices, so nothing from a file reaches one unchecked."""
        problem, pilot, p = self.task.problem, self.pilot, self.task.problem.p
        require(len(pilot.graph) == p, "pilot")
        check_graphs(pilot.graph[None], acyclic=True)
        require(all(within(each, 0, p) for each in (pilot.pairs, pilot.candidates)), "list of pairs")
        require((pilot.candidates[:, 0] != pilot.candidates[:, 1]).all(), "list of pairs")
        require(np.isfinite(np.r_[pilot.terms, pilot.arc_term]).all() and 0 <= pilot.ruled < 1, "prior")
        check_guide(guide, p)
        if self.task.on_tables:
            require(within(pilot.cells, 0, problem.levels[problem.missing[:, 0]]), "filled-in table")
        return self._target()
