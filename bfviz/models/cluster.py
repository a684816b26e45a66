"""Separate clusters of variables, under an Ewens prior (Joshi 2010, Chapter III)."""

from __future__ import annotations

from itertools import combinations
from typing import TYPE_CHECKING

from bfviz.models import wording
from bfviz.models.tempered import Edges, TemperedModel

if TYPE_CHECKING:
    import networkx as nx

    from bfviz.engine.graph_prior import GraphPrior
    from bfviz.runs.snapshot import Snapshot
    from bfviz.settings import Settings


class Clusters(TemperedModel):
    name = "cluster"
    title = "Clusters"
    description = "Separate groups of variables. Good for a few tight modules among many variables."
    options = ("prior", "scale", "max_clique", "theta", "singletons", "published", "required", "start")
    size_option = "max_clique"

    def space(self, settings: Settings) -> str:
        return "bfviz.engine.moves.cluster:" + ("PUBLISHED_CLUSTER" if settings.published else "CLUSTER")

    def graph_prior(self, settings: Settings, p: int, edge_weight: float = 1.0) -> GraphPrior:
        from bfviz.engine.graph_prior import Ewens, solve_theta

        return Ewens(p, settings.theta or solve_theta(p, settings.singletons))

    def completed(self, graph: nx.Graph, forbidden: nx.Graph) -> tuple[Edges, int]:
        import networkx as nx

        clusters = list(nx.connected_components(graph))
        return [pair for cluster in clusters for pair in combinations(cluster, 2)], max(map(len, clusters))

    def describe(self, result: Snapshot) -> str:
        settings = result.settings
        theta = f"θ = {settings.theta:g}" if settings.theta else f"θ set for {settings.singletons:.0%} singletons"
        return f"Variables formed clusters of at most {settings.max_clique}, with an Ewens prior ({theta})."

    def methods(self, result: Snapshot) -> list[str]:
        if not result.settings.published:
            return super().methods(result)
        sampling = wording.sampling(result, f"the Metropolis-Hastings sampler of {wording.JOSHI}")
        return [self.describe(result), wording.score(result), sampling, wording.SHARE_OF_GRAPHS]
