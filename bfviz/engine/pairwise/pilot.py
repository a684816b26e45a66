"""The pilot: one chain with a fixed seed, which settles all that the real chains must share to have one target.

It finds the hubs, the curves, the interactions, the pairs that share their causes, the pairs worth testing in turn, the
learnt part of the prior on graphs, and the evidence for any prior's automatic scale. It always uses the local prior, so
runs under other priors and scales can share it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logit

from bfviz.engine.interactions import Interactions, shared_terms
from bfviz.engine.neighbours import both_ways, places_among
from bfviz.engine.pairwise.brackets import make_brackets
from bfviz.engine.pairwise.curves import find_curves
from bfviz.engine.pairwise.drivers import driven_terms
from bfviz.engine.pairwise.hub_curves import FEWEST_BENT, curves_of_hubs
from bfviz.engine.pairwise.hub_prior import likely_followers, with_hubs
from bfviz.engine.pairwise.hub_terms import HubTerms
from bfviz.engine.pairwise.hubs import FEWEST_FOLLOWERS, find_hubs
from bfviz.engine.pairwise.interactions import find_interactions
from bfviz.engine.pairwise.jumps import NO_JUMPS
from bfviz.engine.pairwise.learning import Evidence, learn_terms
from bfviz.engine.pairwise.many_levels import MANY_LEVELS, level_terms
from bfviz.engine.pairwise.masked import masked_terms
from bfviz.engine.pairwise.moves import Target
from bfviz.engine.pairwise.peaks import seeking_jumps
from bfviz.engine.pairwise.prior import (
    REQUIRED,
    PairPrior,
    codes_of,
    learnt_log_odds,
    no_pairs,
    ordinary,
    pair_count,
    places_of,
    plain_prior,
    with_candidates,
)
from bfviz.engine.pairwise.scale import best_scale, tally_tests
from bfviz.engine.pairwise.score import make_regressions
from bfviz.engine.pairwise.uneven import uneven_terms
from bfviz.engine.pairwise.walk import Walk, cooling
from bfviz.engine.rng import seeded
from bfviz.engine.scores.bayes import LOCAL, LOCAL_SCALE
from bfviz.engine.scores.partners import strongest_partners
from bfviz.engine.scores.regression import Design
from bfviz.engine.scores.regression_margins import IMPOSSIBLE, needed_statistic, pair_log_priors

ALL_PAIRS_UP_TO = 200  # variables. Among more, each has a few partners as candidates.
PARTNERS = 10  # that a screen adds for each variable, beside its neighbours
REVISIONS = 3  # of the curves, the candidates and the scale
SETTLED = 0.1  # Screens are costly, so their revisions end when under this share of the edges have changed.
SURE = 0.9  # the probability of an edge
ESTIMATING_UPDATES = 10**6  # of pairs of single columns, for the probabilities that the prior is learnt from,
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

    design: Design  # with the columns of the curves, any shared products held fixed, and these applied:
    hub_terms: HubTerms
    curves: np.ndarray  # (m, 2): a variable, and one that predicts it by a curve
    prior: PairPrior
    probability: np.ndarray  # (c,) of each candidate, roughly
    edges: np.ndarray  # a good graph
    tests: np.ndarray  # every pair's test given that graph, from `scale.tally_tests`
    shared: float = 0.0  # how far the regressions' statistics exceed the sum of those, as neighbours overlap
    jumps: np.ndarray = field(default_factory=NO_JUMPS.copy)  # between the peaks that it came upon
    interactions: Interactions = field(default_factory=Interactions.none)
    flattered: np.ndarray = field(default_factory=no_pairs)  # pairs that are charged for what drives both
    finished: bool = False

    def target(self, prior: int, scale: float) -> Target:
        """The posterior under this prior on effects."""
        design, bent = self.design, self.curves[:, 1]
        widths = np.unique(np.r_[design.widths, design.widths[bent] + design.curve_widths[bent]])
        brackets = make_brackets(prior, design.n * scale, np.outer(np.unique(design.widths), widths))
        return Target(make_regressions(design, self.curves), brackets, self.prior)

    def best_scale(self, prior: int, largest: float) -> float:
        """The automatic scale of a prior whose default is `largest`."""
        return best_scale(self.tests, self.shared, self.design.n, prior, largest, len(self.others) / self.design.p)

    @property
    def others(self) -> np.ndarray:
        """The edges that touch no hub."""
        return self.edges[ordinary(self.prior, self.edges)]

    @property
    def following(self) -> np.ndarray:
        """(m, 2) each hub, and each other variable that surely has an edge with it."""
        sure, hubs = self.prior.candidates[self.probability > SURE].astype(np.int64), self.prior.hubs
        arcs = np.unique(both_ways(sure), axis=0)
        return arcs[hubs[arcs[:, 0]] & ~hubs[arcs[:, 1]]]


def piloting(design: Design, knowledge: Knowledge) -> Iterator[Pilot]:
    """The pilot after each short step of its work. The last one is `finished`."""
    p, rng, scale = design.p, seeded(0), LOCAL_SCALE
    screened = p > ALL_PAIRS_UP_TO
    factor, first = design.correlations.factor, design.first
    closest = _partners(factor, first, PARTNERS)
    candidates, hubs = closest if screened else np.column_stack(np.triu_indices(p, 1)), find_hubs(design, closest)
    curves = curves_of_hubs(design, hubs)
    hubs[curves[:, 1]] = True
    followers = np.r_[likely_followers(design, hubs), curves[:, ::-1]]
    fewest = np.where(np.isin(np.arange(p), curves[:, 1]), FEWEST_BENT, FEWEST_FOLLOWERS)
    hub_terms = HubTerms.of(design, hubs, followers)
    design = hub_terms.applied_to(design)
    prior = with_hubs(_prior(design, knowledge, candidates, scale, p), design, hubs, followers, curves, scale)
    prior = _constrained(prior, knowledge)
    bent = design.with_curves(curves[:, 1])
    pilot = Pilot(bent, hub_terms, curves, prior, np.zeros(len(prior.terms)), knowledge.required, np.zeros((0, 4)))
    walk = Walk(pilot.target(LOCAL, scale), pilot.edges, rng)
    for heats in np.array_split(cooling(design.n), 3):
        for heat in heats:
            walk.sweep(heat=heat)
        yield (pilot := _observed(pilot, walk, scale))

    for _ in range(REVISIONS):
        before, scale, to_residuals = pilot, pilot.best_scale(LOCAL, LOCAL_SCALE), walk.to_residuals()
        if screened:
            candidates = np.r_[pilot.prior.candidates, _promising(pilot, to_residuals)]
            yield pilot
        hubs = hubs & (np.bincount(pilot.edges.ravel(), minlength=p) >= fewest)
        curves = find_curves(pilot.design, to_residuals, hubs)
        curves = curves[hubs[curves[:, 1]] | ~hubs[curves[:, 0]]]
        bent = pilot.design.with_curves(curves[:, 1])
        prior = _prior(design, knowledge, candidates, scale, len(pilot.others))
        prior = with_hubs(prior, design, hubs, pilot.edges, curves, scale)
        prior = _constrained(_with_uneven_terms(prior, bent, pilot.others, curves), knowledge)
        pilot = replace(pilot, design=bent, curves=curves, prior=prior)
        walk = Walk(pilot.target(LOCAL, scale), pilot.edges, rng)
        walk.sweep(4)
        yield (pilot := _observed(pilot, walk, scale))
        if screened and _alike(before, pilot):
            break

    def revised(prior: PairPrior, **changes: Any) -> Pilot:
        changed = replace(pilot, prior=_constrained(prior, knowledge), **changes)
        walk = Walk(changed.target(LOCAL, scale), changed.edges, rng)
        walk.sweep(4)
        return _observed(changed, walk, scale)

    interactions = find_interactions(pilot.design, walk.to_residuals(), pilot.edges, pilot.curves, hubs)
    interactions = interactions.without(knowledge.forbidden)
    if len(interactions.triples):
        bent = design.holding(shared_terms(interactions.terms())).with_curves(pilot.curves[:, 1])
        yield (pilot := revised(_with_interactions(pilot.prior, interactions), design=bent, interactions=interactions))

    needed = pilot.prior.margins.needed
    pairs, terms = level_terms(pilot.design, pilot.edges, needed, scale)
    if len(pairs):
        yield (pilot := revised(_with_terms(pilot.prior, pairs, terms, interactions)))

    followed = np.r_[interactions.terms(pilot.curves), masked_terms(pilot.design, pilot.others, needed)]
    pairs, terms = driven_terms(pilot.design, pilot.others, np.unique(followed, axis=0), pilot.curves, needed)
    if len(pairs):
        yield (pilot := revised(_with_terms(pilot.prior, pairs, terms, interactions), flattered=pairs[terms < 0]))

    for jumps in seeking_jumps(pilot.target(LOCAL, scale), pilot.edges, knowledge.required, rng):
        yield (pilot := replace(pilot, jumps=jumps))

    work = len(pilot.probability) * np.mean(design.widths**2)
    passes = int(np.clip(ESTIMATING_UPDATES // work, FEWEST_PASSES, MOST_PASSES))
    walk = Walk(pilot.target(LOCAL, scale), pilot.edges, rng, jumps=pilot.jumps)
    for some in np.array_split(np.arange(passes), 2):
        walk.sweep(len(some))
        yield (pilot := replace(pilot, probability=walk.walker.sums[:, 0] / walk.walker.sums[:, 1]))
    prior = learn_terms(pilot.prior, _evidence(pilot, scale), knowledge.known)
    yield replace(pilot, prior=_constrained(prior, knowledge), finished=True)


def _alike(one: Pilot, other: Pilot) -> bool:
    """Whether a further revision would find much the same as the last."""
    changed = np.setxor1d(codes_of(one.others, one.design.p), codes_of(other.others, one.design.p))
    return len(changed) <= SETTLED * len(other.others) and np.array_equal(one.curves, other.curves)


def _promising(pilot: Pilot, to_residuals: csr_array) -> np.ndarray:
    """Pairs that may lack an edge: one's residual goes with the other's residual, or with the other itself."""
    first, factor = pilot.design.first, pilot.design.correlations.factor
    residuals, count = to_residuals @ factor, PARTNERS // 2 + 2 * len(pilot.others) // pilot.design.p
    with_columns = _partners(residuals, first, PARTNERS, factor[: first[-1]])  # The closest is its own.
    return np.r_[_partners(residuals, first, count), with_columns]


def _partners(rows: np.ndarray, first: np.ndarray, count: int, others: np.ndarray | None = None) -> np.ndarray:
    """Pairs of variables with a strongly correlated pair among their columns' `rows`, or those and `others`."""
    variable = np.repeat(np.arange(len(first) - 1), np.diff(first))
    partners = variable[strongest_partners(rows, count, others)]
    pairs = np.column_stack([np.repeat(variable, partners.shape[1]), partners.ravel()])
    return pairs[pairs[:, 0] != pairs[:, 1]]


