"""What the pilot's graph says about where edges are likely: at hubs, in triangles, with one sign, or as listed before.

Each pair is taken as a draw from two groups, edges and the rest, with a chance that is logistic in a few features. A
feature never uses the pair's own probability. It is kept only if it makes the pairs' evidence clearly more likely.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logit

from bfviz.engine.pairwise.prior import PairPrior, codes_of, ordinary, pair_count, pairs_of

FEWEST_EDGES = 20  # A smaller graph cannot show its shape.
WORTH_KEEPING = 3.0  # the gain in log likelihood for which a feature is kept
SHAPE_PRECISION = 4.0  # of the normal prior on the slope of a feature of shape
KNOWN_PRECISION = 0.25  # and on that of being listed, which the user has reason to expect
OTHER_PAIRS = 20_000  # of those that are not candidates, a sample of this size stands for all


class Evidence(NamedTuple):
    """What the pilot found."""

    probability: np.ndarray  # (c,) of each candidate
    log_bf: np.ndarray  # (c,) its posterior odds over those of the density
    log_bf_elsewhere: float  # that of a typical pair which is no candidate
    residuals: np.ndarray  # (p, any): each variable's, as a row like those of the correlations' factor; 0 if unordered
    edges: np.ndarray  # the graph that the residuals come from


def learn_terms(prior: PairPrior, evidence: Evidence, known: np.ndarray) -> PairPrior:
    """The prior with learnt terms added. The `known` pairs are among its candidates."""
    p, listed = len(prior.variable_terms), len(prior.candidates)
    counted = ordinary(prior, prior.candidates)  # A hub's pairs have odds of their own already.
    evidence = evidence._replace(probability=evidence.probability * counted)
    learns_shape = prior.learns_density and evidence.probability.sum() >= FEWEST_EDGES
    if not learns_shape and not len(known):
        return prior
    drawn = np.random.default_rng(0).integers(0, p, (OTHER_PAIRS * (listed < pair_count(p)), 2))
    others = np.setdiff1d(codes_of(drawn[drawn[:, 0] != drawn[:, 1]], p), codes_of(prior.candidates, p))
    pairs = np.r_[prior.candidates, pairs_of(others, p)]
    weights = np.r_[np.ones(listed), np.full(len(others), (pair_count(p) - listed) / max(len(others), 1))]
    weights *= ordinary(prior, pairs)
    log_bf = np.r_[evidence.log_bf, np.full(len(others), evidence.log_bf_elsewhere)]
    features, popularity = _shape_features(prior, evidence, pairs) if learns_shape else ({}, np.zeros(p))
    features["known"] = np.isin(codes_of(pairs, p), codes_of(known, p)).astype(float)

    def fit(names: list[str]) -> tuple[np.ndarray, float]:
        precisions = [KNOWN_PRECISION if name == "known" else SHAPE_PRECISION for name in names]
        table = np.column_stack([np.ones(len(pairs)), *(features[name] for name in names)])
        return _fit_two_groups(table, log_bf, weights, np.r_[0.0, precisions], evidence.probability.sum())

    kept: list[str] = []
    slopes, likelihood = fit(kept)
    for name in sorted(features, key=lambda name: name != "known"):
        if not features[name].any():
            continue
        trial, trial_likelihood = fit([*kept, name])
        helps = trial[-1] > 0 or name == "sign"
        if helps and trial_likelihood - likelihood > (WORTH_KEEPING if name != "known" else WORTH_KEEPING / 3):
            kept, slopes, likelihood = [*kept, name], trial, trial_likelihood
    if not kept:
        return prior
    log_odds = slopes[0] + sum(slope * features[name] for slope, name in zip(slopes[1:], kept, strict=True))
    # The density is learnt as the chains run, so the terms hold each pair's odds relative to it.
    density = logit(min(expit(log_odds) @ weights / weights.sum(), 0.5))
    slope_of = dict(zip(kept, slopes[1:], strict=True))
    either_sign = np.log(np.cosh(slope_of.get("sign", 0.0)))
    own = slope_of.get("hubs", 0.0) * popularity + (slopes[0] - density + either_sign) / 2
    return prior._replace(
        terms=prior.terms + log_odds[:listed] * counted - density * counted,
        variable_terms=prior.variable_terms + own * ~prior.hubs,
    )


def _shape_features(
    prior: PairPrior, evidence: Evidence, pairs: np.ndarray
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Each pair's features by name, and each variable's part in the feature of hubs."""
    p, (a, b) = len(prior.variable_terms), pairs.T
    own = np.r_[evidence.probability, np.zeros(len(pairs) - len(prior.candidates))]
    likely = own > 0.01
    graph = csr_array((np.tile(own[likely], 2), (np.r_[a[likely], b[likely]], np.r_[b[likely], a[likely]])), (p, p))
    degree = np.bincount(a, own, p) + np.bincount(b, own, p)

    def popularity(edges: np.ndarray) -> np.ndarray:  # Degrees are noisy, so each is drawn toward the mean.
        return np.log((edges / degree.mean() + 2) / 3)

    pieces = np.array_split(pairs, 1 + len(pairs) * evidence.residuals.shape[1] // 10**6)
    products = [np.einsum("ij,ij->i", *evidence.residuals[piece.T]) for piece in pieces]
    # The residuals of two neighbours are correlated with the opposite sign to their effect.
    opposite = np.isin(codes_of(pairs, p), codes_of(evidence.edges, p))
    features = {
        "hubs": popularity(degree[a] - own) + popularity(degree[b] - own),
        "sign": np.sign(np.concatenate(products)) * np.where(opposite, -1, 1),
        "triangles": np.log1p((graph @ graph)[a, b]),
    }
    return features, popularity(degree)


def _fit_two_groups(
    table: np.ndarray, log_bf: np.ndarray, weights: np.ndarray, precisions: np.ndarray, edges: float
) -> tuple[np.ndarray, float]:
    """The most probable slopes of the log odds on the table's columns, and their penalised log likelihood."""

    def likelihood(slopes: np.ndarray) -> float:
        log_odds = table @ slopes
        return weights @ (np.logaddexp(0, log_odds + log_bf) - np.logaddexp(0, log_odds)) - precisions @ slopes**2 / 2

    slopes = np.r_[logit((edges + 0.5) / (weights.sum() + 1)), np.zeros(table.shape[1] - 1)]
    best = likelihood(slopes)
    for _ in range(50):  # EM, with one Newton step for each M step, halved if it overshoots
        before, after = expit(table @ slopes), expit(table @ slopes + log_bf)
        information = (table.T * (weights * before * (1 - before))) @ table + np.diag(precisions + 1e-6)
        step = np.linalg.solve(information, table.T @ (weights * (after - before)) - precisions * slopes)
        step /= max(np.abs(step).max(), 1)
        while (reached := likelihood(slopes + step)) < best and np.abs(step).max() > 1e-4:
            step /= 2
        slopes, gain, best = slopes + step, reached - best, reached
        if gain < 0.01:
            break
    return slopes, float(best)
