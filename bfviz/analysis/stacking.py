"""Groups that were prepared apart, as one table, and weights that give them the same shares of a variable's levels."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from scipy.special import chdtrc

from bfviz.data import Prepared
from bfviz.data.coding import Coding

UNEVEN = 0.01  # the p-value under which groups are taken to have different shares
_RAKINGS = 10


def stacked(whole: Prepared, parts: list[Prepared]) -> tuple[Prepared, list[np.ndarray]]:
    """The rows of all the `parts` in the variables and levels of `whole`, and the places of each part's rows.

    Each part has its own mean and its own effects of the covariates. A variable that it lacks is missing there.
    """
    whole = replace(whole, codings=_common_codings(whole, parts))
    values = np.hstack([values_as_in(whole, part) for part in parts])
    covariates = block_diag(*(np.vstack([np.ones(part.n), part.covariates]) for part in parts))[1:]
    weights = None
    if any(part.weights is not None for part in parts):
        weights = np.concatenate([np.ones(part.n) if part.weights is None else part.weights for part in parts])
    members = np.split(np.arange(values.shape[1]), np.cumsum([part.n for part in parts])[:-1])
    return replace(whole, values=values, covariates=covariates, weights=weights, one_sided=[]), members


def shares_differ(data: Prepared, groups: list[np.ndarray], place: int) -> bool:
    """Whether a discrete variable's levels are commoner in some groups than in others, by Pearson's test."""
    codes = data.level_codes(place)
    counts = np.array([_totals(codes[rows], np.ones(len(rows)), data.levels[place]) for rows in groups])
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / max(counts.sum(), 1)
    statistic = ((counts - expected) ** 2 / np.maximum(expected, 1e-9)).sum()
    return bool(chdtrc((len(groups) - 1) * (data.levels[place] - 1), statistic) < UNEVEN)


def evening_weights(data: Prepared, groups: list[np.ndarray], places: np.ndarray) -> list[np.ndarray]:
    """For each group's rows, weights under which all the groups have the same shares of these variables' levels.

    The common shares are harmonic means, which waste fewest rows, and leave out a level that some group lacks.
    """
    weights = [np.ones(len(rows)) if data.weights is None else data.weights[rows] for rows in groups]
    for place in np.tile(places, _RAKINGS):
        codes = [data.level_codes(place, data.values[place, rows]) for rows in groups]
        totals = np.array([_totals(*each, data.levels[place]) for each in zip(codes, weights, strict=True)])
        holding = totals[totals.any(axis=1)]
        common = holding.all(axis=0) / np.maximum((1 / np.maximum(holding, 1e-12)).sum(axis=0), 1e-12)
        factors = common / max(common.sum(), 1e-12) * totals.sum(axis=1, keepdims=True) / np.maximum(totals, 1e-12)
        weights = [old * np.r_[by_level, 1][own] for old, by_level, own in zip(weights, factors, codes, strict=True)]
    return weights


def _totals(codes: np.ndarray, weights: np.ndarray, levels: int) -> np.ndarray:
    return np.bincount(codes[codes >= 0], weights[codes >= 0], levels)


def _common_codings(whole: Prepared, parts: list[Prepared]) -> list[Coding]:
    """Transformed rows have no levels. The whole may be transformed and its parts not, as before and after are."""
    own = [dict(zip(part.names, part.codings, strict=True)) for part in parts]
    transformed = [each for each, part in zip(own, parts, strict=True) if part.transformed]
    codings = []
    for name, coding in zip(whole.names, whole.codings, strict=True):
        theirs = [each[name] for each in transformed or own if name in each]
        if theirs and coding.ordered and transformed:
            coding = theirs[0]
        elif theirs and coding.ordered and whole.transformed and all(each.kind != "continuous" for each in theirs):
            levels = dict(sorted({pair for each in theirs for pair in zip(each.points, each.labels, strict=True)}))
            coding = replace(theirs[0], points=list(levels), labels=list(levels.values()))
        codings.append(coding)
    return codings


def values_as_in(whole: Prepared, part: Prepared) -> np.ndarray:
    """A part's values in the variables and levels of the `whole`. Numbers are standardised."""
    values = np.full((whole.p, part.n), np.nan)
    for own, place in enumerate(pd.Index(whole.names).get_indexer(part.names)):
        if place < 0:
            continue
        if not whole.levels[place]:
            values[place] = (part.values[own] - np.nanmean(part.values[own])) / np.nanstd(part.values[own])
        elif part.levels[own]:
            # The last entry of each list serves what is missing, and a level that `whole` does not have.
            levels = np.r_[pd.Index(whole.labels[place]).get_indexer(part.labels[own]), -1]
            values[place] = np.r_[whole.codings[place].level_scores, np.nan][levels[part.level_codes(own)]]
    return values
