"""Intensities in a panel too small to rank. A bright sample has more of every gene, which links them all."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from bfviz.data.coding import MOST_DISCRETE
from bfviz.data.columns import Columns
from bfviz.data.depth import own_deviates
from bfviz.data.ranking import LEAST_GENES
from bfviz.errors import InputError
from bfviz.io.dataset import listed

NAME = "(brightness)"
_LEAST_COLUMNS, _LEAST_ROWS = 10, 30
_LARGEST_LOG = 50  # Larger values have yet to be logged.
_EVEN = 0.25  # of the covariance that pairs share: how far the pairs' own may scatter, beyond chance
_ALIKE = 0.13  # the same for the genes' responses to it, with no allowance for chance
_FAINT = 0.25  # of a gene's variance. Genes that share less were not picked for it.
_SAMPLED_COLUMNS, _SAMPLED_ROWS = 200, 5000


@dataclass
class Brightness:
    """A number that each sample adds to the logs of all its genes.

    That gives every pair the same covariance, whatever their variances. Genes that share a cause respond to it by
    different amounts, and links fade with distance. As with `Depth`, a sample's brightness is drawn, since holding the
    mean of its genes fixed would make them seem to exclude each other.
    """

    columns: list[str]
    means: list[float]  # of the logs
    weights: list[float]  # of each column in the mean
    jitter: float  # the standard deviation of the draw
    logged: bool  # whether the table holds logs already

    @classmethod
    def of(cls, table: Columns, places: np.ndarray) -> "Brightness | None":
        """The measure of brightness, if these columns all rise and fall by the same factor."""
        if not _LEAST_COLUMNS <= len(places) < LEAST_GENES or table.rows < _LEAST_ROWS:
            return None
        sample = table.values[places, :: -(-table.rows // _SAMPLED_ROWS)]
        logged = not (sample > _LARGEST_LOG).any()
        graded = np.array([len(np.unique(row[~np.isnan(row)])) > MOST_DISCRETE for row in _logs(sample, logged)])
        if graded.sum() < max(_LEAST_COLUMNS, len(places) / 2):
            return None
        logs = _logs(sample[graded], logged)
        if not (shared := _even_covariance(logs[:: 1 + len(logs) // _SAMPLED_COLUMNS])):
            return None
        means, own = np.nanmean(logs, axis=1), np.nanvar(logs, axis=1)
        weights = 1 / np.nanvar(logs - _mean(logs, means, 1 / own), axis=1).clip(1e-3 * shared)
        weights = weights.clip(max=2 * np.median(weights))
        variance = _mean(logs, means, weights).var()
        # With this much noise in the mean, holding it fixed takes just the shared covariance from each pair.
        jitter = np.sqrt(max(variance**2 / shared - variance, 0))
        return cls(table.named(places[graded]), means.tolist(), weights.tolist(), float(jitter), logged)

    def add_to(self, table: Columns) -> int:
        """Add each sample's brightness as a column, and give its place."""
        places = {name: i for i, name in enumerate(table.names) if i not in table.labels}
        known = [j for j, name in enumerate(self.columns) if name in places]
        if len(known) < len(self.columns) / 2:
            lacking = listed(name for name in self.columns if name not in places)
            raise InputError(
                f"The samples' brightness is measured on genes that the new ones lack: {lacking}. Add them."
            )
        values = table.values[[places[self.columns[j]] for j in known]]
        mean = _mean(_logs(values, self.logged), np.array(self.means)[known], np.array(self.weights)[known])
        return table.extend([NAME], (mean + self.jitter * own_deviates(values))[None])[0]


def _logs(values: np.ndarray, logged: bool) -> np.ndarray:
    return values if logged else np.log(np.where(values > 0, values, np.nan))


def _mean(logs: np.ndarray, means: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How far each sample lies above the `means`, over the genes that it has."""
    return weights @ np.nan_to_num(logs - means[:, None]) / (weights @ ~np.isnan(logs)).clip(1e-12)


def _even_covariance(logs: np.ndarray) -> float:
    """The covariance that most pairs of these rows have, or 0 if they have none in common."""
    seen = 1.0 * ~np.isnan(logs)
    centred = np.nan_to_num(logs - np.nanmean(logs, axis=1, keepdims=True))
    rows = (seen @ seen.T).clip(2)
    covariances, pairs = centred @ centred.T / (rows - 1), np.triu_indices(len(logs), 1)
    shared = float(np.median(covariances[pairs]))
    if shared <= 0:
        return 0.0
    variances = covariances.diagonal().clip(shared)
    errors = np.sqrt(np.median(((np.outer(variances, variances) - shared**2) / rows)[pairs]))
    # Real links add to a few pairs, so the scatter is measured below the median.
    scatter = (shared - np.quantile(covariances[pairs], 0.1)) / -ndtri(0.1)
    even = scatter**2 < errors**2 + (_EVEN * shared) ** 2
    # With few samples, genes that were picked for a common cause can pass that far. They share much of their variance.
    responses = np.nanmedian(np.where(np.eye(len(logs)), np.nan, covariances), axis=1)
    own = variances.mean() - shared
    by_chance = np.sqrt(own * (shared + own / len(logs)) / np.median(rows))
    faint = shared < _FAINT * np.median(variances)
    allowed = np.clip(1.4 * by_chance * faint, _ALIKE * shared, _EVEN * shared)
    return shared if even and responses.std() < allowed else 0.0
