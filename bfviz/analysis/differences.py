"""The probability that a pair's association differs between groups of rows."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import log_softmax, logsumexp

from bfviz.analysis.bends import Bends, find_bends
from bfviz.analysis.contrasts import Contrasts, contrasts, odds_contrasts
from bfviz.analysis.effects import effects_given
from bfviz.analysis.floors import Floors
from bfviz.analysis.intervals import signed_interval
from bfviz.analysis.odds import log_odds_ratios
from bfviz.analysis.stacking import stacked
from bfviz.data import Prepared
from bfviz.engine.neighbours import LIKELY, around_both, neighbours_of, places_among
from bfviz.priors import log_bayes_factor
from bfviz.runs.snapshot import Snapshot
from bfviz.settings import DEFAULT_SCALE

TYPICAL_EFFECT = 0.2  # the prior's standard deviation for an effect that some groups have, on Fisher's scale
# The local prior's default scale is for effects of any size. Differences are seldom over 0.3, which this share of
# each prior's default allows for.
SCALE_SHARE = 0.02
NONE_DIFFERS = 0.75  # the prior probability, for the linked pairs and for the others, that the groups agree on them all
DIFFERING_ODDS = 0.1  # that an edge differs, when the edges are asked which scale suits the data
MOST_VARIABLES = 300  # With more, only the pairs that have some chance of an edge in some group are tested.
_SHARES = 60  # the points at which the share of differing pairs is integrated


def difference_table(
    whole: Prepared, parts: Mapping[Any, Prepared], pooled: Snapshot, apart: Sequence[Snapshot]
) -> pd.DataFrame:
    """See `Groups.edges`. `parts` has each group's own data, and the runs show which neighbours to hold fixed."""
    own, prior = list(parts.values()), pooled.settings.prior
    data, groups = stacked(whole, own)
    listed, probability = _edges_in_any(data, [pooled, *apart])
    hubs = np.flatnonzero(np.isin(data.names, np.array(pooled.data.names)[pooled.hubs]))
    neighbours = neighbours_of(listed, probability, data.design.widths, min(map(len, groups)), hubs)
    floors = Floors(data, groups, own, neighbours)
    bends = find_bends(data, groups, neighbours, floors)
    likely = np.unique(np.vstack([listed, np.sort(bends.curves)]), axis=0)
    pairs = np.column_stack(np.triu_indices(data.p, 1)) if data.p <= MOST_VARIABLES else likely
    tested, m = np.vstack([pairs, bends.terms]), len(pairs)
    effects = [_in_group(bends.data, rows, bends.neighbours, tested) for rows in groups]
    log_bf, scale = np.zeros(len(tested)), np.full(len(tested), "correlation", object)
    if m:
        found = contrasts(bends.data, groups, bends.neighbours, tested, floors.weakening(bends.data, tested))
        log_bf = log_difference_bf(found, prior)
    if len(tied := floors.distorted(bends.data, bends.neighbours, tested)):
        latent = floors.latent_contrasts(bends.data, groups, bends.neighbours, tested[tied])
        if floors.transformed:  # The recorded rows mix what the networks keep apart, so they can only overrule.
            log_bf[tied] = np.minimum(log_bf[tied], log_difference_bf(latent[0], prior))
        else:
            (log_bf[tied], best), scale[tied] = _free_of_ties(bends, tested[tied], latent, prior), "latent"
            _show(effects, tied, map(_latent_effects, best.estimates, best.information))
    curved = places_among(bends.curves, pairs)
    log_bf, scale[curved] = _with_curves(log_bf, curved, bends, own, prior), "curve"
    _show(effects, curved, map(bends.sizes, groups))
    turned = pairs.copy()
    turned[curved] = bends.curves
    for place in np.flatnonzero(floors.misshapen(data, neighbours, bends.curves, pairs) & (log_bf > 0)):
        log_bf[place] = min(log_bf[place], log_difference_bf(floors.coarse_contrast(data, turned[place]), prior)[0])

    names, linked = np.array(data.names, object), pooled.probability_of(pairs) >= LIKELY
    table = pd.DataFrame({"source": names[pairs[:, 0]], "target": names[pairs[:, 1]]})
    table["probability"] = difference_probabilities(log_bf, linked, untested=data.p * (data.p - 1) // 2 - m)
    by_level = dict(zip(parts, effects, strict=True))
    columns = {f"{name}_{level}": each[name][:m] for name in effects[0] for level, each in by_level.items()}
    table = pd.concat([table, pd.DataFrame(columns | {"scale": scale[:m], "log_bf": log_bf})], axis=1)
    return table.sort_values(["probability", "log_bf"], ascending=False, kind="stable", ignore_index=True)


def _free_of_ties(bends: Bends, pairs: np.ndarray, latent: list[Contrasts], prior: str) -> tuple[np.ndarray, Contrasts]:
    """The log Bayes factors of pairs that unequal ties distort, and the `latent` scale that suits the data best.

    A floor leaves latent correlations alone in some data, and odds ratios in others. The groups agree on a pair if they
    do on the right one of these scales, which is likelier the better they agree on it for the other edges.
    """
    scales = np.array([[each.statistic, log_difference_bf(each, prior)] for each in latent])
    if (rated := bends.data.levels[pairs].any(axis=1)).any():
        odds = odds_contrasts(bends.data, bends.groups, bends.neighbours, pairs[rated], latent[0].information[:, rated])
        scales = np.vstack([scales, scales[:1]])
        scales[-1][:, rated] = odds.statistic, log_difference_bf(odds, prior)
    statistic, log_bf = scales.swapaxes(0, 1)
    edges = (bends.neighbours[pairs[:, 0]] == pairs[:, 1:]).any(axis=1)
    fits = edges * (np.logaddexp(0, log_bf + np.log(DIFFERING_ODDS)) - statistic / 2)
    totals = fits.sum(axis=1, keepdims=True)
    return -logsumexp(log_softmax(totals - fits, axis=0) - log_bf, axis=0), latent[totals[: len(latent)].argmax()]


def _latent_effects(z: np.ndarray, information: np.ndarray) -> np.ndarray:
    return np.where(information > 0, [np.tanh(z), *signed_interval(np.tanh(z), information)], np.nan)


def _show(effects: list[dict[str, np.ndarray]], places: np.ndarray, others: Iterable[np.ndarray]) -> None:
    """At these places, give each group other effects, with their intervals."""
    for columns, shown in zip(effects, others, strict=True):
        columns["effect"][places], columns["low"][places], columns["high"][places] = shown


def _with_curves(log_bf: np.ndarray, curved: np.ndarray, bends: Bends, parts: list[Prepared], prior: str) -> np.ndarray:
    """The pairs' log Bayes factors, from theirs followed by those of the bends. `curved` has each curve's pair.

    A curve differs if its line or any bend does. Groups that lie along different stretches of one curve would seem to,
    so it must also differ in the recorded units.
    """
    log_bf, of_bends = np.split(log_bf, [len(log_bf) - len(bends.terms)])
    for place in np.unique(curved):
        own = np.flatnonzero(curved == place)
        terms = np.r_[log_bf[place], of_bends.reshape(len(curved), -1)[own].ravel()]
        recorded = min(log_difference_bf(bends.in_recorded_units(one, parts), prior)[0] for one in own.tolist())
        log_bf[place] = min(logsumexp(terms, b=1 / len(terms)), recorded)
    return log_bf


def _edges_in_any(data: Prepared, runs: Sequence[Snapshot]) -> tuple[np.ndarray, np.ndarray]:
    """The pairs that some run lists, as places in `data`, with the highest of their probabilities."""
    places = [pd.Index(data.names).get_indexer(run.data.names)[run.edge_places] for run in runs]
    pairs, inverse = np.unique(np.sort(np.concatenate(places), axis=1), axis=0, return_inverse=True)
    probability = np.zeros(len(pairs))
    np.maximum.at(probability, inverse.ravel(), np.concatenate([run.sampled_edges.probability for run in runs]))
    return pairs, probability


def _in_group(data: Prepared, rows: np.ndarray, neighbours: np.ndarray, pairs: np.ndarray) -> dict[str, np.ndarray]:
    """One group's effects with their intervals, and its odds ratios. They are NaN where it has nothing to show."""
    found = effects_given(data.take(rows), pairs, around_both(neighbours, pairs), neighbours)
    columns = {"effect": found.effect, "low": found.low, "high": found.high}
    if (binary := (data.levels[pairs] == 2).all(axis=1)).any():
        columns["odds_ratio"] = np.full(len(pairs), np.nan)
        columns["odds_ratio"][binary] = np.exp(log_odds_ratios(data, neighbours, pairs[binary], rows).estimate)
    return {name: np.where(found.information > 0, column, np.nan) for name, column in columns.items()}


def log_difference_bf(found: Contrasts, prior: str) -> np.ndarray:
    """The log Bayes factor for a difference, which may be of any kind, or an edge that one group alone has or lacks."""
    information, testable = found.information, found.df > 0
    total = np.maximum(information.sum(axis=0), 1e-12)
    # This is the sample size of a test of the differences, which for two equal groups is half of either.
    n = (total - (information**2).sum(axis=0) / total) / np.maximum((information > 0).sum(axis=0) - 1, 1)
    scale = DEFAULT_SCALE[prior] * SCALE_SHARE
    any_kind = log_bayes_factor(found.statistic, np.maximum(found.df, 1), np.maximum(n, 1), prior, scale)

    def shared_effect(score: np.ndarray, information: np.ndarray) -> np.ndarray:
        """The log Bayes factor of one effect that some groups share, against none."""
        return (score**2 / (information + TYPICAL_EFFECT**-2) - np.log1p(information * TYPICAL_EFFECT**2)) / 2

    scores = information * np.nan_to_num(found.estimates)
    agree = np.logaddexp(0, shared_effect(scores.sum(axis=0), total)) - np.log(2)
    odd_one = np.r_[shared_effect(scores, information), shared_effect(scores.sum(axis=0) - scores, total - information)]
    one_group = logsumexp(odd_one, axis=0) - np.log(len(odd_one)) - agree
    single = ~np.isnan(found.estimates[0])
    return np.where(single, np.logaddexp(any_kind, one_group) - np.log(2), any_kind) * testable


def difference_probabilities(log_bf: np.ndarray, linked: np.ndarray, untested: int = 0) -> np.ndarray:
    """Posterior probabilities, with the share of differing pairs learnt for the `linked` pairs and for the others.

    The others include so many `untested` pairs, which are taken not to differ.
    """
    probability = np.zeros(len(log_bf))
    for kind, agreeing in ((linked, 0), (~linked, untested)):
        if kind.any():
            probability[kind] = _with_learnt_share(log_bf[kind], agreeing)
    return probability


def _with_learnt_share(log_bf: np.ndarray, agreeing: int) -> np.ndarray:
    """Unless it is 0, the share is uniform in its logarithm, from one pair up to half of them."""
    shares = np.geomspace(min(1 / (len(log_bf) + agreeing), 0.5), 0.5, _SHARES)
    likelihood = np.array([np.logaddexp(np.log1p(-share), np.log(share) + log_bf).sum() for share in shares])
    likelihood += agreeing * np.log1p(-shares)
    log_weights = np.r_[likelihood + np.log((1 - NONE_DIFFERS) / _SHARES), np.log(NONE_DIFFERS)]
    weights = np.exp(log_weights - logsumexp(log_weights))[:-1]
    against = np.exp(-log_bf.clip(-500))
    return weights @ (1 / (1 + np.outer(1 / shares - 1, against)))
