"""Logistic and linear regression of a trait on covariates, and the tests of SNPs against it.

A scan fits the covariates once and score-tests every SNP, which takes one matrix product. The few SNPs that matter are
then fitted in full, as score tests overstate rare SNPs and understate large effects.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from bfviz.engine.snp import Genotypes

# A faint penalty on the slopes keeps them finite where a group holds only cases, or two columns say the same.
_RIDGE = 1e-3
_MOST_STEPS = 50
_SETTLED = 1e-7  # the fall in deviance that a Newton step must promise
_NOTHING_LEFT = 1e-3  # A SNP with less of its variance left by the covariates has no test.


class Tests(NamedTuple):
    """What some columns add to a regression."""

    z: np.ndarray  # on the chi-squared scale
    slope: np.ndarray  # the log odds ratio, or the change in a number, for one more copy
    error: np.ndarray  # its standard error


@dataclass(frozen=True, eq=False)
class Regression:
    """A fitted model. Arrays by person cover the whole study; `used` marks the people that it was fitted to."""

    trait: np.ndarray
    columns: np.ndarray  # (k, people), with the intercept first
    binary: bool
    ridge: float  # the precision of a normal prior on each slope
    used: np.ndarray
    coefficients: np.ndarray
    information: np.ndarray  # X'WX, for a residual variance of 1
    deviance: float  # for a number, the residual sum of squares

    @classmethod
    def fit(cls, trait: np.ndarray, covariates: np.ndarray, binary: bool, ridge: float = _RIDGE) -> "Regression":
        """`covariates` are (k, people) and of about unit size. A person with NaN anywhere is left out."""
        columns = np.vstack([np.ones(len(trait)), covariates])
        return _fitted(trait, columns, binary, ridge, np.zeros(len(columns)))

    def adding(self, extra: np.ndarray) -> "Regression":
        """The model with these (j, people) columns too."""
        start = np.r_[self.coefficients, np.zeros(len(extra))]
        return _fitted(self.trait, np.vstack([self.columns, extra]), self.binary, self.ridge, start)

    def predict(self, covariates: np.ndarray | None = None) -> np.ndarray:
        """The probability of being a case, or the expected number: for the study's people, or for these columns."""
        linear = self.coefficients[0] + self.coefficients[1:] @ (self.columns[1:] if covariates is None else covariates)
        return expit(linear) if self.binary else linear

    @property
    def residuals(self) -> np.ndarray:
        """0 for the people who were left out."""
        return np.where(self.used, self.trait - self.predict(), 0.0)

    @property
    def freedom(self) -> float:
        """The residual degrees of freedom, kept above 2 so that a tiny study has tests, if powerless ones."""
        return max(float(self.used.sum() - len(self.columns)), 3.0)

    @property
    def variance(self) -> float:
        """The residual variance of a number. For a disease it is 1, as the weights carry the variance."""
        return 1.0 if self.binary else max(self.deviance / self.freedom, 1e-300)

    def test(self, extra: np.ndarray) -> Tests:
        """The likelihood-ratio test of (j, people) columns together, and their slopes, on the people who have them."""
        null = self
        if (lacking := np.isnan(extra).any(axis=0) & self.used).any():
            trait = np.where(lacking, np.nan, self.trait)
            null = _fitted(trait, self.columns, self.binary, self.ridge, self.coefficients)
        full, added = null.adding(extra), slice(len(self.columns), None)
        if self.binary:
            z = null.deviance - full.deviance
        else:  # Bartlett's factor makes this match the F test.
            z = (full.freedom + len(extra) / 2 - 1) * np.log(max(null.deviance, 1e-300) / max(full.deviance, 1e-300))
        variances = np.diag(np.linalg.inv(full.information))[added] * full.variance
        return Tests(np.maximum(z, 0.0), full.coefficients[added], np.sqrt(variances))


