"""Counts of unequal depth in a panel too small to rank. A deep sample has more of everything, which links it all."""

import warnings
from dataclasses import dataclass

import numpy as np

from bfviz.data.coding import MOST_DISCRETE
from bfviz.data.columns import Columns, whole
from bfviz.data.ranking import LEAST_GENES, rise_together
from bfviz.errors import InputError
from bfviz.io.dataset import listed

NAME = "(depth)"
_LEAST_COLUMNS = 10
_MOSTLY = 0.7  # A table of counts may hold a few other numbers, such as age.
_SAMPLED_ROWS = 500
_TOGETHER = 0.15  # the share of the variance of ranks that all the counts have in common
_SKEWED = 1.03  # In counts of reads the mean is this many times the median, or more. In ratings it is not.
_PROPORTIONAL = 0.8  # the share of the columns that have to grow with the depth
_UNEQUAL = 5  # Some genes or taxa are this many times as abundant as others. Items of a test are not.


@dataclass
class Depth:
    """A sample's depth: the median ratio of its counts to their usual size, as in Anders and Huber (2010).

    The total would do, but that one or two abundant columns can sway it, and would then seem to exclude each other.
    """

    columns: list[str]
    usual: list[float]  # each column's mean log count

    @classmethod
    def of(cls, table: Columns, places: np.ndarray, expression: bool) -> "Depth | None":
        """The measure of depth, if these columns are counts that rise and fall together."""
        if not _LEAST_COLUMNS <= len(places) < LEAST_GENES:
            return None
        sample = table.values[places, :: -(-table.rows // _SAMPLED_ROWS)]
        counts = np.array([whole(row) and (row > 0).any() and not (row < 0).any() for row in sample], bool)
        if counts.sum() < max(_LEAST_COLUMNS, _MOSTLY * len(places)):
            return None
        places, sample = places[counts], sample[counts]
        if len(np.unique(sample[~np.isnan(sample)])) <= 2 * MOST_DISCRETE:
            return None
        means, medians = np.nanmean(sample, axis=1), np.nanmedian(sample, axis=1)
        low, high = np.quantile(means, [0.1, 0.9])
        like_reads = expression or np.mean(means > _SKEWED * medians) > 0.5 and high > _UNEQUAL * low
        # A column that is mostly zeros says little of the depth.
        telling = np.argsort(-means, kind="stable")[: max(int(np.sum(medians > 0)), _LEAST_COLUMNS)]
        graded = np.median([len(np.unique(row)) for row in sample[telling[:_LEAST_COLUMNS]]]) > MOST_DISCRETE
        if not like_reads or not graded or rise_together(sample[telling]) < _TOGETHER:
            return None
        logs = np.log1p(sample[telling])
        if not _in_proportion(np.where(np.isnan(logs), np.nanmean(logs, axis=1, keepdims=True), logs)):
            return None
        return cls(table.named(places[telling]), np.nanmean(logs, axis=1).tolist())

    def add_to(self, table: Columns) -> int:
        """Add each sample's log depth as a column, and give its place."""
        places = {name: i for i, name in enumerate(table.names) if i not in table.labels}
        known = [j for j, name in enumerate(self.columns) if name in places]
        if len(known) < len(self.columns) / 2:
            lacking = listed(name for name in self.columns if name not in places)
            raise InputError(f"The samples' depth is measured on counts that the new ones lack: {lacking}. Add them.")
        counts = table.values[[places[self.columns[j]] for j in known]]
        ratios = np.log1p(counts.clip(0)) - np.array(self.usual)[known, None]
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            return table.extend([NAME], np.nan_to_num(np.nanmedian(ratios, axis=0))[None])[0]


def _in_proportion(logs: np.ndarray) -> bool:
    """Whether twice the depth gives roughly twice the count, in nearly all these columns. Scores and ages do not."""
    ratios = logs - logs.mean(axis=1, keepdims=True)
    others = (ratios.sum(axis=0) - ratios) / (len(ratios) - 1)
    slopes = (ratios * others).sum(axis=1) / (others**2).sum(axis=1).clip(1e-12)
    return bool(np.mean((slopes > 0.45) & (slopes < 2)) >= _PROPORTIONAL)
