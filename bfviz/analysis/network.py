"""A run's network as every analysis reads it, whatever model and sampler it came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bfviz.analysis.communities import find_communities
from bfviz.analysis.effects import Effects, pair_effects
from bfviz.data import Prepared
from bfviz.engine.neighbours import LIKELY, neighbours_of, places_among


def no_pairs() -> np.ndarray:
    return np.zeros((0, 2), np.int64)


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """Pairs are (m, 2) places of variables."""

    data: Prepared
    pairs: np.ndarray  # those that the run has an estimate for
    probability: np.ndarray
    graphs: Sequence[np.ndarray]  # some sampled graphs, each as its pairs
    prior: str  # on effects, with its scale
    scale: float
    log_prior_odds: float | None  # of an edge; None if `probability` holds weights or frequencies
    constrained: np.ndarray = field(default_factory=no_pairs)  # required or forbidden
    curves: np.ndarray = field(default_factory=no_pairs)  # a variable, and one that predicts it by a curve

    @cached_property
    def neighbours(self) -> np.ndarray:
        """(p, any): each variable's likely neighbours, padded with -1."""
        widths = self.data.design.widths if self.data.gaussian else np.ones(self.data.p, int)
        return neighbours_of(self.pairs, self.probability, widths, self.data.n)

    @cached_property
    def effects(self) -> Effects:
        """Those of `pairs`."""
        return self.effects_of(self.pairs)

    def effects_of(self, pairs: np.ndarray) -> Effects:
        return pair_effects(self.data, self.neighbours, pairs, self.curves)

    @cached_property
    def communities(self) -> np.ndarray:
        """Each variable's community among the likely edges, which weigh as much as their effects."""
        likely = self.pairs[self.probability >= LIKELY]
        return find_communities(self.data.p, likely, np.abs(self.effects_of(likely).effect))

    def places_of(self, pairs: np.ndarray) -> np.ndarray:
        """Where each pair is in `pairs`, whichever way round it is given, or -1."""
        return places_among(pairs, self.pairs)

    def probability_of(self, pairs: np.ndarray) -> np.ndarray:
        return np.r_[self.probability, 0.0][self.places_of(pairs)]


def learnt_log_odds(probability: np.ndarray, p: int) -> float:
    """The prior log odds of one more edge, under a uniform prior on the density, given the edges that were found."""
    edges, pairs = probability.sum(), p * (p - 1) / 2
    return min(float(np.log((edges + 1) / max(pairs - edges, 1))), 0.0)
