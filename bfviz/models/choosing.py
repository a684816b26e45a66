"""The sampler of ``model="auto"``: an undirected model's pilot, then a directed one's, then the choice between them."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bfviz.engine import choosing
from bfviz.engine.graph_prior import SparseUndirected
from bfviz.engine.mcmc.sampler import Sampler
from bfviz.engine.mcmc.saving import State
from bfviz.engine.mcmc.summary import Summary
from bfviz.engine.neighbours import places_among
from bfviz.engine.pairwise.prior import ordinary
from bfviz.models.ahead import compile_ahead
from bfviz.models.base import Decision, Model

if TYPE_CHECKING:
    from bfviz.data import Prepared

# A directed model has more ways to fit noise, so it must lead by this much in log probability, plus
# this many of the lead's standard errors.
NEAR_TIE, STANDARD_ERRORS = 5.0, 1.5
FEW_CURVES = 0.1  # of the edges. Where more are curved, what they explain counts for the model that fits them in full.
FEW_AT_HUBS = 0.1  # of the edges. Where hubs have more, the directed model's lines are not tried.
FEW_FLATTERED = 0.05  # of the directed model's edges may be pairs that the other rejects as sharing their causes


class Candidate(NamedTuple):
    """A model with its data and its sampler. That has `piloted`, and `pilot` or, if directed, `pilot_graph`."""

    model: Model
    data: Prepared
    sampler: Any


class Choosing(Sampler):
    """It shows and saves the undirected model's pilot until it has a `decision`. It counts no update."""

    stage = "Choosing the model"

    def __init__(self, undirected: Candidate, directed: Candidate | str) -> None:
        """In place of a directed candidate, the reason why there is none."""
        self._undirected, self._directed = undirected, directed
        self.lanes = undirected.sampler.lanes
        self._steps = self._work()

    @property
    def scale(self) -> float:  # type: ignore[override]
        return self._undirected.sampler.scale

    def advance(self, updates: int, executor: Executor) -> None:
        self._executor = executor
        self.decision = next(self._steps)

    def _work(self) -> Iterator[Decision | None]:
        """Short steps, the last of which gives the decision."""
        first, rival = self._undirected, self._directed
        if isinstance(rival, str):
            yield _chosen(first, rival)
            return
        if not first.sampler.compiled:
            compile_ahead(rival.model.name, on_tables=not rival.data.gaussian)
        while not first.sampler.piloted:
            yield first.sampler.advance(1, self._executor)
        pilot = first.sampler.pilot
        if rival.data.gaussian and len(pilot.others) < (1 - FEW_AT_HUBS) * len(pilot.edges):
            yield _chosen(first, "many of the edges belong to a hub, a variable that drives many others")
            return
        while not rival.sampler.piloted:
            yield rival.sampler.advance(1, self._executor)

        graph, edges, found = rival.sampler.pilot_graph, pilot.edges, pilot.interactions
        parents, design, curves, hubs = graph.parents[0], pilot.design, pilot.curves, pilot.prior.hubs
        if rival.data.gaussian:
            # Either model will have the edges of interactions and of a few curves, so those count for neither.
            added = found.links().pairs
            if np.count_nonzero(places_among(edges, curves) >= 0) <= FEW_CURVES * len(edges):
                added, design, curves = np.r_[added, curves], rival.sampler.task.design, curves[:0]
            edges = edges[(places_among(edges, added) < 0) | (places_among(edges, graph[0]) >= 0)]
            predictors = choosing.predictor_columns(design, edges, curves, hubs)
            lead, error = choosing.regression_lead(design, predictors, parents, hubs)
        else:
            predictors = choosing.predictor_columns(design, edges, curves, hubs)
            lead, error = choosing.table_lead(design, predictors, parents, rival.data.values, found.terms(), hubs)
        links = np.array([ordinary(pilot.prior, edges).sum(), ((parents >= 0) & ~hubs[parents])[~hubs].sum()])
        undirected_prior, directed_prior = SparseUndirected(first.data.p).by_edges(links)
        lead += directed_prior - undirected_prior
        margin = NEAR_TIE + STANDARD_ERRORS * error
        flattered = (places_among(graph[0], pilot.flattered) >= 0) & (places_among(graph[0], pilot.edges) < 0)
        if lead > margin and rival.data.gaussian and flattered.sum() > FEW_FLATTERED * len(flattered):
            yield _chosen(first, f"{rival.model.in_words} would link variables that only share their causes")
            return
        winner, loser = (rival, first) if lead > margin else (first, rival)
        how = "better than" if abs(lead) > margin else "about as well as"
        yield _chosen(winner, f"it predicted each value from the rest of its row {how} {loser.model.in_words}")

    def retune(self, prior: int, scale: float, auto: float) -> None:
        for candidate in (self._undirected, self._directed):
            if isinstance(candidate, Candidate):
                candidate.sampler.retune(prior, scale, auto)

    def summary(self) -> Summary:
        return self._undirected.sampler.summary()

    def state(self) -> State:
        return self._undirected.sampler.state()

    def restore(self, state: State) -> None:
        self._undirected.sampler.restore(state)


def _chosen(candidate: Candidate, reason: str) -> Decision:
    return Decision(*candidate, f"{candidate.model.in_words.capitalize()} was chosen, as {reason}.")
