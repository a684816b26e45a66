"""The size of each pair's association, with the variables around it held fixed."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from bfviz.analysis.intervals import signed_interval, size_interval, size_of
from bfviz.analysis.partial import regress, shared_rows, variance_inflation
from bfviz.analysis.strata import strata_for, stratified_tests
from bfviz.data import Prepared
from bfviz.engine.interactions import Interactions, shared_terms
from bfviz.engine.neighbours import around_both, as_sets, columns_of, count, places_among
from bfviz.engine.scores.regression import Design
from bfviz.engine.scores.regression_margins import most_rows
from bfviz.engine.scores.regression_tests import wilks

TREND_SHARE = 0.1  # A table's effect has a sign if a straight trend accounts for this much of it.
STRAIGHT_SHARE = 0.15  # A curved link keeps its partial correlation if that accounts for this much of it.
MOST_REMEMBERED = 100_000  # pairs, for each table of data
_PAIRS_AT_ONCE = 20_000


class Effects(NamedTuple):
    """Arrays with an entry for each pair."""

    effect: np.ndarray
    low: np.ndarray
    high: np.ndarray
    signed: np.ndarray  # Where this is 0, the effect is a size from 0 to 1 and has no direction.
    z: np.ndarray  # the likelihood-ratio statistic
    df: np.ndarray
    n: np.ndarray  # the sample size of that test
    information: np.ndarray  # one over the variance of the effect on Fisher's scale


_remembered: WeakKeyDictionary[Prepared, tuple[np.ndarray, np.ndarray]] = WeakKeyDictionary()
_bent: WeakKeyDictionary[Prepared, Design] = WeakKeyDictionary()  # the last design with columns for curves
_held: WeakKeyDictionary[Prepared, tuple[bytes, Design]] = WeakKeyDictionary()  # and with shared terms held fixed


def held_fixed(data: Prepared, neighbours: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The variables that each pair's effect is adjusted for, besides the covariates."""
    return around_both(neighbours, pairs) if data.gaussian else strata_for(neighbours, pairs, data.levels, data.n)


