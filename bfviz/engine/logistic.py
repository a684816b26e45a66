"""Logistic regression of a discrete variable, by Newton's method: on two levels, ordered ones or unordered ones."""

from typing import NamedTuple

import numpy as np

SLOPE_PRECISION = 0.1  # A weak normal prior keeps the slopes of standardised columns finite when levels separate.
_INTERCEPT_PRECISION = 0.01  # So does this for a level that never occurs.
_MOST_STEPS = 50
_SETTLED = 1e-5  # the gain in log posterior that a step must promise


class Logistic(NamedTuple):
    """log P(level) is, but for a constant, `intercepts[level] + scores[level] @ slopes @ row`."""

    intercepts: np.ndarray  # (levels,)
    scores: np.ndarray  # (levels, s)
    slopes: np.ndarray  # (s, k)
    covariance: np.ndarray  # of the intercepts but the first, and then the slopes, flat

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """(levels, rows), from (k, rows) features."""
        return _softmax(self.intercepts[:, None] + self.scores @ (self.slopes @ features))

    def variances(self, features: np.ndarray) -> np.ndarray:
        """(levels, rows): the posterior variance of each probability, by the delta method."""
        fitted = self.probabilities(features)
        variances = np.empty(fitted.shape)
        for level, chosen in enumerate(np.eye(len(fitted))):
            excess = chosen[:, None] - fitted
            gradient = np.vstack([excess[1:], *(part * features for part in self.scores.T @ excess)]) * fitted[level]
            variances[level] = ((self.covariance @ gradient) * gradient).sum(axis=0)
        return variances

    def _shifted(self, shift: np.ndarray) -> "Logistic":
        free = len(self.intercepts) - 1
        slopes = self.slopes + shift[free:].reshape(self.slopes.shape)
        return self._replace(intercepts=self.intercepts + np.r_[0, shift[:free]], slopes=slopes)


def level_scores(levels: int, ordered: bool) -> np.ndarray:
    """Ordered levels share one slope between each and the next. Unordered ones have their own against the first."""
    return np.arange(float(levels))[:, None] if ordered else np.eye(levels)[:, 1:]


def fit_logistic(
    features: np.ndarray, codes: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
) -> Logistic:
    """The most probable coefficients.

    Parameters
    ----------
    features
        (k, rows) predictors, roughly standardised, with no missing cell and no constant.
    codes
        (rows,) levels from 0.
    scores
        From `level_scores`.
    weights
        (rows,) how many rows each counts for.
    """
    levels, (count, rows) = len(scores), features.shape
    weights = np.ones(rows) if weights is None else weights
    observed = np.arange(levels)[:, None] == codes
    precision = np.r_[np.full(levels - 1, _INTERCEPT_PRECISION), np.full(scores.shape[1] * count, SLOPE_PRECISION)]
    totals = observed @ weights + 0.5
    model = Logistic(np.log(totals / totals[0]), scores, np.zeros((scores.shape[1], count)), np.diag(1 / precision))

    def assessed(model: Logistic) -> tuple[np.ndarray, np.ndarray, float]:
        fitted, flat = model.probabilities(features), np.r_[model.intercepts[1:], model.slopes.ravel()]
        return fitted, flat, weights @ np.log((fitted * observed).sum(axis=0) + 1e-300) - precision @ flat**2 / 2

    fitted, flat, height = assessed(model)
    for _ in range(_MOST_STEPS):
        errors = (observed - fitted) * weights
        gradient = np.r_[errors[1:].sum(axis=1), (scores.T @ errors @ features.T).ravel()] - precision * flat
        covariance = np.linalg.inv(_information(features, fitted, scores, weights) + np.diag(precision))
        model, step = model._replace(covariance=covariance), covariance @ gradient
        if step @ gradient < _SETTLED:
            return model._shifted(step)
        while (reached := assessed(model._shifted(step)))[2] < height and np.abs(step).max() > 1e-9:
            step /= 2
        model, (fitted, flat, height) = model._shifted(step), reached
    return model


def _information(features: np.ndarray, fitted: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The covariance under the model of the statistics that the coefficients multiply, summed over rows."""
    weighted, means = fitted * weights, scores.T @ fitted
    intercepts = np.diag(weighted[1:].sum(axis=1)) - weighted[1:] @ fitted[1:].T
    mixed, slopes = [], []
    for score, mean in zip(scores.T, means, strict=True):
        mixed.append((weighted[1:] * (score[1:, None] - mean)) @ features.T)
        covariances = (scores.T * score) @ weighted - weights * mean * means
        slopes.append([mixed[-1].T, *((features * each) @ features.T for each in covariances)])
    return np.block([[intercepts, *mixed], *slopes])


def _softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=0))
    return odds / odds.sum(axis=0)
