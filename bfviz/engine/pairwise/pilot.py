"""The pilot: one chain with a fixed seed, which settles all that the real chains must share to have one target.

It finds the curves, the pairs worth testing in turn, the learnt part of the prior on graphs, and the evidence for any
prior's automatic scale. It always uses the local prior, so runs under other priors and scales can share it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import logit

from bfviz.engine.pairwise.brackets import log_bayes_factors, make_brackets
from bfviz.engine.pairwise.curves import find_curves
from bfviz.engine.pairwise.jumps import NO_JUMPS, with_jumps
from bfviz.engine.pairwise.learning import Evidence, learn_terms
from bfviz.engine.pairwise.moves import Target
from bfviz.engine.pairwise.prior import (
    REQUIRED,
    PairPrior,
    no_pairs,
    pair_count,
    places_of,
    plain_prior,
    with_candidates,
)
from bfviz.engine.pairwise.score import make_regressions
from bfviz.engine.pairwise.walk import Walk, cooling
from bfviz.engine.rng import seeded
from bfviz.engine.scores.bayes import IMOM, LOCAL
from bfviz.engine.scores.partners import strongest_partners
from bfviz.engine.scores.regression import Design
from bfviz.engine.scores.regression_margins import IMPOSSIBLE, needed_statistic

ALL_PAIRS_UP_TO = 200  # variables. Among more, each has a few partners as candidates.
PARTNERS = 10  # that a screen adds for each variable, beside its neighbours
REVISIONS = 3  # of the curves, the candidates and the scale
LOCAL_SCALE = 2.0  # the largest that the pilot uses
NEARLY_DETERMINED = 0.1  # the share of a variable's variance that its neighbours leave, below which the pilot restarts,
RESTARTING_UPDATES, MOST_RESTARTS = 300_000, 24  # within both of these limits
ESTIMATING_UPDATES = 10**6  # for the probabilities that the prior is learnt from,
FEWEST_PASSES, MOST_PASSES = 8, 100  # within these numbers of passes through the candidates


@dataclass(frozen=True)
class Knowledge:
    """What the user says about the graph. Each array is (m, 2)."""

    required: np.ndarray = field(default_factory=no_pairs)
    forbidden: np.ndarray = field(default_factory=no_pairs)
    known: np.ndarray = field(default_factory=no_pairs)
    learns_density: bool = True

    def key(self) -> tuple[bytes | bool, ...]:
        """The same for the same knowledge, to find a pilot by."""
        return self.required.tobytes(), self.forbidden.tobytes(), self.known.tobytes(), self.learns_density


@dataclass(frozen=True)
class Pilot:
    """What the pilot has found so far."""

    design: Design  # with the columns of the curves
    curves: np.ndarray  # (m, 2): a variable, and one that predicts it by a curve
    prior: PairPrior
    probability: np.ndarray  # (c,) of each candidate, roughly
    edges: np.ndarray  # a good graph
    tests: np.ndarray  # (edges, 2): the statistic and the degrees of freedom of each, given the rest
    shared: float = 0.0  # how far the regressions' statistics exceed the sum of those, as neighbours overlap
    jumps: np.ndarray = field(default_factory=NO_JUMPS.copy)  # between the peaks that it came upon
    finished: bool = False

    def target(self, prior: int, scale: float) -> Target:
        """The posterior under this prior on effects."""
        design, bent = self.design, self.curves[:, 1]
        widths = np.unique(np.r_[design.widths, design.widths[bent] + design.curve_widths[bent]])
        brackets = make_brackets(prior, design.n * scale, np.outer(np.unique(design.widths), widths))
        return Target(make_regressions(design, self.curves), brackets, self.prior)

    def best_scale(self, prior: int, largest: float) -> float:
        """Empirical Bayes: the scale, from `largest` times 10 / n up to `largest`, that suits the graph best."""
        if not len(self.tests):
            return largest
        n = self.design.n
        grid = np.geomspace(largest * min(10 / n, 1), largest, 2 + int(12 * math.log10(max(n / 10, 1))))
        scales = np.array([float(f"{scale:.2g}") for scale in grid[1:-1]] + [grid[0], largest]).clip(grid[0], largest)
        shrinkage = 1.0 if prior == IMOM else n * scales / (1 + n * scales)
        fits = np.array([log_bayes_factors(prior, n * scale, *self.tests.T).sum() for scale in scales])
        return float(scales[np.argmax(fits + shrinkage * self.shared / 2)])


def piloting(design: Design, knowledge: Knowledge) -> Iterator[Pilot]:
    """The pilot after each short step of its work. The last one is `finished`."""
    p, rng, scale = design.p, seeded(0), LOCAL_SCALE
    screened = p > ALL_PAIRS_UP_TO
    factor, first = design.correlations.factor, design.first
    candidates = _partners(factor, first, PARTNERS) if screened else np.column_stack(np.triu_indices(p, 1))
    prior = _prior(design, knowledge, candidates, scale, edges=p)
    pilot = Pilot(design, no_pairs(), prior, np.zeros(len(prior.terms)), knowledge.required, np.zeros((0, 2)))
    walk = Walk(pilot.target(LOCAL, scale), pilot.edges, rng)
    for heats in np.array_split(cooling(design.n), 3):
        for heat in heats:
            walk.sweep(heat=heat)
        yield (pilot := _observed(pilot, walk, scale))

    for _ in range(REVISIONS):
        scale, to_residuals = pilot.best_scale(LOCAL, LOCAL_SCALE), walk.to_residuals()
        if screened:
            residuals = to_residuals @ pilot.design.correlations.factor
            candidates = np.r_[
                pilot.prior.candidates, _partners(residuals, first, PARTNERS + 2 * len(pilot.edges) // p)
            ]
            yield pilot
        curves = find_curves(pilot.design, to_residuals)
        bent = pilot.design.with_curves(curves[:, 1])
        prior = _prior(design, knowledge, candidates, scale, len(pilot.edges))
        pilot = replace(pilot, design=bent, curves=curves, prior=prior)
        walk = Walk(pilot.target(LOCAL, scale), pilot.edges, rng)
        walk.sweep(4)
        yield (pilot := _observed(pilot, walk, scale))

    if _rugged(walk):
        for _ in range(min(RESTARTING_UPDATES // (len(walk.walker.schedule) * len(cooling(design.n))), MOST_RESTARTS)):
            yield (pilot := _restarted(pilot, walk, knowledge))

    passes = int(np.clip(ESTIMATING_UPDATES // len(pilot.probability), FEWEST_PASSES, MOST_PASSES))
    walk = Walk(pilot.target(LOCAL, scale), pilot.edges, rng, jumps=pilot.jumps)
    for some in np.array_split(np.arange(passes), 2):
        walk.sweep(len(some))
        yield (pilot := replace(pilot, probability=walk.walker.sums[:, 0] / walk.walker.sums[:, 1]))
    prior = learn_terms(pilot.prior, _evidence(pilot, scale, knowledge), knowledge.known)
    yield replace(pilot, prior=_constrained(prior, knowledge), finished=True)


def _partners(rows: np.ndarray, first: np.ndarray, count: int) -> np.ndarray:
    """Pairs of variables with a strongly correlated pair among their columns' `rows`."""
    variable = np.repeat(np.arange(len(first) - 1), np.diff(first))
    partners = variable[strongest_partners(rows, count)]
    pairs = np.column_stack([np.repeat(variable, partners.shape[1]), partners.ravel()])
    return pairs[pairs[:, 0] != pairs[:, 1]]


