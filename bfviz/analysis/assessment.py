"""How good predictions are: for levels, Table 19 of Joshi (2010), the ROC curve and calibration."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import betaincinv

THRESHOLDS = (99, 95, 90, 80, 70, 60, 50)
WEAK_AUC = 0.6
WEAK_ERROR = 0.97  # of the error that the median alone makes


@dataclass(frozen=True, eq=False)
class Assessment:
    """Predictions for samples that the predictor did not see, beside the truth."""

    probabilities: pd.DataFrame  # a column for each level
    truth: np.ndarray  # each sample's level, as a column's position
    majority: int  # the commonest level in training

    @property
    def error(self) -> float:
        """The percentage misclassified when every sample gets its most probable level."""
        return 100 * float(np.mean(self.probabilities.to_numpy().argmax(axis=1) != self.truth))

    @property
    def baseline(self) -> float:
        """The percentage misclassified when every sample gets the commonest level."""
        return 100 * float(np.mean(self.truth != self.majority))

    @property
    def levels(self) -> list[int]:
        """The levels that have a curve of their own. Of two, the first only mirrors the second."""
        count = self.probabilities.shape[1]
        return [level for level in range(count == 2, count) if 0 < np.mean(self.truth == level) < 1]

    @property
    def auc(self) -> float:
        """The area under the ROC curve; with more than two levels, the mean of each against the rest."""
        areas = [np.trapezoid(curve.sensitivity, curve.false_positives) for curve in map(self.roc, self.levels)]
        return float(np.mean(areas)) if areas else np.nan

    @property
    def weak(self) -> bool:
        """Whether the predictions rank samples little better than chance, or too few samples show that they do."""
        ones = np.bincount(self.truth).max()
        chance = np.sqrt((len(self.truth) + 1) / (12 * ones * max(len(self.truth) - ones, 1)))
        return not self.auc > max(WEAK_AUC, 0.5 + 2.5 * chance)

    @property
    def sentence(self) -> str:
        area = "" if np.isnan(self.auc) else f" The area under the ROC curve is {self.auc:.2f}, where chance is 0.50."
        return (
            f"{self.error:.1f}% of {len(self.truth):,} samples are misclassified, against {self.baseline:.1f}% by "
            f"always answering {self.probabilities.columns[self.majority]}.{area}"
        )

    def table(self) -> pd.DataFrame:
        """In percent, for each threshold: the samples with a level so probable, and among them the errors made by the
        predictor and by the commonest level. With more than two levels, threshold 0 classifies everyone."""
        values = self.probabilities.to_numpy()
        thresholds = np.array(THRESHOLDS + (0,) * (values.shape[1] > 2))
        sure = 100 * values.max(axis=1) >= thresholds[:, None] - 1e-9
        counts = np.where(sure.any(axis=1), sure.sum(axis=1), np.nan)
        return pd.DataFrame(
            {
                "threshold": thresholds,
                "classified": 100 * sure.mean(axis=1),
                "misclassified": 100 * (sure & (values.argmax(axis=1) != self.truth)).sum(axis=1) / counts,
                "baseline": 100 * (sure & (self.truth != self.majority)).sum(axis=1) / counts,
            }
        )

    def roc(self, level: int) -> pd.DataFrame:
        """One level against the rest: false_positives and sensitivity, as the probability asked for falls."""
        _, rank = np.unique(-self.probabilities.iloc[:, level].to_numpy().round(10), return_inverse=True)
        wrong, right = (np.bincount(rank, (self.truth == level) == wanted).cumsum() for wanted in (False, True))
        return pd.DataFrame(
            {"false_positives": np.r_[0, wrong / wrong[-1]], "sensitivity": np.r_[0, right / right[-1]]}
        )

    def calibration(self) -> pd.DataFrame:
        """For each tenth of probability: predicted, observed, its 95% Jeffreys interval low to high, and samples.

        With more than two levels, the predictions of all are pooled.
        """
        levels = np.arange(self.probabilities.shape[1])[int(self.probabilities.shape[1] == 2) :]
        predicted, true = self.probabilities.to_numpy()[:, levels].ravel(), (self.truth[:, None] == levels).ravel()
        _, tenth, samples = np.unique(np.minimum(predicted // 0.1, 9), return_inverse=True, return_counts=True)
        hits = np.bincount(tenth, true)
        low, high = (betaincinv(hits + 0.5, samples - hits + 0.5, tail) for tail in (0.025, 0.975))
        means = {"predicted": np.bincount(tenth, predicted) / samples, "observed": hits / samples}
        return pd.DataFrame(means | {"low": low, "high": high, "samples": samples})


@dataclass(frozen=True, eq=False)
class NumberAssessment:
    """Predictions of a number for samples that the predictor did not see, beside the truth."""

    predictions: pd.DataFrame  # predicted, low, high, observed
    median: float  # in training

    @property
    def error(self) -> float:
        """The mean absolute error."""
        return float((self.predictions.observed - self.predictions.predicted).abs().mean())

    @property
    def baseline(self) -> float:
        """The mean absolute error of always answering the median."""
        return float((self.predictions.observed - self.median).abs().mean())

    @property
    def explained(self) -> float:
        """R squared: the share of the squared error of always answering the median that the predictions remove."""
        observed = self.predictions.observed
        total = ((observed - self.median) ** 2).sum()
        return float(1 - ((observed - self.predictions.predicted) ** 2).sum() / total) if total else np.nan

    @property
    def coverage(self) -> float:
        """The percentage of samples whose 95% interval holds the truth."""
        return 100 * float(self.predictions.observed.between(self.predictions.low, self.predictions.high).mean())

    @property
    def weak(self) -> bool:
        """Whether the predictions are little better than the median."""
        return not self.error < WEAK_ERROR * self.baseline

    @property
    def sentence(self) -> str:
        return (
            f"Over {len(self.predictions):,} samples the mean error is {self.error:.3g}, against {self.baseline:.3g} "
            f"by always answering {self.median:.4g}. The 95% intervals hold {self.coverage:.1f}% of the true values."
        )


def deal_folds(classes: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """A random fold for each sample, with every class spread evenly over the folds."""
    order = np.lexsort((np.random.default_rng(seed).random(len(classes)), classes))
    return np.argsort(order) % folds
