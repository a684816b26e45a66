"""Directed acyclic graphs, shown as their moral graphs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bfviz.errors import InputError
from bfviz.models import wording
from bfviz.models.pairwise import Pairwise
from bfviz.models.tempered import TemperedModel

if TYPE_CHECKING:
    from bfviz.data import Prepared
    from bfviz.engine.graph_prior import GraphPrior
    from bfviz.engine.mcmc.sampler import Sampler
    from bfviz.engine.problem import Problem
    from bfviz.runs.snapshot import Snapshot
    from bfviz.settings import Settings

# The default and the largest limit on a variable's parents. The score seldom adds as many as the first default.
PARENT_LIMITS, PARENT_LIMITS_OF_WHOLE_TABLES = (12, 20), (6, 7)
AFFORDABLE_SECONDS = 15.0  # for the pilot, when the model is only a candidate


class Dag(TemperedModel):
    """Scored family by family. The dissertation's test of whole tables is sampled as `graph` and `cluster` are."""

    name = "dag"
    title = "Directed graph"
    description = "Directed network, shown undirected. Best where each variable depends on a few others jointly."
    options = (
        *("prior", "scale", "max_parents", "correct_thin_tables", "graph_prior"),
        *("required", "start", "known", "tiers"),
    )
    directed = True
    piloted = True
    size_option = "max_parents"

    def space(self, settings: Settings) -> str:
        return "bfviz.engine.moves.dag:DAG"

    def size_limits(self, settings: Settings) -> tuple[int, int]:
        default, largest = PARENT_LIMITS if settings.correct_thin_tables else PARENT_LIMITS_OF_WHOLE_TABLES
        return settings.max_parents or default, largest

    def limit(self, settings: Settings) -> int:
        return self.size_limits(settings)[0] + 1

    def graph_prior(self, settings: Settings, p: int, edge_weight: float = 1.0) -> GraphPrior:
        from bfviz.engine.graph_prior import GraphPrior, SparseDirected

        return SparseDirected(p, edge_weight) if self.is_sparse(settings) else GraphPrior(p)

    def problem(self, plain: Problem, data: Prepared, settings: Settings) -> Problem:
        if not settings.correct_thin_tables and (settings.tiers or settings.known):
            raise InputError("The dissertation's test takes neither tiers nor known. Leave out correct_thin_tables.")
        return super().problem(plain, data, settings)

    def sampler(self, problem: Problem, data: Prepared, settings: Settings) -> Sampler:
        from bfviz.engine.directed.pilot import Task
        from bfviz.engine.directed.sampler import DirectedSampler
        from bfviz.models.ahead import compile_ahead
        from bfviz.models.scouting import ScoutedSampler

        if problem.legacy or not settings.correct_thin_tables:
            return super().sampler(problem, data, settings)
        sparse = self.is_sparse(settings)
        task = Task(problem, data.design, not data.gaussian, problem.limit - 1, sparse, data.edge_weight**sparse)
        options = *settings.effect_prior, settings.chains or 1, settings.seed
        if task.on_tables:
            sampler = DirectedSampler(task, *options)
        else:
            sampler = ScoutedSampler(Pairwise().sampler(problem, data, settings), task, *options)
        # As a mere candidate, it may never be needed.
        if settings.model == self.name and not sampler.compiled and compile_ahead(self.name, task.on_tables):
            sampler.summary()  # Its kernels are compiled here, while the other process does the pilot's.
        return sampler

    def affordable(self, data: Prepared) -> bool:
        """Whether the pilot is quick enough to run only to see if this model suits the data."""
        from bfviz.engine.directed.pilot import pilot_seconds

        return pilot_seconds(data.levels, data.n, not data.gaussian, bool((data.values < 0).any())) < AFFORDABLE_SECONDS

    def describe(self, result: Snapshot) -> str:
        settings = result.settings
        text = (
            f"The model was a directed acyclic graph with at most {self.size_limits(settings)[0]} parents a variable "
            f"and {self.graph_prior_in_words(result)}; edges are those of its moral graph, and directions are not read "
            "as causal."
        )
        if settings.tiers:
            text += f" Variables were put in {len(settings.tiers)} tiers, and no arc could run to an earlier one."
        if settings.known:
            text += " Pairs that earlier work suggests had a prior probability of their own, learnt from the data."
        if len(result.curves):
            text += (
                f" A pilot run of an undirected model found {len(result.curves)} curved terms, whose pairs were added "
                "to the edges with the probabilities that it gave them."
            )
        return text

    def methods(self, result: Snapshot) -> list[str]:
        if _by_cliques(result):
            return super().methods(result)
        test = (
            "its regression on them"
            if result.data.gaussian
            else "its counts in each combination of their levels, with a Dirichlet prior around its overall shares"
        )
        score = f"Each variable's parents were scored by a Bayes factor for {test}, under {wording.prior(result)}."
        arrows = "An arc that equivalent graphs point both ways counted as half in each direction."
        sampling = wording.sampling(result, kind="parallel")
        start = "Chains started from a pilot search's graph, and shared the best graphs that they found."
        return [self.describe(result), score, sampling, start, wording.SHARE_OF_GRAPHS, arrows]

    def missing_cells(self, result: Snapshot) -> str:
        if _by_cliques(result) or result.data.gaussian:
            return super().missing_cells(result)
        return "filled in by stochastic EM, with each edge charged for the rows that did not hold both its ends"


def _by_cliques(result: Snapshot) -> bool:
    """Whether the run has the dissertation's score of cliques, as every run from before the correction does."""
    return result.history.legacy or not result.settings.correct_thin_tables
