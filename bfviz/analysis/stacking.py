"""Groups that were prepared apart, as one table."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from bfviz.data import Prepared


def stacked(whole: Prepared, parts: list[Prepared]) -> tuple[Prepared, list[np.ndarray]]:
    """The rows of all the `parts` in the variables and levels of `whole`, and the places of each part's rows.

    Each part has its own mean and its own effects of the covariates. A variable that it lacks is missing there.
    """
    values = np.hstack([_values_as_in(whole, part) for part in parts])
    covariates = block_diag(*(np.vstack([np.ones(part.n), part.covariates]) for part in parts))[1:]
    weights = None
    if any(part.weights is not None for part in parts):
        weights = np.concatenate([np.ones(part.n) if part.weights is None else part.weights for part in parts])
    members = np.split(np.arange(values.shape[1]), np.cumsum([part.n for part in parts])[:-1])
    return replace(whole, values=values, covariates=covariates, weights=weights), members


def _values_as_in(whole: Prepared, part: Prepared) -> np.ndarray:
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
