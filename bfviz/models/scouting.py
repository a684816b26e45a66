"""The sampler of `dag` on the regression score. Its lines are straight, so the pairwise model's pilot goes ahead."""

from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np

from bfviz.engine.directed import evidence
from bfviz.engine.directed.pilot import Task
from bfviz.engine.directed.sampler import DirectedSampler
from bfviz.engine.interactions import shared_terms
from bfviz.engine.mcmc.estimating import companions
from bfviz.engine.mcmc.saving import State
from bfviz.engine.mcmc.soundness import check_layout, require, within
from bfviz.engine.mcmc.summary import Summary
from bfviz.engine.neighbours import places_among
from bfviz.engine.nonlinear import Nonlinear
from bfviz.engine.pairwise.hub_terms import HubTerms

PREFIX = "scout/"


class ScoutedSampler(DirectedSampler):
    """The `scout` is a pairwise sampler. Its hubs' arcs are favoured, its shared terms held, and all add edges."""

    def __init__(self, scout: Any, task: Task, prior: int, scale: float, auto: float, chains: int, seed: int) -> None:
        super().__init__(task, prior, scale, auto, chains, seed)
        self._scout, self._found, self._hub_terms = scout, Nonlinear.none(), HubTerms.none(task.design.values.shape[1])

    def advance(self, updates: int, executor: Executor) -> None:
        if not self._scout:
            super().advance(updates, executor)
            return
        self._scout.advance(1, executor)
        if self._scout.piloted:
            pilot = self._scout.pilot
            probability = np.r_[pilot.probability, 0][places_among(pilot.curves, pilot.prior.candidates)]
            found = Nonlinear(pilot.curves, probability.clip(0, 1), pilot.interactions)
            self._take(found, pilot.following, pilot.hub_terms)

    def _take(self, found: Nonlinear, following: np.ndarray, hub_terms: HubTerms) -> None:
        self._scout, self._found, self._hub_terms = None, found, hub_terms
        self.task = replace(self.task, following=following)
        terms = shared_terms(found.interactions.terms(found.curves))
        if len(terms) or any(map(len, hub_terms)):
            design, problem = hub_terms.applied_to(self.task.design).holding(terms), self.task.problem
            key = Nonlinear, design.held, *(each.tobytes() for each in hub_terms)
            design, shared = problem.shared.setdefault(key, (design, {}))
            self.task = replace(self.task, design=design, problem=replace(problem, design=design, shared=shared))

    def summary(self) -> Summary:
        summary = replace(super().summary(), hubs=np.unique(self.task.following[:, 0]))
        if not len(self._found.curves) + len(self._found.interactions.triples):
            return summary
        assert self._tested
        summary, score, design = self._found.added_to(summary), self._tested[1], self.task.design
        edges, cliques = summary.edges.members, summary.cliques.members
        summary.edge_tests = evidence.edge_tests(score, design, edges[:, :2], companions(edges, cliques))
        summary.clique_tests = evidence.clique_tests(score, design, cliques)
        return summary

    def state(self) -> State:
        return super().state() | {PREFIX + name: array for name, array in self._scouted().items()}

    def _scouted(self) -> State:
        hubs = {"following": self.task.following} | self._hub_terms.state()
        return self._found.state() | hubs | {"finished": np.array(not self._scout)}

    def restore(self, state: State) -> None:
        """A scout that was cut short begins again."""
        own = {name.removeprefix(PREFIX): array for name, array in state.items() if name.startswith(PREFIX)}
        check_layout(own, self._scouted())
        if own["finished"]:
            arcs, design = np.unique(own["following"], axis=0), self.task.design
            require(within(arcs, 0, design.p) and not np.isin(*arcs.T).any(), "list of hubs")
            self._take(Nonlinear.restored(own, design), arcs, HubTerms.restored(own, design))
        super().restore(state)