def _prior(design: Design, knowledge: Knowledge, candidates: np.ndarray, scale: float, edges: int) -> PairPrior:
    """Before anything is learnt. How much thin margins cost depends on what an edge needs in a graph of this size."""
    odds_against = (pair_count(design.p) - edges) / (edges + 1) if knowledge.learns_density else 1.0
    margins = design.margins._replace(needed=needed_statistic(design.n * scale, odds_against))
    named = np.concatenate([candidates, knowledge.required, knowledge.forbidden, knowledge.known])
    prior = with_candidates(plain_prior(margins, np.zeros(design.p), knowledge.learns_density), named)
    return _constrained(prior, knowledge)


def _constrained(prior: PairPrior, knowledge: Knowledge) -> PairPrior:
    terms = prior.terms.copy()
    terms[places_of(prior, knowledge.forbidden)] = IMPOSSIBLE
    terms[places_of(prior, knowledge.required)] = REQUIRED
    return prior._replace(terms=terms)


def _observed(pilot: Pilot, walk: Walk, scale: float) -> Pilot:
    """The pilot at the peak nearest to the walk's graph."""
    walk.sweep(2, least_odds=1.0)
    edges = walk.edges()
    prior = with_candidates(pilot.prior, edges)
    if len(prior.terms) > len(pilot.prior.terms):
        walk = Walk(walk.target._replace(prior=prior), edges, walk.walker.rng)
    probability = walk.conditional_probabilities()
    design, brackets = pilot.design, walk.target.brackets
    freedom = design.widths[edges].prod(axis=1).astype(float)
    for ends in (edges, edges[:, ::-1]):
        bent = np.isin(ends @ [design.p, 1], walk.target.data.curves)
        freedom += bent * design.widths[ends[:, 0]] * design.curve_widths[ends[:, 1]] / 2
    z = (2 * (walk.edge_evidence() + brackets.charge * freedom) / brackets.shrinkage).clip(0)
    whole = (walk.fits.scores.sum() + 2 * brackets.charge * freedom.sum()) / brackets.shrinkage
    found = prior.terms[places_of(prior, edges)] < REQUIRED  # A required edge says nothing of how large effects are.
    tests, shared = np.column_stack([z, freedom])[found], max(whole - z.sum(), 0.0)
    return replace(pilot, prior=prior, probability=probability, edges=edges, tests=tests, shared=shared)


