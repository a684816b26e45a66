"""Decomposable graphs (Joshi 2010, Chapter IV), by the tempered sampler or as published."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bfviz.models import wording
from bfviz.models.tempered import TemperedModel
from bfviz.models.wording import JOSHI
from bfviz.notes import Note

if TYPE_CHECKING:
    from bfviz.data import Prepared
    from bfviz.engine.graph_prior import GraphPrior
    from bfviz.engine.mcmc.sampler import Sampler
    from bfviz.engine.problem import Problem
    from bfviz.runs.snapshot import Snapshot
    from bfviz.settings import Settings

LARGEST_RESTRICTED_CLIQUE = 4


class DecomposableGraph(TemperedModel):
    name = "graph"
    title = "Decomposable graph"
    description = "The dissertation's undirected network, in which every loop has a chord."
    options = (
        *("prior", "scale", "max_clique", "graph_prior", "space", "published", "runs", "cycles"),
        *("required", "start"),
    )
    size_option = "max_clique"

    def options_for(self, settings: Settings) -> list[str]:
        idle = {"graph_prior", "space"} if settings.published else {"runs"}
        if not settings.runs:
            idle.add("cycles")
        return [name for name in self.options if name not in idle]

    def settings_in_force(self, settings: Settings) -> dict[str, object]:
        fixed = {"space": "restricted", "graph_prior": "uniform"} if settings.published else {}
        return super().settings_in_force(settings) | fixed

    def space(self, settings: Settings) -> str:
        return "bfviz.engine.published.moves:PUBLISHED" if settings.published else "bfviz.engine.moves.graph:GRAPH"

    def restricted(self, settings: Settings) -> bool:
        return settings.published or settings.space == "restricted"

    def limit(self, settings: Settings) -> int:
        if self.restricted(settings):
            return min(settings.max_clique, LARGEST_RESTRICTED_CLIQUE)
        return settings.max_clique

    def graph_prior(self, settings: Settings, p: int, edge_weight: float = 1.0) -> GraphPrior:
        from bfviz.engine.graph_prior import GraphPrior, SparseChordal

        return SparseChordal(p, edge_weight) if self.is_sparse(settings) else GraphPrior(p)

    def sampler(self, problem: Problem, data: Prepared, settings: Settings) -> Sampler:
        if not settings.runs:
            return super().sampler(problem, data, settings)
        from bfviz.engine.published.restarts import Restarts

        prior, scale, _ = settings.effect_prior
        chains = settings.chains or 1
        return Restarts(problem, prior, scale, settings.seed, chains, runs=settings.runs, cycles=settings.cycles)

    def measure(self, settings: Settings) -> str:
        return "frequency" if settings.runs else "probability"

    def describe(self, result: Snapshot) -> str:
        space = f" in the restricted space of {JOSHI}" if self.restricted(result.settings) else ""
        return (
            f"The model was a decomposable graph{space} with cliques of at most {self.limit(result.settings)} "
            f"variables and {self.graph_prior_in_words(result)}."
        )

    def methods(self, result: Snapshot) -> list[str]:
        settings = result.settings
        if not settings.published:
            return super().methods(result)
        if settings.runs:
            how = [
                f"The main and auxiliary chains of {JOSHI} were run {settings.runs} times ({wording.effort(result)}).",
                "The values reported are frequencies over runs, not posterior probabilities.",
            ]
        else:
            how = [wording.sampling(result, f"the Metropolis-Hastings sampler of {JOSHI}"), wording.SHARE_OF_GRAPHS]
        return [self.describe(result), wording.score(result), *how]

    def caveat(self, settings: Settings, graphs: int) -> str:
        if not settings.runs:
            return ""
        return f"These are frequencies over the best graphs of {graphs} runs, not posterior probabilities."

    def remedies(self, settings: Settings) -> list[Note]:
        if settings.published:
            return super().remedies(settings)
        fact = "A network with long loops fits a decomposable graph in many different ways."
        return [Note("other_model", fact, purpose="To allow such loops", options={"model": "auto"})]