def score_tests(genotypes: Genotypes, models: Sequence[Regression]) -> list[Tests]:
    """Each SNP's test against each model, all in one pass. A failed call counts as the SNP's mean."""
    projections, weights = zip(*map(_projection, models), strict=True)
    linear, square = (np.vstack(parts).astype(np.float32).T.copy() for parts in (projections, weights))
    products = np.empty((len(genotypes), linear.shape[1]), np.float32)
    totals = np.empty((len(genotypes), len(models)), np.float32)
    for rows, block in genotypes.centred():
        np.matmul(block, linear, out=products[rows])
        np.matmul(np.square(block, out=block), square, out=totals[rows])
    parts = np.split(products, np.cumsum([len(part) for part in projections])[:-1], axis=1)
    return [_from_products(*each) for each in zip(models, parts, totals.T, strict=True)]


def _projection(model: Regression) -> tuple[np.ndarray, np.ndarray]:
    """Rows whose products with a SNP give its score and what the covariates explain of it; and each person's weight."""
    fitted = model.predict()
    weights = np.where(model.used, fitted * (1 - fitted) if model.binary else 1.0, 0.0)
    basis = np.linalg.solve(np.linalg.cholesky(model.information), np.where(model.used, model.columns, 0.0) * weights)
    return np.vstack([model.residuals / np.sqrt(model.variance), basis]), weights


def _from_products(model: Regression, products: np.ndarray, totals: np.ndarray) -> Tests:
    explained = products[:, 1:].astype(float)
    left = totals - np.einsum("mk,mk->m", explained, explained)
    left[left <= _NOTHING_LEFT * totals] = np.nan
    score, spread = products[:, 0], np.sqrt(model.variance)
    z, slope, error = np.nan_to_num(score**2 / left), spread * score / left, spread / np.sqrt(left)
    if model.binary:
        return Tests(z, slope, error)
    # For a number, the full fit follows from the share of the residuals that the SNP leaves.
    share = np.maximum(1 - z / model.freedom, 1e-12)
    shrinkage = np.sqrt(share * model.freedom / (model.freedom - 1))
    return Tests(-(model.freedom - 1.5) * np.log(share), slope, error * shrinkage)


def _fitted(trait: np.ndarray, columns: np.ndarray, binary: bool, ridge: float, start: np.ndarray) -> Regression:
    # Sums round by the order of their terms in memory, which must not depend on how the columns got here.
    columns = np.ascontiguousarray(columns)
    used = ~np.isnan(trait + columns.sum(axis=0))
    x, y = columns.compress(used, axis=1), trait[used]
    penalty = np.r_[_RIDGE**3, np.full(len(x) - 1, ridge)]
    if binary:
        return Regression(trait, columns, binary, ridge, used, *_newton(x, y, penalty, start))
    information = x @ x.T + np.diag(penalty)
    coefficients = np.linalg.solve(information, x @ y)
    squares = np.sum((y - coefficients @ x) ** 2)
    return Regression(trait, columns, binary, ridge, used, coefficients, information, squares)


def _newton(x: np.ndarray, y: np.ndarray, penalty: np.ndarray, at: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """A logistic regression's coefficients, information and penalised deviance, starting `at` these coefficients."""

    def assessed(coefficients: np.ndarray) -> tuple[np.ndarray, float]:
        fitted = 1 / (1 + np.exp(-(coefficients @ x).clip(-300, 300)))
        return fitted, penalty @ coefficients**2 - 2 * np.log(np.abs(fitted + y - 1) + 1e-300).sum()

    fitted, deviance = assessed(at)
    for _ in range(_MOST_STEPS):
        information = (x * (fitted * (1 - fitted))) @ x.T + np.diag(penalty)
        gradient = x @ (y - fitted) - penalty * at
        step = np.linalg.solve(information, gradient)
        if step @ gradient < _SETTLED:
            break
        while (reached := assessed(at + step))[1] > deviance and np.abs(step).max() > 1e-9:
            step /= 2
        at, (fitted, deviance) = at + step, reached
    return at, information, deviance