def _rugged(walk: Walk) -> bool:
    """Whether some variable is so nearly determined that other neighbours might do as well, with no easy way there."""
    return bool(walk.fits.inverses[walk.fits.square_start[:-1]].max() > 1 / NEARLY_DETERMINED)


def _restarted(pilot: Pilot, walk: Walk, knowledge: Knowledge) -> Pilot:
    """The pilot with jumps to whatever other peak a fresh start reaches."""
    walk = Walk(walk.target._replace(prior=pilot.prior), knowledge.required, walk.walker.rng)
    for heat in cooling(pilot.design.n):
        walk.sweep(heat=heat)
    walk.sweep(2)
    walk.sweep(2, least_odds=1.0)
    jumps = with_jumps(pilot.jumps, pilot.prior.candidates, pilot.probability, walk.conditional_probabilities())
    return replace(pilot, jumps=jumps)


def _evidence(pilot: Pilot, scale: float, knowledge: Knowledge) -> Evidence:
    design, probability = pilot.design, pilot.probability
    density = min((probability.sum() + 1) / (pair_count(design.p) + 2), 0.5) if knowledge.learns_density else 0.5
    log_bf = logit(probability.clip(1e-12, 1 - 1e-12)) - logit(density)
    log_bf[np.abs(pilot.prior.terms) >= REQUIRED] = 0  # The data have had no say on a constrained pair.
    to_residuals = Walk(pilot.target(LOCAL, scale), pilot.edges, seeded(0)).to_residuals()[design.first[:-1]]
    residuals = (to_residuals @ design.correlations.factor) * design.ordered[:, None]
    return Evidence(probability, log_bf, (1 - math.log1p(design.n * scale)) / 2, residuals, pilot.edges)
