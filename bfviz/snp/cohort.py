"""A set of people, with what is held fixed for them and how their SNPs are tested. Each fold decides for itself."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bfviz.analysis.assessment import deal_folds
from bfviz.engine.snp_regression import Regression
from bfviz.notes import Level, Note
from bfviz.snp.population import Population

_NEGLIGIBLE = 0.02  # what ancestry or relatives may add to the inflation factor before they are allowed for
# Past these, a few extreme people who share a rare allele would pass as an association.
_MOST_SKEWNESS, _MOST_KURTOSIS = 1.0, 3.0


@dataclass(frozen=True, eq=False)
class Cohort:
    """Everyone, or the people outside one fold. Arrays cover the whole study."""

    trait: np.ndarray  # NaN for the people outside it
    binary: bool
    covariates: np.ndarray  # (k, people): the user's, and then the components
    components: int = 0
    dependence: float = 1.0  # the factor by which relatives inflate each test
    ranked: bool = False  # whether tests use the normal scores of a trait with a long tail
    dosages: bool = False

    @classmethod
    def of(
        cls, trait: np.ndarray, binary: bool, covariates: np.ndarray, population: Population, auto: bool, dosages: bool
    ) -> "Cohort":
        """With `auto`, ancestry is held fixed only if it bears on what the `covariates` leave of the trait."""
        model, components = Regression.fit(trait, covariates, binary), population.ancestral
        if auto and population.confounding(model.residuals) < _NEGLIGIBLE:
            components = 0
        if components:
            model = model.adding(population.ancestry(components).to_numpy().T)
        dependence = population.dependence(model.residuals)
        return cls(
            trait=trait,
            binary=binary,
            covariates=model.columns[1:],
            components=components,
            dependence=dependence if dependence >= 1 + _NEGLIGIBLE else 1.0,
            ranked=not binary and _long_tailed(model.residuals[model.used]),
            dosages=dosages,
        )

    @property
    def by_tables(self) -> bool:
        """Whether a table of genotypes by disease says all that there is to say. If not, SNPs are regressed on."""
        return self.binary and not len(self.covariates) and self.dependence == 1 and not self.dosages

    @property
    def groups(self) -> np.ndarray:
        """1 for a case, 0 for anyone else in the cohort, and -1 outside it."""
        return np.where(np.isnan(self.trait), -1, self.trait if self.binary else 0).astype(int)

    def model(self, strata: np.ndarray | None = None, for_tests: bool = False) -> Regression:
        """The trait on the covariates, and on `strata` of 0 and 1 where they vary."""
        covariates = np.vstack([self.covariates, strata]) if strata is not None and strata.any() else self.covariates
        model = Regression.fit(self.trait, covariates, self.binary)
        if for_tests and self.ranked:
            ranks = pd.Series(self.trait).rank().to_numpy()
            return Regression.fit(ndtri((ranks - 0.5) / model.used.sum()), covariates, binary=False)
        return model

    def notes(self, population: Population, name: str, auto: bool) -> list[Note]:
        """What was decided for the trait called `name`."""
        notes = []
        found = f"{population.ancestral} principal component{'s' * (population.ancestral != 1)}"
        if self.components:
            reason = f", as the genotypes show ancestry that bears on {name}" * auto
            undo = {"ancestry": 0} if auto else {}
            notes.append(Note("ancestry", f"Adjusted for {found}{reason}.", [], Level.ROUTINE, "To leave it in", undo))
        elif auto and population.ancestral:
            fact = f"The genotypes show ancestry in {found}, but too little of it bears on {name} to matter."
            notes.append(Note("ancestry", fact, [], Level.ROUTINE, "To adjust", {"ancestry": population.ancestral}))
        elif auto and population.components:
            notes.append(Note("ancestry", "The genotypes show no differences in ancestry to adjust for."))
        if self.dependence > 1:
            fact = f"Relatives are alike in {name}, so each test statistic was divided by {self.dependence:.2f}."
            notes.append(Note("dependence", fact))
        if self.ranked:
            fact = f"{name} has a long tail, so p-values come from its ranks. Effects are in its own units."
            notes.append(Note("ranked_trait", fact, [name], Level.FINDING))
        return notes


def deal_families(trait: np.ndarray, binary: bool, families: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """A fold for each person, from 0, which a whole family shares. It is -1 where the trait is unknown."""
    known = ~np.isnan(trait)
    _, family, sizes = np.unique(families[known], return_inverse=True, return_counts=True)
    # Families that are alike in size and cases are spread evenly, and so are the tenths of a number.
    if binary:
        level = np.bincount(family, trait[known])
    else:
        level = pd.Series(np.bincount(family, trait[known])).rank(pct=True).to_numpy() // 0.1
    fold = np.full(len(trait), -1)
    fold[known] = deal_folds(sizes * (level.max() + 1) + level, folds, seed)[family]
    return fold


def _long_tailed(residuals: np.ndarray) -> bool:
    standard = residuals / (residuals.std() or 1.0)
    return bool(abs(np.mean(standard**3)) > _MOST_SKEWNESS or np.mean(standard**4) - 3 > _MOST_KURTOSIS)
