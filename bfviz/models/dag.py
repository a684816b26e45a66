"""Directed acyclic graphs, shown as their moral graphs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bfviz.models.tempered import TemperedModel

if TYPE_CHECKING:
    from bfviz.engine.graph_prior import GraphPrior
    from bfviz.runs.snapshot import Snapshot
    from bfviz.settings import Settings


class Dag(TemperedModel):
    name = "dag"
    title = "Directed graph"
    description = "Directed network, shown undirected. Best where each variable depends on a few others jointly."
    options = ("prior", "scale", "max_parents", "graph_prior", "required", "start")
    directed = True
    piloted = True
    size_option = "max_parents"

    def space(self, settings: Settings) -> str:
        return "bfviz.engine.moves.dag:DAG"

    def limit(self, settings: Settings) -> int:
        return settings.max_parents + 1

    def graph_prior(self, settings: Settings, p: int, edge_weight: float = 1.0) -> GraphPrior:
        from bfviz.engine.graph_prior import GraphPrior, SparseDirected

        return SparseDirected(p, edge_weight) if self.is_sparse(settings) else GraphPrior(p)

    def describe(self, result: Snapshot) -> str:
        return (
            f"The model was a directed acyclic graph with at most {result.settings.max_parents} parents a variable and "
            f"{self.graph_prior_in_words(result)}; edges are those of its moral graph, and directions are not read as "
            "causal."
        )
