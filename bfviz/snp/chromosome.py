"""The work on one chromosome: read it once, then filter, scan and pre-select for everyone and within each fold."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from bfviz.engine.snp import unpack
from bfviz.snp.preselect import Preselector
from bfviz.snp.scan import Rules, exceeds, hemizygous, scan, trend
from bfviz.snp.study import Chromosome


@dataclass(frozen=True)
class Candidates:
    """The SNPs that one set of people selects."""

    table: pd.DataFrame  # by place in the study: p and significant
    levels: np.ndarray  # (len(table), everyone)


def study_chromosome(
    chromosome: Chromosome, diseases: np.ndarray, rules: Rules
) -> tuple[pd.DataFrame, list[Candidates]]:
    """Every SNP's statistics for the first row of `diseases`, and the candidates for each row."""
    words, rows, n = chromosome.read(), chromosome.rows, diseases.shape[1]
    # Men carry one X, so its genotypes follow sex, which may differ between cases and controls.
    strata = hemizygous(words, n) if chromosome.is_x and not rules.published else np.zeros(n, np.int64)
    candidates: list[Candidates] = []
    for disease in diseases:
        tests = scan(words, disease, strata, rules)
        selector = Preselector(words, disease, strata, rules, tests)
        selection = selector.select()
        kept = np.flatnonzero(selection.selected)
        given = selection.z_given[kept], np.nan_to_num(selection.df_given[kept])
        significant = tests.significant[kept] | exceeds(*given, rules.significance) & ~tests.uneven[kept]
        table = pd.DataFrame({"p": chdtrc(tests.df[kept], tests.z[kept]), "significant": significant}, index=rows[kept])
        if not candidates:
            if not rules.published:
                selector.credit(selection)
            columns = {name: getattr(tests, name) for name in ("status", "call_rate", "maf", "uneven", "n", "z", "df")}
            columns |= {"trend": trend(tests.counts), "z_given": selection.z_given, "df_given": selection.df_given}
            columns["explained_by"] = np.where(selection.explained_by < 0, -1, rows[selection.explained_by])
            statistics = pd.DataFrame(columns, index=rows)
        candidates.append(Candidates(table, unpack(words[kept], n)))
    return statistics, candidates
