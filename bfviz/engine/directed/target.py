"""A posterior over directed graphs: the data, the priors, and what the user says about the graph."""

import hashlib
import math
from dataclasses import dataclass, replace

import numpy as np

from bfviz.engine.directed.families import BARRED, REQUIRED, Rules, Score, family_scores, make_score, rows_of
from bfviz.engine.directed.regressions import Regressions
from bfviz.engine.directed.tables import Tables
from bfviz.engine.graph_prior import log_choose
from bfviz.engine.problem import NO_TIER, Problem
from bfviz.engine.scores.bayes import LOCAL, LOCAL_SCALE, SCALE_POWER
from bfviz.engine.scores.table import least_overlap, missing_cells, pack

MOST_ENTRIES = 2**22  # in a cache, of 16 bytes each
SCALES_A_DECADE = 6
# Two columns that say the same would share each edge evenly, and neither would show it. The first is favoured.
COPY_TERM = -math.log(3)


@dataclass(frozen=True)
class Target:
    """It never changes, so threads can share it."""

    data: Tables | Regressions
    rules: Rules
    sparse: bool  # whether the prior on graphs learns their density, or is uniform
    arc_term: float = 0.0  # in the log prior, for every arc
    prior: int = LOCAL
    scale: float = LOCAL_SCALE

    @property
    def p(self) -> int:
        return len(self.rules.tiers)

    @property
    def family_seconds(self) -> float:
        on_tables = isinstance(self.data, Tables)
        first = self.data.columns.first if isinstance(self.data, Tables) else self.data.first
        return family_seconds(np.diff(first), int(rows_of(self.data)), on_tables)

    def score(self, cached: bool = True) -> Score:
        """For one thread."""
        entries = min(2 ** (min(2 * self.p, 14) + self.p.bit_length()), MOST_ENTRIES) if cached else 1
        return make_score(self.data, self.rules, self.prior, self.scale, entries)

    def by_arcs(self) -> np.ndarray:
        """The log prior of a graph by its number of arcs."""
        possible, arcs = self.p * (self.p - 1), np.arange(self.p * self.rules.most_parents + 2.0)
        return arcs * self.arc_term - self.sparse * log_choose(possible, np.minimum(arcs, possible // 2))

    def price(self, arcs: int) -> float:
        """What the prior on graphs takes for one more arc."""
        return self.sparse * math.log(max((self.p * (self.p - 1) - arcs) / (arcs + 1), 1)) - self.arc_term

    def log_posterior(self, graph: np.ndarray, scores: np.ndarray | None = None) -> float:
        """With the empty graph at 0. `scores` are those of its families, if they are at hand."""
        scores = family_scores(self.score(cached=False), graph) if scores is None else scores
        return float(
            (scores - REQUIRED * np.round(scores.clip(0) / REQUIRED)).sum() + self.by_arcs()[graph[:, 0].sum()]
        )

    def best_scale(self, graph: np.ndarray, largest: float) -> float:
        """Empirical Bayes: the scale, from `largest` times 10 / n up to `largest`, that suits this graph best.

        It is `largest` if the graph is no more probable than the empty one at any of them.
        """
        least = largest * min(10 / rows_of(self.data), 1)
        grid = np.geomspace(largest, least, 2 + int(SCALES_A_DECADE * math.log10(largest / least)))
        scales = np.r_[largest, np.clip([float(f"{scale:.2g}") for scale in grid[1:]], least, largest)]
        fits = np.array([replace(self, scale=scale).log_posterior(graph) for scale in scales])
        return float(scales[np.argmax(fits + SCALE_POWER * np.log(scales))]) if fits.max() > 0 else largest


def family_seconds(levels: np.ndarray, rows: int, on_tables: bool) -> float:
    """Roughly how long one family of a few parents takes to score."""
    if on_tables:
        cells = float(np.mean(levels)) ** 3
        return 1e-6 + min(cells * 8e-11, 8e-9) * rows + min(cells, rows) * 4e-8
    return 3e-7 if len(levels) <= 2048 else 3e-7 + 1e-9 * rows


def plain_rules(p: int, most_parents: int) -> Rules:
    """No arc is constrained or has a term of its own."""
    none = np.zeros(0, np.int64)
    return Rules(most_parents, none, np.zeros(0), np.zeros(p), np.full(p, NO_TIER), none.reshape(p, 0), 0)


def make_rules(
    problem: Problem, most_parents: int, pairs: np.ndarray | None = None, terms: np.ndarray | None = None
) -> Rules:
    """The problem's constraints, with `terms` in the log prior of an arc between some (m, 2) `pairs`, which add up."""
    p, required, forbidden = problem.p, problem.required, problem.forbidden
    listed = np.concatenate([required, forbidden] + ([] if pairs is None else [pairs]))
    codes, places = np.unique(np.array([listed @ [p, 1], listed @ [1, p]]).ravel(), return_inverse=True)
    totals, fixed = np.zeros(len(codes)), len(required) + len(forbidden)
    for one_way in places.reshape(2, -1):
        np.add.at(totals, one_way[fixed:], 0.0 if terms is None else terms)
    totals[places.reshape(2, -1)[:, len(required) : fixed]] = BARRED
    totals[places.reshape(2, -1)[:, : len(required)]] = REQUIRED
    if "copies" not in problem.shared:
        problem.shared["copies"] = _later_copies(problem)
    gaps = missing_cells(problem.values)
    return Rules(
        most_parents=min(most_parents, p - 1),
        pairs=codes,
        terms=totals,
        variable_terms=COPY_TERM * problem.shared["copies"],
        tiers=np.full(p, NO_TIER) if problem.tiers is None else problem.tiers,
        observed=pack(~gaps) if gaps.any() else np.zeros((p, 0), np.int64),
        least_overlap=least_overlap(problem.n) if gaps.any() else 0,
    )


def _later_copies(problem: Problem) -> np.ndarray:
    """Whether each variable is discrete and repeats an earlier one, under any names for its levels."""
    seen, copies = set(), np.zeros(problem.p, bool)
    for v in np.flatnonzero(problem.levels):
        _, first_rows, codes = np.unique(problem.values[v], return_index=True, return_inverse=True)
        pattern = hashlib.blake2b(first_rows[codes].tobytes()).digest()
        copies[v] = pattern in seen
        seen.add(pattern)
    return copies
