"""The record of a table's interactions: variables that depend on the product of two others."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from bfviz.engine.neighbours import places_among

SIDES = np.array([[0, 1, 2], [0, 2, 1], [1, 2, 0]])  # of a triple: the places of a pair's ends, and of the third


class Links(NamedTuple):
    """Pairs whose link depends on a third variable. The last four fields are as in `Interactions`."""

    pairs: np.ndarray  # (k, 2) in order, each with its smaller end first
    third: np.ndarray
    evidence: np.ndarray
    z: np.ndarray
    df: np.ndarray
    inflation: np.ndarray

    def outweighing(self, pairs: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, "Links"]:
        """The places of those `pairs` whose product says more than their own statistics `z` do, and their links."""
        own = places_among(pairs, self.pairs)
        places = np.flatnonzero(np.r_[self.z, -np.inf][own] > z)
        return places, Links(*(field[own[places]] for field in self))


class Interactions(NamedTuple):
    """Arrays of (m, 3). Those after `triples` have a column for each of a triple's pairs, in the order of `SIDES`."""

    triples: np.ndarray  # a variable, and the two whose product predicts it. The last may be a covariate, from p on.
    evidence: np.ndarray  # the log odds of an edge by the product alone; 0 for a pair that it does not link
    z: np.ndarray  # the likelihood-ratio statistic, beyond that of the pair's straight line,
    df: np.ndarray  # and its degrees of freedom
    inflation: np.ndarray  # by what factor the effect varies more than it would in normal data

    @classmethod
    def none(cls) -> "Interactions":
        return cls(np.zeros((0, 3), np.int64), *np.zeros((4, 0, 3)))

    @classmethod
    def of(cls, saved: Mapping[str, Any]) -> "Interactions":
        """From arrays or lists under the fields' names."""
        triples, *rest = (np.reshape(saved[name], (-1, 3)) for name in cls._fields)
        return cls(triples.astype(np.int64), *(field.astype(float) for field in rest))

    def state(self) -> dict[str, np.ndarray]:
        return {f"interactions/{name}": field for name, field in self._asdict().items()}

    def are_sound(self, p: int, moderators: int = 0) -> bool:
        """Whether they could be those of a table with p variables and this many covariates."""
        sized = all(field.shape == self.triples.shape and ((field >= 0) & (field < np.inf)).all() for field in self)
        if not sized or not (self.triples < [p, p, p + moderators]).all():
            return False
        return bool(np.diff(np.sort(self.triples)).all() and not self.evidence[self.triples[:, 2] >= p, 1:].any())

    def without(self, pairs: np.ndarray) -> "Interactions":
        """With no link between these (k, 2) pairs, nor any triple that is then left with none."""
        barred = places_among(self.triples[:, SIDES[:, :2]].reshape(-1, 2), pairs).reshape(-1, 3) >= 0
        left = self._replace(evidence=np.where(barred, 0.0, self.evidence))
        return Interactions(*(field[left.evidence.any(axis=1)] for field in left))

    def links(self) -> Links:
        """Each pair that they link, once, by the triple that says most for it."""
        members = self.triples[:, SIDES].reshape(-1, 3)
        order = np.lexsort((-self.z.ravel(), -self.evidence.ravel()))[: np.count_nonzero(self.evidence)]
        pairs, firsts = np.unique(np.sort(members[order, :2]), axis=0, return_index=True)
        return Links(pairs, members[order[firsts], 2], *(field.ravel()[order[firsts]] for field in self[1:]))

    def terms(self, curves: np.ndarray | None = None) -> np.ndarray:
        """(k, 3): a variable, and the two factors of a term that it follows. A curve has one factor twice.

        Each member of a triple follows the product of the other two.
        """
        sides = self.triples[:, SIDES].reshape(-1, 3)
        products = np.c_[sides[:, 2], np.sort(sides[:, :2])]
        return products if curves is None else np.r_[products, curves[:, [0, 1, 1]]]


def shared_terms(terms: np.ndarray) -> np.ndarray:
    """(k, 2): the factors of the terms that several variables follow, and that would seem to link those."""
    factors, counts = np.unique(terms[:, 1:], axis=0, return_counts=True)
    return factors[counts > 1]
