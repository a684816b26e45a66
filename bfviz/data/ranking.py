"""Ranks within each sample, which remove differences in sequencing depth and array brightness."""

import warnings

import numpy as np

from bfviz.data.coding import blocks, mid_ranks

LEAST_GENES = 1000


def is_centred(genes: np.ndarray) -> bool:
    """Whether each gene's level has been removed, so that ranks across genes would mean nothing."""
    some = genes[:: max(1, len(genes) // 1000)]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        offset = np.abs(np.nanmean(some, axis=1)) / np.nanstd(some, axis=1)
        return bool(np.nanmedian(offset) < 0.3 and np.nanmean(some < 0) > 0.2)


def tied_extremes(genes: np.ndarray) -> np.ndarray:
    """(genes, 2): each gene's floor and ceiling, or NaN where only one sample is at it.

    A lone extreme is left to ranking. It tends to be the same deep or shallow sample for every gene.
    """
    extremes = np.column_stack([np.fmin.reduce(genes, axis=1), np.fmax.reduce(genes, axis=1)])
    for side in (0, 1):
        extremes[(genes == extremes[:, [side]]).sum(axis=1) < 2, side] = np.nan
    return extremes


def rank_within_samples(values: np.ndarray, genes: np.ndarray, extremes: np.ndarray) -> None:
    """Overwrite these rows of `values` with ranks. Cells at a gene's floor or ceiling stay lowest or highest."""
    for block in blocks(values.shape[1], len(genes)):
        raw = np.ascontiguousarray(values[genes, block].T)
        ranks = mid_ranks(raw)
        ranks[raw <= extremes[:, 0]] = 0
        ranks[raw >= extremes[:, 1]] = 1
        values[genes, block] = ranks.T
