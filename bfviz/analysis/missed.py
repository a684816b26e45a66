"""The weak edges that a sampled graph may have missed, for the intervals of centralities.

A few rows cannot tell many weak edges from none, and the run's one scale then settles on none. So the pairs that a
graph leaves out are taken as a mixture of weak edges and non-edges, in shares that their tests leave in doubt.
"""

import numpy as np
from scipy.special import expit, logit, softmax

from bfviz.analysis.intervals import fisher_z
from bfviz.analysis.network import Network
from bfviz.engine.neighbours import places_among

WEAK = 0.2  # the standard deviation of a missed edge's effect
MOST_VARIABLES = 200  # Beyond this, not every pair is tested.
SHARES = 40  # on the grid of shares of edges, which have a uniform prior up to a half


class MissedEdges:
    """`sampled` are the pairs that any sampled graph holds."""

    def __init__(self, network: Network, sampled: np.ndarray) -> None:
        p = network.data.p
        pairs = np.column_stack(np.triu_indices(p if p <= MOST_VARIABLES else 0, 1))
        self.pairs = pairs[~network.constrained(pairs)]
        self._places = places_among(sampled, self.pairs)
        effects = network.effects_of(self.pairs)
        spread = WEAK**2 * effects.information
        self._signed, self._shrinkage = effects.signed, spread / (1 + spread)
        self._centre = self._shrinkage * fisher_z(effects.effect)
        log_bf = (self._shrinkage * effects.z - effects.df * np.log1p(spread)) / 2
        shares = np.geomspace(0.1 / max(len(self.pairs), 1), 0.5, SHARES)
        log_odds = logit(shares)[:, None] + log_bf
        self._chances, self._fits = expit(log_odds), np.logaddexp(0, log_odds) + np.log1p(-shares)[:, None]
        self._whole_fits = self._fits.sum(axis=1) + np.log(shares)

    def draw(self, held: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Pairs, effects and whether those have a sign, to add to the graph with these places among `sampled`."""
        held = self._places[held][self._places[held] >= 0]
        share = rng.choice(SHARES, p=softmax(self._whole_fits - self._fits[:, held].sum(axis=1)))
        missed = rng.random(len(self.pairs)) < self._chances[share]
        missed[held] = False
        effect = np.tanh(rng.normal(self._centre[missed], WEAK * np.sqrt(1 - self._shrinkage[missed])))
        return self.pairs[missed], effect, self._signed[missed]
