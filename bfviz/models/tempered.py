"""What the models that the tempered sampler serves have in common: each is a space of graphs under the clique score."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from bfviz.errors import InputError
from bfviz.models.base import Model
from bfviz.notes import Level, Note

if TYPE_CHECKING:
    import networkx as nx

    from bfviz.data import Prepared
    from bfviz.engine.mcmc.sampler import Sampler
    from bfviz.engine.problem import Problem
    from bfviz.runs.snapshot import Snapshot
    from bfviz.settings import Settings

Edges = list[tuple[int, int]]


class TemperedModel(Model):
    """A subclass names its moves in `space`, and says how large its cliques may be in `limit`."""

    def space(self, settings: Settings) -> str:
        """Where the engine keeps the model's moves, as ``module:name``."""
        raise NotImplementedError

    def limit(self, settings: Settings) -> int:
        """The most variables in a clique, cluster or family."""
        return settings.max_clique

    def restricted(self, settings: Settings) -> bool:
        """Whether graphs keep to the dissertation's restricted space."""
        return False

    def completed(self, graph: nx.Graph, forbidden: nx.Graph) -> tuple[Edges, int]:
        """A graph of the model's space that holds these edges, and the size of its largest clique or family."""
        from bfviz.engine.starting import eliminated

        return eliminated(graph, forbidden, self.directed)

    def problem(self, plain: Problem, data: Prepared, settings: Settings) -> Problem:
        limit = self.limit(settings)
        problem = replace(
            plain,
            space_name=self.space(settings),
            published=settings.published,
            limit=min(limit, data.n - 1) if data.gaussian else limit,
            restricted=self.restricted(settings),
            graph_prior=self.graph_prior(settings, data.p, data.edge_weight),
        )
        if len(problem.required) or len(problem.start):
            self._fit_start(problem, data.names)
        return problem

    def sampler(self, problem: Problem, data: Prepared, settings: Settings) -> Sampler:
        from bfviz.engine.mcmc.ensemble import Ensemble

        return Ensemble(problem, *settings.effect_prior, chains=settings.chains or 1, seed=settings.seed)

    def _fit_start(self, problem: Problem, names: list[str]) -> None:
        """Start from a graph that holds the required and starting edges, with any others that they call for."""
        import networkx as nx
        import numpy as np

        forbidden = nx.Graph(problem.forbidden.tolist())
        wanted = nx.Graph(np.r_[problem.required, problem.start].tolist())
        if self.directed and problem.tiers is not None:
            nx.set_node_attributes(wanted, {v: tier for v, tier in enumerate(problem.tiers) if tier >= 0}, "tier")
        edges, size = self.completed(wanted, forbidden)
        shown = nx.moral_graph(nx.DiGraph(edges)) if self.directed else nx.Graph(edges)
        for a, b in nx.intersection(shown, forbidden).edges:
            raise InputError(
                f"In this model the required and starting edges also link {names[a]!r} with {names[b]!r}, "
                "which is forbidden. Drop one of them."
            )
        if size > problem.limit:
            raise InputError(
                f"The required and starting edges need a clique of {size} variables, and the limit is {problem.limit}. "
                f"Raise {self.size_option}, or give fewer edges."
            )
        if problem.restricted and max(map(len, nx.biconnected_components(shown))) > 4:
            raise InputError(
                "The required and starting edges do not fit the restricted space. Give fewer, or change space."
            )
        problem.start = np.array(edges, np.int64)

    def is_sparse(self, settings: Settings) -> bool:
        """Whether the sparse prior on graphs is in force."""
        return settings.graph_prior == "sparse" and "graph_prior" in self.options_for(settings)

    def graph_prior_in_words(self, result: Snapshot) -> str:
        """The prior on graphs, for a methods paragraph."""
        if not self.is_sparse(result.settings):
            return "a uniform prior on graphs"
        weight = result.data.edge_weight
        further = f" (with a further factor of {weight:g} for each edge)" if weight < 1 else ""
        return f"a sparse prior on graphs that corrects for the number of pairs{further}"

    def missing_cells(self, result: Snapshot) -> str:
        return super().missing_cells(result) if result.data.gaussian else "imputed by data augmentation"

    def remedies(self, settings: Settings) -> list[Note]:
        if not settings.published:
            return []
        fact = "The published sampler cannot move a strong edge."
        return [Note("other_sampler", fact, purpose="To use one that can", options={"published": False})]

    def notes(self, data: Prepared, settings: Settings) -> list[Note]:
        notes = super().notes(data, settings)
        if data.edge_weight < 1:
            fact = f"With only {data.n} rows, some pairs of unrelated variables would match perfectly"
            if self.is_sparse(settings):
                fact += f", so the sparse prior asks {1 / data.edge_weight:g} times the evidence of an edge"
            purpose, options = "For far more power with numbers", {"data_type": "gaussian"}
            notes.append(Note("chance_matches", f"{fact}.", level=Level.FINDING, purpose=purpose, options=options))
        return notes
