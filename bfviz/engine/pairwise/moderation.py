"""The test of whether the link between two variables depends on a third.

It asks whether what the neighbours leave of the two goes together more as the third changes. For a pair with no edge
the answer is no if either end's regression is right. So a chance that levels off, or a floor, links no two causes.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from bfviz.engine.joint import orthonormal
from bfviz.engine.scores.regression import Design, products_of

MOST_ROWS = 10_000  # On this many rows no product that matters can be missed.
ROWS_A_COLUMN = 5  # A test needs this many rows for each column and degree of freedom.
LEAK, MOST_LEAKS = 0.05, 2  # Rows must hold up to this many neighbours of an end, if their gaps leak this much.
LEAST_CHANCE = 1e-100


class Test(NamedTuple):
    """Of some further columns in the regression of one end of a pair on the other."""

    chance: float = 1.0  # the larger of the usual p-value and the robust one
    share: float = 0.0  # of the residual variance
    z: float = 0.0
    df: int = 0
    inflation: float = 1.0  # of the effect's variance, beside that in normal data
    plain: float = 0.0  # the share that the pair's line, or a curve that it has, explains without them


class Moderation:
    """Tests given a graph. `design` has the columns of its `curves`. A third variable may be one of its moderators."""

    def __init__(self, design: Design, edges: np.ndarray, curves: np.ndarray, hubs: np.ndarray) -> None:
        self._hubs = hubs
        self.sample = design.sample(MOST_ROWS)
        self.blocks = [np.nan_to_num(self.sample.block(v)) for v in range(design.p + len(design.moderators))]
        self.seen = np.pad(~np.isnan(self.sample.values), ((0, len(design.moderators)), (0, 0)), constant_values=True)
        self._roots = np.ones(self.seen.shape[1]) if self.sample.weights is None else np.sqrt(self.sample.weights)
        self._gaps = 1 - self.seen.mean(axis=1)
        self._curves = set(map(tuple, curves.tolist()))
        self._neighbours: list[set[int]] = [set() for _ in range(design.p)]
        self._products: list[set[tuple[int, int]]] = [set() for _ in range(design.p)]
        self._bends: dict[int, np.ndarray] = {}
        for a, b in edges.tolist():
            self._link(a, b)

    def add(self, a: int, b: int, third: int) -> None:
        """Give later tests a link that depends on a third variable, so that its shadows get no credit."""
        self._link(a, b)
        self._products[a].add((min(b, third), max(b, third)))
        self._products[b].add((min(a, third), max(a, third)))

    def test(self, v: int, u: int, third: int, spread: bool = False) -> Test:
        """In the regression of v: what is left of u times the third variable, or with `spread`, times itself."""
        given = sorted((self._neighbours[v] | self._neighbours[u] | {third}) - {v, u})
        bent = [w for w in given if w == third < self.sample.p or {(v, w), (u, w)} & self._curves]
        known = [pair for pair in sorted(self._products[v] | self._products[u]) if v not in pair and third not in pair]
        held = [np.ones((1, len(self._roots))), *map(self._own, given), *map(self._bend, bent)]
        held += [self._product(*pair) for pair in known if u not in pair]
        beside = [self._bend(u), *(self._product(*pair) for pair in known if u in pair)]
        seen = self.seen[[v, u, third, *self._leaking(v, given), *self._leaking(u, given)]].all(axis=0)
        df = math.prod(len(self._own(w)) for w in ((v, u) if spread else (v, u, third)))
        if seen.sum() * self.sample.worth < ROWS_A_COLUMN * (df + sum(map(len, held + beside))):
            return Test()

        rows = slice(None) if seen.all() else seen
        roots = self._roots[rows]
        basis = orthonormal(np.vstack(held)[:, rows] * roots)

        def left(*blocks: np.ndarray) -> np.ndarray:
            return orthonormal(_less(np.vstack(blocks)[:, rows] * roots, basis))

        response, line, curve = left(self._own(v)), left(self._own(u)), left(self._own(u), *beside)
        plain = _shared(response, curve if (v, u) in self._curves else line)
        if (u, v) in self._curves:
            plain = max(plain, _shared(line, left(self._own(v), self._bend(v))))
        further = line * line / roots if spread else products_of(line, self._own(third)[:, rows])
        further = orthonormal(_less(_less(orthonormal(further), basis), curve))
        free = len(roots) * self.sample.worth - len(basis) - len(curve)
        return _tested(orthonormal(_less(response, curve)), further, free)._replace(plain=plain)

    def _link(self, a: int, b: int) -> None:
        for v, u in ((a, b), (b, a)):
            if self._hubs[u] or not self._hubs[v]:
                self._neighbours[v].add(u)

    def _own(self, v: int) -> np.ndarray:
        return self.blocks[v]

    def _bend(self, v: int) -> np.ndarray:
        if v not in self._bends:
            self._bends[v] = np.nan_to_num(self.sample.standardise(self.sample.curve(v)))
        return self._bends[v]

    def _product(self, a: int, b: int) -> np.ndarray:
        return products_of(self._own(a), self._own(b))

    def _leaking(self, v: int, given: list[int]) -> list[int]:
        """Where a close neighbour is missing, v stands in for it, and would be credited with its interactions."""
        leaks = []
        for w in given:
            if self._gaps[w] and w in self._neighbours[v]:
                size = np.abs(self._own(v) @ self._own(w).T).max() / max((self.seen[v] & self.seen[w]).sum(), 1)
                leaks.append((self._gaps[w] * size / np.sqrt(max(1 - size**2, 1e-6)), w))
        return [w for leak, w in sorted(leaks)[-MOST_LEAKS:] if leak >= LEAK]


def _tested(response: np.ndarray, further: np.ndarray, rows: float) -> Test:
    """Whether two sets of orthonormal columns are related, on this many effective rows."""
    terms = products_of(response, further)
    if not len(terms):
        return Test()
    left, sizes, right = np.linalg.svd(response @ further.T, full_matrices=False)
    z, df = -rows * np.log1p(-(sizes**2).clip(max=1 - 1e-9)).sum(), len(terms)
    # Each row's own term gives the variance, so that a shared outlier or an uneven spread is no interaction.
    robust = (orthonormal(terms * np.sqrt(rows)).sum(axis=1) ** 2).sum()
    x, y, r = left[:, 0] @ response, right[0] @ further, sizes[0]
    inflation = rows * ((x * y - r * (x * x + y * y) / 2) ** 2).sum() / max(1 - r * r, 1e-3) ** 2
    chance = max(chdtrc(df, min(z, robust)), LEAST_CHANCE)
    return Test(float(chance), float((sizes**2).sum() - df / rows), float(z), df, max(float(inflation), 1.0))


def _shared(one: np.ndarray, other: np.ndarray) -> float:
    """The sum of the squared canonical correlations of two sets of orthonormal columns."""
    return float(((one @ other.T) ** 2).sum())


def _less(rows: np.ndarray, basis: np.ndarray) -> np.ndarray:
    return rows - rows @ basis.T @ basis
