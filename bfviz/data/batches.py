"""Plates, sites or experiments that were put end to end, with no column to name them. They link all that they shift."""

from typing import Literal

import numpy as np

from bfviz.data import steps
from bfviz.data.covariates import residuals
from bfviz.data.sorting import Sorting, within

Verdict = Literal["none", "catalogue", "effect", "clear"]
NAME = "(block of rows)"
_HARM = 2.5  # standard errors by which the blocks move a correlation
_LINK = 3  # standard errors
_MORE_LINKS = 1.25  # times as many
_SECOND_WAY = 0.15  # of the variance along the first
_FROZEN, _MOSTLY_FROZEN = 0.15, 0.5  # of the cells that would otherwise vary
_MOST_LEVELS = 5  # of an unordered variable
_COMPARED = 30


def as_columns(values: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """The ordered among these (p, n) variables, and indicators of the others' commonest levels."""
    columns = [values[ordered]]
    for codes in values[~ordered]:
        commonest = np.argsort(-np.bincount(codes[~np.isnan(codes)].astype(int)))[:-1][:_MOST_LEVELS]
        columns.append(np.where(np.isnan(codes), np.nan, codes == commonest[:, None]))
    return np.vstack(columns)


def may_have_blocks(columns: np.ndarray, covariates: np.ndarray) -> bool:
    """Whether the rows are in any order at all."""
    signals = steps.signals_of(_standardised(columns, covariates), np.zeros(columns.shape[1], int))
    return len(steps.cuts_in(signals)) > 0


def find_blocks(columns: np.ndarray, covariates: np.ndarray, sorting: Sorting) -> tuple[Verdict, np.ndarray]:
    """Whether to hold blocks fixed, and each row's block, by sudden steps that the file's `sorting` does not give.

    The verdict is "clear" if they should be, and "none" if there are none that matter. In a "catalogue" the blocks
    are kinds that the variables define. And blocks that may be an "effect", such as an outcome, would link its causes.
    """
    values = within(_standardised(columns, covariates), sorting.cells)
    blocks = steps.sudden_blocks(steps.signals_of(values, sorting.stretches))
    if not blocks.any():
        return "none", blocks
    left = within(values, blocks)
    whole = (values**2).sum(axis=1).clip(1e-12)
    most = np.argsort(-((values - left) ** 2).sum(axis=1) / whole)[: min(_COMPARED, len(blocks) // 10)]
    before, after = (each[most] @ each[most].T / np.sqrt(np.outer(whole[most], whole[most])) for each in (values, left))
    if np.abs(np.triu(before - after, 1)).max() < _HARM / np.sqrt(len(blocks)):
        return "none", blocks
    frozen, links = _frozen_share(columns, blocks), _links(after, len(blocks)) / _links(before, len(blocks))
    if frozen > _MOSTLY_FROZEN or frozen > _FROZEN and links > 1 / _MORE_LINKS:
        return "catalogue", blocks
    *_, second, first = np.linalg.eigvalsh(before - after)
    return "effect" if links > _MORE_LINKS and second < _SECOND_WAY * first else "clear", blocks


def _standardised(columns: np.ndarray, covariates: np.ndarray) -> np.ndarray:
    left = residuals(columns, covariates)
    return left / left.std(axis=1, keepdims=True).clip(1e-6)


def _frozen_share(columns: np.ndarray, blocks: np.ndarray) -> float:
    """How often a column keeps one value for a whole block, as in shuffled rows it would not. A batch only shifts."""
    starts, sizes = np.flatnonzero(np.diff(blocks, prepend=-1)), np.bincount(blocks)
    shuffled = columns[:, np.random.default_rng(0).permutation(len(blocks))]
    spread, by_chance = (
        np.fmax.reduceat(each, starts, axis=1) - np.fmin.reduceat(each, starts, axis=1) for each in (columns, shuffled)
    )
    return float((((spread == 0) & (by_chance > 0)) @ sizes).sum() / max(((by_chance > 0) @ sizes).sum(), 1))


def _links(covariances: np.ndarray, rows: int) -> float:
    """About how many pairs are related, plus how many are so given all the others. A doubtful pair counts in part."""
    steady = covariances + 1e-4 * np.eye(len(covariances))
    squares = [each**2 / np.outer(each.diagonal(), each.diagonal()) for each in (steady, np.linalg.inv(steady))]
    return float(np.minimum(np.triu(np.array(squares), 1) * rows / _LINK**2, 1).sum() + 1e-9)
