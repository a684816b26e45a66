"""Priors on graphs, for the samplers and for the Tune page alike.

A graph's log prior is ``by_rank(rank) + by_edges(edges)``, plus ``by_parents(count)`` for each variable, where the rank
is the number of variables less the number of components. Each takes an array of counts. The empty graph has 0.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, gammaln

CHORD_WEIGHT = 0.1  # The prior factor for an edge that closes a loop. At 0.5, large graphs tip into a dense phase.


@dataclass(frozen=True)
class GraphPrior:
    """The uniform prior on graphs of `p` variables, and the base of the others."""

    p: int

    @property
    def pairs(self) -> int:
        return self.p * (self.p - 1) // 2

    def by_rank(self, rank: np.ndarray) -> np.ndarray:
        return np.zeros(len(rank))

    def by_edges(self, edges: np.ndarray) -> np.ndarray:
        return np.zeros(len(edges))

    def by_parents(self, parents: np.ndarray) -> np.ndarray:
        return np.zeros(len(parents))

    def log_odds(self, links: int) -> float:
        """The prior log odds of an edge that joins two components, in a graph that has `links` other edges."""
        rank, edges = min(links, self.p - 2) + np.arange(2.0), min(links, self.pairs - 1) + np.arange(2.0)
        return float(np.diff(self.by_rank(rank) + self.by_edges(edges))[0])


@dataclass(frozen=True)
class SparseUndirected(GraphPrior):
    """Every number of edges up to half of all pairs is equally likely, so the density is learnt."""

    def by_edges(self, edges: np.ndarray) -> np.ndarray:
        return -log_choose(self.pairs, np.minimum(edges, self.pairs // 2))


@dataclass(frozen=True)
class SparseChordal(GraphPrior):
    """Edges that join components pay for the number of pairs. Chords, which have few places to go, pay a constant."""

    edge_weight: float = 1.0  # a further factor for every edge

    def by_rank(self, rank: np.ndarray) -> np.ndarray:
        return -log_choose(self.pairs, rank) - rank * np.log(CHORD_WEIGHT)

    def by_edges(self, edges: np.ndarray) -> np.ndarray:
        return edges * np.log(CHORD_WEIGHT * self.edge_weight)


@dataclass(frozen=True)
class SparseDirected(GraphPrior):
    """Arcs pay for the number of ordered pairs."""

    edge_weight: float = 1.0  # a further factor for every arc

    def by_edges(self, edges: np.ndarray) -> np.ndarray:
        return edges * np.log(self.edge_weight) - log_choose(2 * self.pairs, edges)

    def log_odds(self, links: int) -> float:
        return super().log_odds(links) + float(np.log(2))  # An arc in either direction gives the edge.


@dataclass(frozen=True)
class Ewens(GraphPrior):
    """On partitions: `theta` for each cluster, times the factorial of its size less one."""

    theta: float

    def by_rank(self, rank: np.ndarray) -> np.ndarray:
        return -rank * np.log(self.theta)

    def by_parents(self, parents: np.ndarray) -> np.ndarray:
        return np.log(parents.clip(1))


def log_choose(total: int, chosen: np.ndarray) -> np.ndarray:
    """The log binomial coefficient. A count past `total`, as a move may price before it is refused, counts as all."""
    chosen = np.minimum(chosen, total)
    return gammaln(total + 1) - gammaln(chosen + 1) - gammaln(total - chosen + 1)


def solve_theta(p: int, singletons: float) -> float:
    """The Ewens parameter at which E(singletons) / E(clusters) is `singletons` (Joshi 2010, 3.4 and 3.5)."""
    from scipy.optimize import brentq

    def excess(theta: float) -> float:
        return p / (p + theta - 1) / (digamma(theta + p) - digamma(theta)) - singletons

    return float(brentq(excess, 1e-9, 1e4 * p))