def pair_effects(data: Prepared, neighbours: np.ndarray, pairs: np.ndarray, curves: np.ndarray) -> Effects:
    """The effects of (m, 2) pairs in the graph that `neighbours` describes, whose `curves` may bend.

    A live run asks several times a second, so a pair is worked out again only when a neighbour of it has changed.
    """
    marks = np.random.default_rng(0).integers(2**63, size=(4, data.p + 1), dtype=np.uint64)
    marks[:, -1] = 0  # for the padding
    surroundings = marks[0, neighbours].sum(axis=1)
    parts = []
    for some in np.array_split(pairs, 1 + len(pairs) // _PAIRS_AT_ONCE):
        given, (a, b) = held_fixed(data, neighbours, some), some.T
        keys = marks[1, given].sum(axis=1) + marks[2, a] + marks[3, b]
        if data.gaussian:
            keys += surroundings[a] * marks[2, b] + surroundings[b] * marks[3, a]
        parts.append(_recalled(data, keys, some, given, neighbours))
    effects = np.hstack(parts)
    if len(curves):
        _allow_for_curves(data, neighbours, pairs, curves, effects)
    return Effects(*effects)


def with_interactions(effects: Effects, pairs: np.ndarray, interactions: Interactions) -> Effects:
    """A link that is mostly a product gets the size of its line and its product together."""
    places, links = interactions.links().outweighing(pairs, effects.z)
    if not len(places):
        return effects
    fields, n = np.array(effects, float), effects.n[places]
    z, df = effects.z[places] + links.z, effects.df[places] + links.df
    size = size_of(z - df, n)
    fields[:, places] = _with_information(Effects(size, size, size, 0 * size, z, df, n, n), n / links.inflation)
    return Effects(*fields)


def with_shared_terms(
    effects: Effects, data: Prepared, neighbours: np.ndarray, pairs: np.ndarray, terms: np.ndarray
) -> Effects:
    """Two variables that follow one of the (m, 3) `terms` have their effect with that held fixed, as their edge has."""
    shared, affected = shared_terms(terms), np.zeros(len(pairs), bool)
    for factors in shared:
        affected |= np.isin(pairs, terms[(terms[:, 1:] == factors).all(axis=1), 0]).all(axis=1)
    affected &= places_among(pairs, terms[terms[:, 1] == terms[:, 2], :2]) < 0  # A curved link keeps its own effect.
    if not affected.any():
        return effects
    if data not in _held or _held[data][0] != shared.tobytes():
        _held[data] = shared.tobytes(), data.design.holding(shared)
    design, fields = _held[data][1], np.array(effects, float)
    some = pairs[affected]
    blocks = (columns_of(each, design.first) for each in (some[:, :1], some[:, 1:], around_both(neighbours, some)))
    fields[:, affected] = block_effects(design, some, *blocks)
    return Effects(*fields)


def effects_given(
    data: Prepared, pairs: np.ndarray, given: np.ndarray, neighbours: np.ndarray | None = None
) -> Effects:
    """The effect of each pair given its row of variables. `neighbours` lets intervals allow for non-normal data."""
    if not data.gaussian:
        return _table_effects(data, pairs, given)
    design = data.design
    one, other = (columns_of(end[:, None], design.first) for end in pairs.T)
    effects = block_effects(design, pairs, one, other, columns_of(given, design.first))
    if neighbours is None:
        return effects
    share = information_share(design, neighbours, pairs, checked=(data.levels[pairs] > 0).any(axis=1))
    return _with_information(effects, effects.information * share)


def block_effects(design: Design, pairs: np.ndarray, one: np.ndarray, other: np.ndarray, given: np.ndarray) -> Effects:
    """Wilks' test of two blocks of columns, which stand for `pairs`, with the intervals that normal data would have."""
    correlation, log_lambda = wilks(design, one, other, given)
    n = np.minimum(shared_rows(design, pairs) * design.worth, most_rows(design.margins.errors, *pairs.T))
    n[np.isnan(correlation)] = 0
    free = np.maximum(n - count(given) - (count(one) + count(other) + 3) / 2, 0)
    z, df = np.maximum(-free * log_lambda, 0), count(one) * count(other)
    signed = (df == 1) & design.ordered[pairs].all(axis=1)
    effect = np.where(signed, np.nan_to_num(correlation) * (free > 0), size_of(z - df, free))
    effects = Effects(effect, effect, effect, signed, z, df, n, information=np.maximum(free - 0.5, 0))
    return _with_information(effects, effects.information)


def information_share(design: Design, neighbours: np.ndarray, pairs: np.ndarray, checked: np.ndarray) -> np.ndarray:
    """How much each pair's rows are worth, beside rows of complete normal data.

    The `checked` pairs have the shape of their residuals taken into account. For all pairs, a row that lacks a
    neighbour says less, by as much as that neighbour would have explained.
    """
    share, leading = np.ones(len(pairs)), design.first[pairs]
    around = np.repeat(columns_of(as_sets(neighbours), design.first), design.widths, axis=0)
    checked = checked & (design.widths[pairs] == 1).all(axis=1)
    if checked.any():
        share[checked] /= variance_inflation(design, leading[checked], around)
    if design.margins.observed.shape[1]:
        columns, ends = np.unique(leading, return_inverse=True)
        everyone = np.arange(design.p)
        gaps = np.repeat(1 - shared_rows(design, np.c_[everyone, everyone]) / design.values.shape[1], design.widths)
        kept = 1 - gaps[around[columns]] * regress(design, columns, around[columns]).shares
        for end, partner in zip(ends.reshape(-1, 2).T, leading.T[::-1], strict=True):
            share *= np.where(around[columns[end]] == partner[:, None], 1, kept[end]).prod(axis=1)
    return share


def _allow_for_curves(
    data: Prepared, neighbours: np.ndarray, pairs: np.ndarray, curves: np.ndarray, effects: np.ndarray
) -> None:
    """Where a straight line misses most of a link, as it does a U, put the size of the curve's effect in its place."""
    curved = tuple(np.unique(curves[:, 1]).tolist())
    if data not in _bent or _bent[data].curved != curved:
        _bent[data] = data.design.with_curves(curves[:, 1])
    design, places = _bent[data], places_among(curves, pairs)
    curves, places = curves[places >= 0], places[places >= 0]
    one, other = (columns_of(end[:, None], design.first) for end in curves.T)
    other = as_sets(np.hstack([other, columns_of(curves[:, 1:], design.curve_first)]))
    found = block_effects(design, curves, one, other, columns_of(around_both(neighbours, curves), design.first))
    straight = effects[0, places] ** 2
    for curve in np.argsort(found.effect):  # If both ends of a pair have a curve, the larger effect is put last.
        if straight[curve] < STRAIGHT_SHARE * found.effect[curve] ** 2:
            effects[:, places[curve]] = [field[curve] for field in found]


def _with_information(effects: Effects, information: np.ndarray) -> Effects:
    low, high = signed_interval(effects.effect, information)
    if (sizes := effects.signed == 0).any():
        raw = size_of(effects.z[sizes], effects.information[sizes] + 0.5)
        low[sizes], high[sizes] = size_interval(raw, effects.df[sizes], information[sizes])
    low, high = np.minimum(low, effects.effect), np.maximum(high, effects.effect)
    return effects._replace(low=low, high=high, information=information)


def _table_effects(data: Prepared, pairs: np.ndarray, given: np.ndarray) -> Effects:
    """The correlation that carries as much information as the table does, with the sign of its trend if it has one."""
    z, df, rows, trend, variance = stratified_tests(data.values, data.levels, pairs, given)
    size, raw = size_of(z - df, rows), size_of(z, rows)
    # In normal data, the variance of a row's log likelihood ratio is the squared correlation.
    inflation = np.where(z > 4 * df + 4, variance / np.maximum(raw**2, 1e-12), 1).clip(0.25)
    information = np.where(df > 0, rows / inflation, 0)
    low, high = size_interval(raw, df, information)
    low, high = np.minimum(low, size), np.maximum(high, size)
    signed = data.ordered[pairs].all(axis=1) & ((trend**2 >= TREND_SHARE * size**2) | (low == 0))
    other_side = np.minimum(signed_interval(np.abs(trend), information)[0], 0)
    low = np.where(signed & (low == 0), other_side, low)
    falls = signed & (trend < 0)
    effect, low, high = np.where(falls, [0.0 - size, 0.0 - high, 0.0 - low], [size, low, high])
    return Effects(effect, low, high, signed, z, np.maximum(df, 1), np.where(df > 0, rows, 0), information)


def _recalled(
    data: Prepared, keys: np.ndarray, pairs: np.ndarray, given: np.ndarray, neighbours: np.ndarray
) -> np.ndarray:
    """(fields, m): `effects_given`, worked out only for the pairs whose `keys` are not remembered."""
    known, values = _remembered.get(data, (np.zeros(1, np.uint64), np.zeros((len(Effects._fields), 1))))
    places = np.searchsorted(known, keys).clip(max=len(known) - 1)
    found, new = values[:, places], known[places] != keys
    if new.any():
        found[:, new] = effects_given(data, pairs[new], given[new], neighbours)
        if len(known) + new.sum() <= MOST_REMEMBERED:
            known, values = np.r_[known, keys[new]], np.hstack([values, found[:, new]])
        else:
            known, values = keys, found
        order = np.argsort(known, kind="stable")
        _remembered[data] = known[order], values[:, order]
    return found