def _prior(design: Design, knowledge: Knowledge, candidates: np.ndarray, scale: float, edges: int) -> PairPrior:
    """Before anything is learnt. How much thin margins cost depends on what an edge needs in a graph of this size."""
    odds_against = (pair_count(design.p) - edges) / (edges + 1) if knowledge.learns_density else 1.0
    margins = design.margins._replace(needed=needed_statistic(design.n * scale, odds_against))
    named = np.concatenate([candidates, knowledge.required, knowledge.forbidden, knowledge.known])
    return with_candidates(plain_prior(margins, np.zeros(design.p), knowledge.learns_density), named)


def _with_uneven_terms(prior: PairPrior, design: Design, edges: np.ndarray, curves: np.ndarray) -> PairPrior:
    """A pair that several numbers flatter is charged for the worst."""
    pairs, terms = uneven_terms(design, edges, curves, prior.margins.needed)
    prior = with_candidates(prior, pairs)
    charges = np.zeros(len(prior.terms))
    np.minimum.at(charges, places_of(prior, pairs), terms)
    return prior._replace(terms=prior.terms + charges)


def _with_terms(prior: PairPrior, pairs: np.ndarray, own: np.ndarray, found: Interactions) -> PairPrior:
    """These take the place of what the pairs were charged for any one number. An interaction keeps its evidence."""
    plain = (places_among(pairs, found.links().pairs) < 0) & ordinary(prior, pairs)
    prior = with_candidates(prior, pairs)
    terms = prior.terms.copy()
    own = own + pair_log_priors(prior.margins, pairs) + prior.variable_terms[pairs].sum(axis=1)
    terms[places_of(prior, pairs[plain])] = own[plain]
    return prior._replace(terms=terms)


