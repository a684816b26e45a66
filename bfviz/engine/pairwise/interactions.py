"""Which variables depend on the product of two others. Such links can average to 0, and no line or curve shows them."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array
from scipy.special import chdtri

from bfviz.engine.interactions import SIDES, Interactions
from bfviz.engine.neighbours import places_among
from bfviz.engine.pairwise.moderation import Moderation, Test
from bfviz.engine.pairwise.triples import promising_triples
from bfviz.engine.scores.regression import Design

LEVEL = 0.002  # of a triple's best test, before it is divided by the number of triples. A false one is three edges.
LEAST_SHARE = 0.01  # In that test, the product must explain this much of what the neighbours leave.
LATER_LEVEL, LATER_SHARE = 0.001, 0.005  # the same for the tests of its other pairs
SCREEN = 0.6  # A triple is tested if the screen gives it this part of the share and of the statistic that it needs.
MOST_FAILURES = 20  # A search ends when this many triples in a row have failed.


def find_interactions(
    design: Design, to_residuals: csr_array, edges: np.ndarray, curves: np.ndarray, hubs: np.ndarray
) -> Interactions:
    """Those that add to a graph. `design` has the columns of its `curves`, and `to_residuals` makes its residuals."""
    p = design.p
    moderators = [p + place for place, weights in enumerate(design.moderators) if len(weights)]
    count = math.comb(p, 3) + math.comb(p, 2) * len(moderators)
    level = LEVEL / max(count, 1)
    # The robust statistic of a product seldom reaches half the number of rows.
    if not count or design.n < 2 * chdtri(1, level):
        return Interactions.none()
    tests, members = Moderation(design, edges, curves, hubs), [*range(p), *moderators]
    blocks = [tests.blocks[member] for member in members]
    residuals = (to_residuals @ np.nan_to_num(tests.sample.columns)) * np.repeat(tests.seen[:p], design.widths, axis=0)
    if tests.sample.weights is not None:
        residuals *= tests.sample.weights
    bars = SCREEN * LEAST_SHARE, SCREEN * chdtri(1, level)
    triples = promising_triples(np.vstack(blocks), residuals, np.repeat(members, list(map(len, blocks))), *bars)
    # Two strong neighbours often pass the screen to no purpose, and must not crowd out what the graph lacks.
    linked = (places_among(triples[:, SIDES[:, :2]].reshape(-1, 2), edges) >= 0).reshape(-1, 3).sum(axis=1) > 1
    found = [*_searched(tests, triples[~linked], level), *_searched(tests, triples[linked], level)]
    return Interactions(*map(np.concatenate, zip(Interactions.none(), *found, strict=True)))


def _searched(tests: Moderation, triples: np.ndarray, level: float) -> Iterator[Interactions]:
    """Those that are confirmed, in turn, until too many in a row have failed."""
    failures = 0
    for triple in triples.tolist():
        found = _confirmed(tests, triple, level)
        failures = 0 if len(found.triples) else failures + 1
        yield found
        if failures == MOST_FAILURES:
            return


def _confirmed(tests: Moderation, triple: list[int], level: float) -> Interactions:
    """The triple, if one member depends on both the others through their product, and on one of them mostly so."""
    options, covariate = [], triple[2] >= tests.sample.p
    for v, a, b in [triple] if covariate else (triple, triple[1:] + triple[:1], triple[2:] + triple[:2]):
        # A covariate has no edges, so the second test is of the same pair from its other end.
        second = (a, v, b) if covariate else (v, b, a)
        if _passes(one := tests.test(v, a, b)) and _passes(other := tests.test(*second)):
            chance = min(test.chance if test.share >= max(LEAST_SHARE, test.plain) else 1 for test in (one, other))
            if chance < level:
                options.append((one.share + other.share, (v, a, b), one, other, math.log(level / chance)))
    if not options:
        return Interactions.none()
    _, (v, a, b), one, other, most = max(options)
    if covariate:  # The end that the product explains better is put first.
        v, a, one = (v, a, one) if one.share >= other.share else (a, v, other)
        sides = [one, Test(), Test()]
    else:  # Where v follows a closely, b may change how far a strays from v, and not its slope.
        between = [tests.test(x, y, v, spread) for x, y in ((a, b), (b, a)) for spread in (False, True)]
        sides = [one, other, max(filter(_passes, between), key=lambda test: test.z, default=Test())]
    chance, _, z, df, inflation, _ = np.array(sides).T
    members, evidence = np.array([v, a, b]), np.log(LATER_LEVEL / chance).clip(0, most)
    for side in members[SIDES[evidence > 0]].tolist():
        tests.add(*side)
    return Interactions(members[None], evidence[None], z[None], df[None], inflation[None])


def _passes(test: Test) -> bool:
    return test.chance < LATER_LEVEL and test.share >= LATER_SHARE
