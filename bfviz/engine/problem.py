"""What a run samples: the data, the constraints, and the model's space and prior, all as arrays and numbers."""

from dataclasses import dataclass, field
from functools import cached_property
from pkgutil import resolve_name
from typing import Any

import numpy as np

from bfviz.engine.graph_prior import GraphPrior
from bfviz.engine.moves.screen import Screen, make_screen
from bfviz.engine.moves.state import Rules, Space
from bfviz.engine.neighbours import both_ways
from bfviz.engine.scores.regression import Design
from bfviz.engine.scores.table import (
    WIDTH,
    Table,
    filled,
    least_overlap,
    make_table,
    missing_cells,
    pack,
    regression_table,
)

NO_TIER = -1


def no_pairs() -> np.ndarray:
    return np.zeros((0, 2), np.int64)


@dataclass(eq=False)
class Problem:
    """The run fills in the data and the constraints, and `Space.problem` adds the rest if its sampler needs it."""

    values: np.ndarray  # (p, n): int8 codes with -1 for missing, or float64 with NaN
    levels: np.ndarray  # (p,)
    required: np.ndarray = field(default_factory=no_pairs)
    forbidden: np.ndarray = field(default_factory=no_pairs)
    start: np.ndarray = field(default_factory=no_pairs)  # The model makes it a graph of its space, as (tail, head).
    known: np.ndarray = field(default_factory=no_pairs)  # distinct pairs that earlier work suggests, smaller end first
    tiers: np.ndarray | None = None  # (p,) each variable's place in time, or NO_TIER. No arc runs to a lower tier.
    design: Design | None = None  # the same data for the regression score, if that is the score
    legacy: bool = False  # whether the run began in bfviz 0.2 or before, and so keeps that release's sampler and score
    shared: dict[Any, Any] = field(default_factory=dict)  # costly work that all runs of these same data can use

    space_name: str = ""  # as module:name, since compiled moves cannot travel to another process
    published: bool = False
    limit: int = 4  # the most variables in a clique, cluster or family
    restricted: bool = False
    graph_prior: GraphPrior | None = None  # None for the uniform prior

    @property
    def p(self) -> int:
        return len(self.values)

    @property
    def n(self) -> int:
        return self.values.shape[1]

    @property
    def space(self) -> Space:
        return resolve_name(self.space_name)

    @cached_property
    def missing(self) -> np.ndarray:
        """(cells, 2): the variable and sample of each cell that chains redraw. The regression score redraws none."""
        return no_pairs() if self.design else np.ascontiguousarray(np.argwhere(self.values < 0))

    def table(self, *seed: int) -> Table:
        """The data for one chain's score. For tables, `seed` fills in the missing cells to start with."""
        if not self.design:
            return make_table(filled(self.values, *seed), self.levels)
        # A run from bfviz 0.2 keeps its target, unless that had imputed cells in it.
        return regression_table(self.design, priced=not self.legacy or bool(np.isnan(self.values).any()))

    def screen(self) -> Screen:
        """The pairs and triples that moves favour. On a wide table, screening them is most of the wait."""
        if "screen" not in self.shared:
            self.shared["screen"] = make_screen(self.table(0))
        return self.shared["screen"]

    def rules(self) -> Rules:
        """The constraints and the graph prior, as kernels read them."""
        p, prior = self.p, self.graph_prior or GraphPrior(self.p)
        gaps = missing_cells(self.values)
        return Rules(
            limit=self.limit,
            restricted=self.restricted,
            # A move is priced before it is checked for cycles, so its rank may be two more than any graph's.
            by_rank=prior.by_rank(np.arange(p + 2.0)),
            by_edges=prior.by_edges(np.arange(p * WIDTH + 1.0)),
            by_parents=prior.by_parents(np.arange(WIDTH)),
            required=self._codes(self.required),
            forbidden=self._codes(self.forbidden),
            observed=pack(~gaps) if gaps.any() else np.zeros((0, 0), np.int64),
            overlap=least_overlap(self.n),
        )

    def _codes(self, pairs: np.ndarray) -> np.ndarray:
        return np.unique(both_ways(pairs) @ [self.p, 1])