def _with_interactions(prior: PairPrior, interactions: Interactions) -> PairPrior:
    """The regressions see no product, so its evidence goes in a pair's own term, with what an edge ordinarily needs."""
    links = interactions.links()
    prior = with_candidates(prior, links.pairs)
    terms = prior.terms.copy()
    terms[places_of(prior, links.pairs)] += links.evidence + prior.margins.needed / 2
    return prior._replace(terms=terms)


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
    if len(prior.terms) > len(walk.target.prior.terms):
        walk = Walk(walk.target._replace(prior=prior), edges, walk.walker.rng)
    probability = walk.conditional_probabilities()
    design, brackets, pairs = pilot.design, walk.target.brackets, prior.candidates
    freedom = design.widths[pairs].prod(axis=1).astype(float)
    for ends in (pairs, pairs[:, ::-1]):
        bent = np.isin(ends @ [design.p, 1], walk.target.data.curves)
        freedom += bent * design.widths[ends[:, 0]] * design.curve_widths[ends[:, 1]] / 2
    z, held = (2 * (walk.evidence() + brackets.charge * freedom) / brackets.shrinkage).clip(0), places_of(prior, edges)
    whole = (walk.fits.scores.sum() + 2 * brackets.charge * freedom[held].sum()) / brackets.shrinkage
    free = np.abs(prior.terms) < REQUIRED  # A constrained pair says nothing of how large effects are,
    free &= (design.widths[pairs] <= MANY_LEVELS).all(axis=1)  # nor does one that is spread over many levels,
    free &= ordinary(prior, pairs)  # or is tested from one end.
    tests = tally_tests(z[free], freedom[free], prior.terms[free], pair_count(design.p) - len(pairs))
    shared = max(whole - z[held].sum(), 0.0)
    return replace(pilot, prior=prior, probability=probability, edges=edges, tests=tests, shared=shared)


def _evidence(pilot: Pilot, scale: float) -> Evidence:
    design, probability = pilot.design, pilot.probability
    log_odds = learnt_log_odds(pilot.prior, pilot.prior.candidates, probability)
    log_bf = logit(probability.clip(1e-12, 1 - 1e-12)) - log_odds
    log_bf[np.abs(pilot.prior.terms) >= REQUIRED] = 0  # The data have had no say on a constrained pair.
    to_residuals = Walk(pilot.target(LOCAL, scale), pilot.edges, seeded(0)).to_residuals()[design.first[:-1]]
    residuals = (to_residuals @ design.correlations.factor) * design.ordered[:, None]
    return Evidence(probability, log_bf, (1 - math.log1p(design.n * scale)) / 2, residuals, pilot.edges)
