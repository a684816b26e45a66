"""All that is settled before any SNP is tested: who takes part, the covariates, and the folds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bfviz.errors import InputError
from bfviz.io.cleaning import unique_names
from bfviz.notes import Level, Note
from bfviz.snp.cohort import Cohort, deal_families
from bfviz.snp.covariates import Covariate, check_width, covariate_columns, covariate_notes, covariate_table
from bfviz.snp.options import SnpOptions
from bfviz.snp.phenotype import as_numbers, check_enough, describe, is_disease
from bfviz.snp.population import Population, study_population
from bfviz.snp.study import Study

_NOTHING_LEFT = 1e-3  # of the trait's variance


@dataclass(frozen=True, eq=False)
class Design:
    """Arrays and tables cover everyone in the study."""

    trait: pd.Series  # missing for those who take no part
    table: pd.DataFrame  # the covariates that the user named
    covariates: list[Covariate]
    population: Population
    fold: np.ndarray  # -1 for those who take no part
    cohorts: list[Cohort]  # everyone, and then the people outside each fold
    notes: list[Note]

    def held_fixed(self, cohort: Cohort) -> pd.DataFrame:
        """The cohort's covariates as a table: the user's, and then the components."""
        components = self.population.ancestry(cohort.components)
        table = pd.concat([self.table.reset_index(drop=True), components.reset_index(drop=True)], axis=1)
        return table.set_axis(unique_names([self.trait.name, *table.columns], [])[1:], axis=1)


def design_of(study: Study, options: SnpOptions, published: bool, seed: int) -> Design:
    """As published, nothing is held fixed and nobody is looked on as a relative."""
    binary, auto = is_disease(study.trait), options.ancestry == "auto"
    if published and (options.adjust_for or not binary or not (auto or options.ancestry == 0)):
        raise InputError(
            "The published analysis takes cases and controls, and no covariates. "
            "Leave out published to use adjust_for, ancestry or a trait that is a number."
        )
    table = covariate_table(study, options.adjust_for)
    covariates = [Covariate.of(cells, as_numbers(study.trait)) for _, cells in table.items()]
    check_width(covariates, study.trait.count())
    columns = covariate_columns(covariates, table)
    trait = study.trait.mask(np.isnan(columns).any(axis=0))
    check_enough(trait)
    notes = [Note("trait", f"The {'disease' if binary else 'trait'} is {trait.name}: {describe(trait)}.")]
    notes += covariate_notes(study, table, lacking=int(study.trait.count() - trait.count()))

    population = Population(trait.index) if published else study_population(study, options.ancestry)
    notes += population.notes
    numbers = as_numbers(trait)
    fold = deal_families(numbers, binary, _families(population, numbers, notes), options.folds, seed)
    traits = [numbers, *(np.where(fold == k, np.nan, numbers) for k in range(fold.max() + 1))]
    dosages = study.dosages is not None and not published
    cohorts = [Cohort.of(each, binary, np.nan_to_num(columns), population, auto, dosages) for each in traits]
    if np.nanvar(numbers - cohorts[0].model().predict()) < _NOTHING_LEFT * np.nanvar(numbers):
        raise InputError(
            f"The covariates determine {trait.name}, which leaves nothing for SNPs to explain. "
            "Take any column that restates it out of adjust_for. If it is ancestry that parts cases from controls, "
            "the study needs controls from the cases' own population."
        )
    notes += cohorts[0].notes(population, str(trait.name), auto)
    return Design(trait, table, covariates, population, fold, cohorts, notes)


def _families(population: Population, trait: np.ndarray, notes: list[Note]) -> np.ndarray:
    """The population's families, but for one so large that no fold could do without it."""
    families, known = population.families, ~np.isnan(trait)
    largest = families == np.bincount(families[known]).argmax()
    if largest[known].mean() <= 0.5:
        return families
    fact = (
        f"Close relatives link {largest.sum():,} of the people, too many to keep in one fold. Cross-validation "
        "therefore tells how well relatives of these people are predicted, and not strangers."
    )
    notes.append(Note("one_family", fact, level=Level.FINDING))
    return np.where(largest, len(families) + np.arange(len(families)), families)
