"""The probability that a pair's association differs between groups of rows."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from bfviz.analysis.effects import effects_given, information_share
from bfviz.analysis.intervals import fisher_z
from bfviz.analysis.odds import log_odds_ratios
from bfviz.analysis.partial import shared_rows
from bfviz.analysis.stacking import evening_weights, shares_differ
from bfviz.data import Prepared
from bfviz.engine.neighbours import LIKELY, around_both, columns_of, count, neighbours_of
from bfviz.engine.scores.regression import make_design
from bfviz.engine.scores.regression_tests import partial_blocks
from bfviz.priors import log_bayes_factor
from bfviz.runs.snapshot import Snapshot
from bfviz.settings import DEFAULT_SCALE

TYPICAL_EFFECT = 0.2  # the prior's standard deviation for an effect that some groups have, on Fisher's scale
# The local prior's default scale is for effects of any size. Differences are seldom over 0.3, which this share of
# each prior's default allows for.
SCALE_SHARE = 0.02
NONE_DIFFERS = 0.75  # the prior probability, for the linked pairs and for the others, that the groups agree on them all
MOST_VARIABLES = 300  # With more, only the pairs that have some chance of an edge in some group are tested.
_SHARES = 60  # the points at which the share of differing pairs is integrated


class Contrasts(NamedTuple):
    """What the groups' estimates say about each of m pairs."""

    statistic: np.ndarray  # chi-squared, if the groups agree
    df: np.ndarray
    information: np.ndarray  # (groups, m): one over the variance of each group's estimate, on Fisher's scale
    estimates: np.ndarray  # (groups, m) on that scale, for pairs of single columns


def difference_table(
    data: Prepared, groups: Mapping[Any, np.ndarray], pooled: Snapshot, apart: Sequence[Snapshot]
) -> pd.DataFrame:
    """See `Groups.edges`. `groups` has each one's rows of `data`, and the runs show which neighbours to hold fixed."""
    listed, probability = _edges_in_any(data, [pooled, *apart])
    neighbours = neighbours_of(listed, probability, data.design.widths, min(map(len, groups.values())))
    pairs = np.column_stack(np.triu_indices(data.p, 1)) if data.p <= MOST_VARIABLES else listed
    names = np.array(data.names, object)
    table = pd.DataFrame({"source": names[pairs[:, 0]], "target": names[pairs[:, 1]], "probability": 0.0})
    log_bf = np.zeros(len(pairs))
    if len(pairs):
        log_bf = log_difference_bf(contrasts(data, list(groups.values()), neighbours, pairs), pooled.settings.prior)
        linked, untested = pooled.probability_of(pairs) >= LIKELY, data.p * (data.p - 1) // 2 - len(pairs)
        table["probability"] = difference_probabilities(log_bf, linked, untested)
    effects = {level: _in_group(data, rows, neighbours, pairs) for level, rows in groups.items()}
    columns = {f"{name}_{level}": own[name] for name in next(iter(effects.values())) for level, own in effects.items()}
    table = pd.concat([table, pd.DataFrame(columns | {"log_bf": log_bf})], axis=1)
    return table.sort_values(["probability", "log_bf"], ascending=False, kind="stable", ignore_index=True)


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


def contrasts(data: Prepared, groups: list[np.ndarray], neighbours: np.ndarray, pairs: np.ndarray) -> Contrasts:
    """Compare each pair, given its `neighbours`, between the groups of rows. `data` are centred within groups."""
    design, widths = data.design, data.design.widths[pairs].prod(axis=1)
    given, starts = around_both(neighbours, pairs), np.r_[0, np.cumsum(widths)]
    estimates, information = np.zeros((len(groups), starts[-1])), np.zeros((len(groups), len(pairs)))
    # Correlations with unordered levels change with their shares alone, so unequal shares are weighted to be equal.
    uneven = np.array([design.widths[v] > 1 and shares_differ(data, groups, v) for v in range(data.p)])
    kinds, kind_of = np.unique(np.where(uneven[pairs], pairs, -1), axis=0, return_inverse=True)
    for kind, ends in enumerate(kinds):
        some = np.flatnonzero(kind_of.ravel() == kind)
        for number, weights in enumerate(evening_weights(data, groups, ends[ends >= 0])):
            for places, cells, worth in _correlations(data, groups[number], weights, pairs[some], given[some]):
                estimates[number, starts[some[places], None] + np.arange(cells.shape[1])] = fisher_z(cells)
                information[number, some[places]] = worth
    information *= information_share(design, neighbours, pairs, checked=np.ones(len(pairs), bool))
    logistic = (data.levels[pairs] == 2).any(axis=1) & (widths == 1)
    if logistic.any():
        by_odds = _by_odds(data, groups, neighbours, pairs[logistic], information[:, logistic])
        estimates[:, starts[:-1][logistic]], information[:, logistic] = by_odds
    weights = np.repeat(information, widths, axis=1)
    mean = (weights * estimates).sum(axis=0) / np.maximum(weights.sum(axis=0), 1e-12)
    statistic = np.add.reduceat((weights * (estimates - mean) ** 2).sum(axis=0), starts[:-1])
    df = widths * np.maximum((information > 0).sum(axis=0) - 1, 0)
    return Contrasts(statistic, df, information, np.where(widths == 1, estimates[:, starts[:-1]], np.nan))


def _correlations(
    data: Prepared, rows: np.ndarray, weights: np.ndarray, pairs: np.ndarray, given: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """In one group: the places of some pairs, the partial correlations of their columns, and their information."""
    if not weights.any():
        return
    # Each group takes the pooled columns, so that an indicator stands for the same level in all of them.
    lists = [columns_of(members, data.design.first) for members in (pairs[:, :1], pairs[:, 1:], given)]
    used = np.setdiff1d(np.hstack(lists), -1)
    one, other, held = (np.where(columns < 0, -1, np.searchsorted(used, columns)) for columns in lists)
    values, flags = data.design.columns[np.ix_(used, rows)], np.ones(len(used))
    own = make_design(values, 0 * flags, flags, data.covariates[:, rows], weights)
    free = shared_rows(own, np.c_[one[:, 0], other[:, 0]]) * own.worth - count(held) - count(one) * count(other) - 2
    for places, blocks in partial_blocks(own, one, other, held):
        cells = blocks.reshape(len(places), -1)
        yield places, np.nan_to_num(cells), free[places].clip(0) * ~np.isnan(cells[:, 0])


def _by_odds(
    data: Prepared, groups: list[np.ndarray], neighbours: np.ndarray, pairs: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each group's log odds ratio and its information, on the scale where these add up to the groups' `rows`.

    A correlation with a two-level variable changes with its prevalence alone, and an odds ratio does not.
    """
    estimates, variances = np.swapaxes([log_odds_ratios(data, neighbours, pairs, group) for group in groups], 0, 1)
    information = (rows > 0) / variances
    unit = np.sqrt(np.maximum(information.sum(axis=0), 1e-12) / np.maximum(rows.sum(axis=0), 1))
    return estimates * unit, information / unit**2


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
