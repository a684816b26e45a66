"""The work on one chromosome: read it once, then filter, scan and pre-select for everyone and within each fold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from bfviz.engine.snp import Genotypes
from bfviz.engine.snp_regression import score_tests
from bfviz.snp import preselect
from bfviz.snp.cohort import Cohort
from bfviz.snp.effects import effects
from bfviz.snp.scan import Rules, Scan, exceeds, regress, scan, sexes, trend
from bfviz.snp.study import Part


@dataclass(frozen=True)
class Scanned:
    """What one chromosome gives. Its tables are indexed by the SNPs' places in the study."""

    statistics: pd.DataFrame  # of every SNP, in the first cohort
    candidates: list[pd.DataFrame]  # the SNPs that each cohort selects: p, z and significant


def study_chromosome(chromosome: Part, cohorts: Sequence[Cohort], rules: Rules) -> Scanned:
    """The first of the cohorts is everyone, whose effects are estimated too."""
    genotypes, rows, everyone = chromosome.read(), chromosome.rows, cohorts[0]
    if rules.published:
        genotypes = Genotypes(genotypes.words, genotypes.people)
    # Men carry one X, so its genotypes follow sex, which may go with the trait.
    male = None if rules.published else chromosome.male
    strata = np.zeros(genotypes.people, np.int64) if male is None else sexes(genotypes, male)

    models = {cohort: cohort.model(strata, for_tests=True) for cohort in cohorts if not cohort.by_tables}
    for_effects = everyone.model(strata)
    rough_effects, *scores = score_tests(genotypes, [for_effects, *models.values()])
    scores_of = dict(zip(models, scores, strict=True))

    candidates = []
    for cohort in cohorts:
        tests = scan(genotypes.words, cohort.groups, strata, rules)
        tables = preselect.TablePairs(genotypes.words, cohort.groups, strata, rules.width)
        pairs: preselect.Pairs = tables
        if not cohort.by_tables:
            tests = regress(tests, genotypes, models[cohort], scores_of[cohort].z, cohort.dependence, rules)
            pairs = preselect.RegressionPairs(genotypes, models[cohort], cohort.dependence)
        if rules.published:
            selection = preselect.preselect_as_published(tests, tables)
        else:
            selection = preselect.preselect(tests, pairs, rules.significance)
        candidates.append(_candidates(tests, selection, rows, rules))
        if cohort is everyone:
            if not rules.published:
                preselect.credit(selection, tests, pairs)
            listed = np.union1d(tests.strongest(rules.refit), np.flatnonzero(selection.selected))
            columns = _statistics(tests, selection, rows)
            columns["trend"] = trend(tests.counts) if cohort.by_tables else tests.z
            columns |= effects(genotypes, for_effects, rough_effects, listed, cohort.dependence)
    return Scanned(pd.DataFrame(columns, index=rows), candidates)


def _candidates(tests: Scan, selection: preselect.Selection, rows: np.ndarray, rules: Rules) -> pd.DataFrame:
    kept = np.flatnonzero(selection.selected)
    given = selection.z_given[kept], np.nan_to_num(selection.df_given[kept])
    significant = tests.significant[kept] | exceeds(*given, rules.significance) & ~tests.uneven[kept]
    z = tests.z[kept]
    return pd.DataFrame({"p": chdtrc(tests.df[kept], z), "z": z, "significant": significant}, index=rows[kept])


def _statistics(tests: Scan, selection: preselect.Selection, rows: np.ndarray) -> dict[str, np.ndarray]:
    columns = {name: getattr(tests, name) for name in ("status", "call_rate", "maf", "uneven", "n", "z", "df")}
    explained_by = np.where(selection.explained_by < 0, -1, rows[selection.explained_by])
    return columns | {"z_given": selection.z_given, "df_given": selection.df_given, "explained_by": explained_by}
