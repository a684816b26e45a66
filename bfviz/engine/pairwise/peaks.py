"""The pilot's search for rival peaks of the posterior.

Where a variable is nearly determined, other sets of neighbours may do as well with no easy way from one to the other.
Chains that all found the same set would agree and be wrong, so the rivals are sought beforehand and made into jumps.
"""

from collections.abc import Iterator

import numpy as np

from bfviz.engine.pairwise.jumps import NO_JUMPS, with_jumps
from bfviz.engine.pairwise.moves import Target
from bfviz.engine.pairwise.prior import REQUIRED, codes_of, pairs_of, places_of
from bfviz.engine.pairwise.walk import Walk, cooling
from bfviz.engine.scores.regression_margins import IMPOSSIBLE

NEARLY_DETERMINED = 0.1  # the share of a variable's variance that its neighbours leave, below which there is a search
RESTARTING_UPDATES, MOST_RESTARTS = 200_000, 16  # Fresh starts keep within both of these limits.
REFITS = 20_000  # Edges are barred in turn until about this many regressions have been fitted again.
WIDE = 64  # With this mean square of columns a variable, an update takes about twice as long.
RIVAL = 12.0  # A peak is worth a jump if its log posterior is at most this much lower.
BARRED_A_STEP = 16


def seeking_jumps(target: Target, edges: np.ndarray, required: np.ndarray, rng: np.ndarray) -> Iterator[np.ndarray]:
    """The jumps from the peak at `edges` that are known after each short step. There is no step if none is needed."""
    walk, jumps = Walk(target, edges, rng), NO_JUMPS
    left = 1 / walk.fits.inverses[walk.fits.square_start[:-1]]
    if left.min() > NEARLY_DETERMINED:
        return
    here, heats = walk.conditional_probabilities(), cooling(target.data.n)
    slowness = 1 + int(np.mean(np.diff(target.data.first) ** 2)) // WIDE
    for _ in range(min(RESTARTING_UPDATES // (len(walk.walker.schedule) * len(heats) * slowness), MOST_RESTARTS)):
        walk.place(required)
        for heat in [*heats, 1.0, 1.0]:
            walk.sweep(heat=heat)
        walk.sweep(2, least_odds=1.0)
        yield (jumps := with_jumps(jumps, target.prior.candidates, here, walk.conditional_probabilities()))

    free = edges[target.prior.terms[places_of(target.prior, edges)] < REQUIRED]
    tightest = free[np.argsort(left[free].min(axis=1), kind="stable")[: REFITS // (walk.p * slowness)]]
    walk.place(edges)
    height = walk.log_posterior()
    for number, edge in enumerate(tightest):
        other = _peak_without(walk, edges, edge)
        if walk.log_posterior() > height - RIVAL:
            codes = codes_of(edges, walk.p)
            changed = np.setxor1d(codes, codes_of(other, walk.p))
            held = np.isin(changed, codes).astype(float)
            jumps = with_jumps(jumps, pairs_of(changed, walk.p), held, 1 - held)
        if number % BARRED_A_STEP == 0:
            yield jumps
    yield jumps


def _peak_without(walk: Walk, edges: np.ndarray, barred: np.ndarray) -> np.ndarray:
    """Climb from `edges` with one of them barred, by the pairs that share an end with it."""
    target, walker = walk.target, walk.walker
    terms = target.prior.terms.copy()
    terms[places_of(target.prior, barred[None])] = IMPOSSIBLE
    nearby = np.flatnonzero(np.isin(target.prior.candidates, barred).any(axis=1)).astype(np.int32)
    walk.target, walk.walker = (
        target._replace(prior=target.prior._replace(terms=terms)),
        walker._replace(schedule=nearby),
    )
    walk.place(edges[(edges != barred).any(axis=1)])
    walk.sweep(3, least_odds=1.0)
    walk.target, walk.walker = target, walker
    return walk.edges()
