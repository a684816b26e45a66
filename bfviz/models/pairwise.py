"""Any undirected graph, with each variable regressed on its neighbours."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bfviz.models import wording
from bfviz.models.base import Model
from bfviz.models.wording import JOSHI
from bfviz.notes import Note

if TYPE_CHECKING:
    from bfviz.data import Prepared
    from bfviz.engine.mcmc.sampler import Sampler
    from bfviz.engine.problem import Problem
    from bfviz.runs.snapshot import Snapshot
    from bfviz.settings import Settings


class Pairwise(Model):
    name = "pairwise"
    title = "Pairwise network"
    description = "Any undirected network, loops and all. Best for surveys, symptoms, expression and mixed tables."
    options = ("prior", "scale", "graph_prior", "required", "start", "known")
    takes_tables = False
    piloted = True

    def sampler(self, problem: Problem, data: Prepared, settings: Settings) -> Sampler:
        from bfviz.engine.pairwise.pilot import Knowledge
        from bfviz.engine.pairwise.prior import distinct_pairs
        from bfviz.engine.pairwise.sampler import PairwiseSampler

        required, forbidden = distinct_pairs(problem.required, data.p), distinct_pairs(problem.forbidden, data.p)
        return PairwiseSampler(
            data.design,
            Knowledge(required, forbidden, problem.known, learns_density=settings.graph_prior == "sparse"),
            start=problem.start,
            effect_prior=settings.effect_prior,
            chains=settings.chains or 1,
            seed=settings.seed,
            shared=problem.shared,
        )

    def describe(self, result: Snapshot) -> str:
        graph_prior = "a uniform prior on graphs"
        if result.settings.graph_prior == "sparse":
            graph_prior = (
                "a prior on graphs that learns their density and, where the data clearly show it, whether edges favour "
                "hubs, triangles or one sign"
            )
        text = (
            "The model was an undirected graph in which each variable is regressed on its neighbours "
            f"(a pseudo-likelihood; Besag 1975), with {graph_prior}."
        )
        if len(result.settings.known):
            text += " Pairs that earlier work suggests had a prior probability of their own, learnt from the data."
        if len(result.curves):
            text += f" A pilot run found that {len(result.curves)} of the regressions' terms were curved."
        if len(result.hubs):
            text += (
                f" Each variable that accounted for many others ({len(result.hubs)} in all) had its own share of edges "
                "and size of effects, and those edges were tested in the regressions of the others."
            )
        return text

    def methods(self, result: Snapshot) -> list[str]:
        score = (
            f"Neighbours were scored by Bayes factors based on their likelihood-ratio statistics ({JOSHI}), "
            f"under {wording.prior(result)}."
        )
        estimate = "An edge's posterior probability is the mean of its probability given the rest of the sampled graph."
        return [self.describe(result), score, wording.sampling(result), estimate]

    def remedies(self, settings: Settings) -> list[Note]:
        fact = "Variables that nearly copy each other can stand in for one another in many ways."
        return [Note("near_copies", f"{fact} Keeping one of each such set helps.")]
