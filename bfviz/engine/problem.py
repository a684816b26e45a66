"""What a run samples: the data, the model, its priors and its constraints, all as arrays and numbers."""

from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module

import numpy as np
from scipy.special import digamma, gammaln

from bfviz.engine.moves.screen import Screen, make_screen
from bfviz.engine.moves.state import Model, Rules
from bfviz.engine.scores.table import WIDTH, filled, least_overlap, make_table, missing_cells, pack

# (model, published) -> where its `Model` is. Imported on use, as each takes a moment to set up.
MODELS = {
    ("graph", False): ("moves.graph", "GRAPH"),
    ("graph", True): ("published.moves", "PUBLISHED"),
    ("cluster", False): ("moves.cluster", "CLUSTER"),
    ("cluster", True): ("moves.cluster", "PUBLISHED_CLUSTER"),
    ("dag", False): ("moves.dag", "DAG"),
}
CHORD_WEIGHT = 0.1


def no_pairs() -> np.ndarray:
    return np.zeros((0, 2), np.int64)


@dataclass
class Problem:
    values: np.ndarray  # (p, n): int8 codes with -1 for missing, or float64 with NaN
    levels: np.ndarray  # (p,)
    model_name: str = "graph"
    published: bool = False
    limit: int = 4  # the largest clique, cluster or family
    restricted: bool = False
    sparse: bool = True
    theta: float = 1.0
    edge_weight: float = 1.0  # a factor in the sparse prior for every edge
    required: np.ndarray = field(default_factory=no_pairs)
    forbidden: np.ndarray = field(default_factory=no_pairs)
    start: np.ndarray = field(default_factory=no_pairs)  # a graph of the model's space; arcs are (tail, head)

    @property
    def p(self) -> int:
        return len(self.values)

    @property
    def n(self) -> int:
        return self.values.shape[1]

    @property
    def model(self) -> Model:
        module, name = MODELS[self.model_name, self.published]
        return getattr(import_module(f"bfviz.engine.{module}"), name)

    @cached_property
    def missing(self) -> np.ndarray:
        """(cells, 2): the variable and the sample of each missing cell."""
        return np.ascontiguousarray(np.argwhere(missing_cells(self.values)))

    @cached_property
    def screen(self) -> Screen:
        return make_screen(make_table(filled(self.values, 0), self.levels))

    def rules(self) -> Rules:
        p = self.p
        # A move is priced before it is checked for cycles, so its rank may be two more than any graph's.
        rank, edges = np.arange(p + 2.0), np.arange(p * WIDTH + 1.0)
        by_rank, by_edges, by_parents = np.zeros(len(rank)), np.zeros(len(edges)), np.zeros(WIDTH)
        if self.model_name == "cluster":  # Ewens: theta for each cluster, times (size - 1)!
            by_rank, by_parents = -rank * np.log(self.theta), np.log(np.arange(WIDTH).clip(1))
        elif self.sparse and self.model.directed:
            by_edges = edges * np.log(self.edge_weight) - _log_choose(p * (p - 1), edges)
        elif self.sparse:
            by_rank = -_log_choose(p * (p - 1) // 2, rank) - rank * np.log(CHORD_WEIGHT)
            by_edges = edges * np.log(CHORD_WEIGHT * self.edge_weight)
        required, forbidden = (
            np.unique(np.r_[pairs, pairs[:, ::-1]] @ [p, 1]) for pairs in (self.required, self.forbidden)
        )
        observed = pack(~missing_cells(self.values)) if len(self.missing) else np.zeros((0, 0), np.int64)
        constraints = required, forbidden, observed, least_overlap(self.n)
        return Rules(self.limit, self.restricted, by_rank, by_edges, by_parents, *constraints)


def _log_choose(total: int, chosen: np.ndarray) -> np.ndarray:
    chosen = np.minimum(chosen, total)
    return gammaln(total + 1) - gammaln(chosen + 1) - gammaln(total - chosen + 1)


def solve_theta(p: int, singletons: float) -> float:
    """The Ewens parameter at which E(singletons) / E(clusters) is `singletons` (Joshi 2010, 3.4 and 3.5)."""
    from scipy.optimize import brentq

    def excess(theta: float) -> float:
        return p / (p + theta - 1) / (digamma(theta + p) - digamma(theta)) - singletons

    return float(brentq(excess, 1e-9, 1e4 * p))
