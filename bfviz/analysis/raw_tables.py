"""The data behind a link, to show beside its test."""

import numpy as np
import pandas as pd

from bfviz.analysis.partial import residuals
from bfviz.data import Prepared
from bfviz.engine.neighbours import columns_of


def counts(data: Prepared, members: np.ndarray) -> pd.DataFrame:
    """The table of discrete variables, with the last one across, from the rows that hold them all."""
    names, values = [data.names[i] for i in members], np.array([data.level_codes(i) for i in members])
    values = values[:, (values >= 0).all(axis=0)]
    *down, across = members
    keys, rows = np.unique(np.ravel_multi_index(tuple(values[:-1]), data.levels[down]), return_inverse=True)
    width = int(data.levels[across])
    cells = np.bincount(rows * width + values[-1], minlength=len(keys) * width).reshape(-1, width)
    codes = np.unravel_index(keys, data.levels[down])
    labels = [np.array(data.labels[i], object)[code] for i, code in zip(down, codes, strict=True)]
    index = pd.MultiIndex.from_arrays(labels, names=names[:-1])
    return pd.DataFrame(cells, index, pd.Index(data.labels[across], name=names[-1]))


def excess_over_chance(table: pd.DataFrame) -> pd.DataFrame:
    """Pearson's residuals: how far each count is above what independence of the rows and columns predicts."""
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / max(table.to_numpy().sum(), 1)
    return (table - expected) / np.sqrt(np.maximum(expected, 1e-9))


def adjusted_scores(data: Prepared, pair: np.ndarray, given: np.ndarray) -> pd.DataFrame:
    """For the rows that hold both: a number's normal score less what is held fixed predicts, and a level's label."""
    design, rows = data.design, ~np.isnan(data.values[pair]).any(axis=0)
    held = columns_of(np.tile(np.r_[given, -1], (2, 1)), design.first)
    left = residuals(design, design.first[pair], held)[:, rows]
    return pd.DataFrame(
        {
            data.names[end]: pd.Categorical.from_codes(data.level_codes(end)[rows], data.labels[end])
            if data.levels[end]
            else scores
            for end, scores in zip(pair, left, strict=True)
        }
    )
