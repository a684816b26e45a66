"""How well the folds predicted the people whom they left out, and what the SNPs added to the covariates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bfviz.analysis.assessment import Assessment
from bfviz.snp.phenotype import as_numbers, is_disease

_CHANCE = 0.5  # the area under the ROC curve
_ROUNDING = 1e-4  # of the squared error. A smaller gain is no gain, however steady.


@dataclass(frozen=True, eq=False)
class HeldOut:
    """For each person, the probability of being a case or the expected number, from the fold that left them out."""

    trait: pd.Series
    fold: np.ndarray
    predicted: np.ndarray
    baseline: np.ndarray  # from the covariates alone

    @cached_property
    def assessment(self) -> Assessment | None:
        """None for a trait that is a number."""
        return self._assess(self.predicted) if is_disease(self.trait) else None

    @cached_property
    def gain(self) -> pd.DataFrame:
        """The accuracy without the SNPs and with them: auc and misclassified, or r_squared and rmse."""
        rows = []
        for title, predicted in (("without the SNPs", self.baseline), ("with the SNPs", self.predicted)):
            if is_disease(self.trait):
                assessment = self._assess(predicted)
                rows.append({"predictor": title, "auc": assessment.auc, "misclassified": assessment.error})
            else:
                error = self._squared_errors(predicted).mean()
                rows.append({"predictor": title, "r_squared": 1 - error / self.trait.var(ddof=0), "rmse": error**0.5})
        return pd.DataFrame(rows)

    @cached_property
    def improvement(self) -> float:
        """By how many standard errors the SNPs lower the squared error."""
        before = self._squared_errors(self.baseline)
        fall = before - self._squared_errors(self.predicted)
        if abs(fall.mean()) <= _ROUNDING * before.mean():
            return 0.0
        return float(fall.mean() / fall.std() * np.sqrt(len(fall)))

    def sentence(self, covariates: str) -> str:
        """The accuracy, beside that of the `covariates` alone if there are any."""
        before, after = self.gain.iloc[:, 1]
        if self.assessment:
            # Covariates that predict nothing come out below chance, as each fold fits the noise that the others lack.
            alone = f"{before:.2f}" if before >= _CHANCE else "no better than chance"
            added = _signless(max(after, _CHANCE) - max(before, _CHANCE))
            alone = f" From {covariates} alone it is {alone}, so the SNPs add {added:.2f}."
            return self.assessment.sentence + alone * bool(covariates)
        alone = f", against {max(before, 0):.1%} from {covariates} alone"
        explained = f"predictions explain {max(after, 0):.1%} of the variance in {len(self.trait):,} samples"
        return f"{explained}{alone * bool(covariates)}."

    def table(self) -> pd.DataFrame:
        """A row for each person."""
        columns = {"fold": self.fold + 1, "observed": self.trait.array, "predicted": self.predicted}
        return pd.DataFrame({"sample": self.trait.index, **columns, "without_snps": self.baseline})

    def _squared_errors(self, predicted: np.ndarray) -> np.ndarray:
        return (as_numbers(self.trait) - predicted) ** 2

    def _assess(self, risk: np.ndarray) -> Assessment:
        truth = self.trait.cat.codes.to_numpy()
        probabilities = pd.DataFrame(np.c_[1 - risk, risk], self.trait.index, list(self.trait.cat.categories))
        return Assessment(probabilities, truth, int(np.bincount(truth).argmax()))


def _signless(difference: float) -> float:
    """Rounded, without the minus sign that a tiny loss would print before 0.00."""
    return round(difference, 2) + 0.0
