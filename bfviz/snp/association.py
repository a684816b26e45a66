"""What the scan and the pre-selection found, as tables. An analysis that is stopped early has this much."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import chdtrc, chdtri

from bfviz.io.dataset import counted, listed
from bfviz.priors import log_bayes_factor
from bfviz.snp.cohort import Cohort
from bfviz.snp.effects import effect_columns
from bfviz.snp.population import Population
from bfviz.snp.scan import KEPT, NOTABLE_P, Rules, exceeds
from bfviz.snp.study import Study

FILTERS = ["", "call rate", "minor allele frequency"]  # by status
INFLATED = 1.1
_LEAST_LISTED, _MOST_LISTED = 25, 1000  # of the strongest SNPs
_IDENTITY = ["snp", "chromosome", "position", "counted", "other", "call_rate", "maf"]


@dataclass(frozen=True, eq=False, repr=False)
class Association:
    """Each SNP's test, and what the tests allowed for."""

    snps: pd.DataFrame  # every SNP, in the order of the file
    trait: pd.Series  # of everyone in the study, and missing for those who were left out
    cohort: Cohort
    population: Population
    rules: Rules

    @property
    def disease(self) -> str:
        """The name of the trait."""
        return str(self.trait.name)

    @property
    def ancestry(self) -> int:
        """How many principal components were held fixed."""
        return self.cohort.components

    @property
    def adjusted_for(self) -> str:
        """The covariates in words, as in "age, sex and ancestry". Empty if there are none."""
        names = [*self.rules.options.adjust_for, *["ancestry"] * bool(self.ancestry)]
        return f"{listed(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)

    @property
    def about_effects(self) -> str:
        """What the effects and p-values of the tables mean."""
        kind = "Odds ratios" if self.cohort.binary else f"Effects on {self.disease}"
        held = f", given {self.adjusted_for}" * bool(self.adjusted_for)
        test = " p compares all three genotypes, so it also finds effects that do not grow with each copy."
        return (
            f"{kind} are for each copy of the counted allele{held}, with 95% intervals.{test * self.cohort.by_tables}"
        )

    @property
    def components(self) -> pd.DataFrame:
        """Each person's place on the principal components that were held fixed, and at least on the first two."""
        return self.population.ancestry(max(self.ancestry, 2))

    @property
    def relatives(self) -> pd.DataFrame:
        """The pairs of duplicates and close relatives: first, second, kinship and relation."""
        return self.population.relatives

    @cached_property
    def tested(self) -> pd.DataFrame:
        """The rows of `snps` that passed the filters."""
        return self.snps[self.snps.filtered == ""]

    @cached_property
    def strongest(self) -> pd.DataFrame:
        """The SNPs with the least p-values, selected or not: 25, or as many as are significant, up to 1,000."""
        tested = self.tested
        significant = exceeds(tested.z.to_numpy(), tested.df.to_numpy(), self.rules.significance)
        count = min(max(significant.sum(), _LEAST_LISTED), _MOST_LISTED)
        table = tested.assign(significant=significant | tested.significant).nsmallest(count, "p", keep="all")
        table = table.sort_values(["p", "z"], ascending=[True, False], ignore_index=True).head(count)
        tests = ["z", "df", "p", "p_trend", "log_bf", "significant", "selected", "explained_by"]
        return table[[*_IDENTITY, *tests, *effect_columns(self.cohort.binary)]]

    @cached_property
    def selected(self) -> pd.DataFrame:
        """The SNPs that pre-selection kept, the most significant first."""
        table = self.snps[self.snps.selected].sort_values(["significant", "p", "z"], ascending=[False, True, False])
        columns = [*_IDENTITY, "z", "df", "p", "log_bf", "significant", *effect_columns(self.cohort.binary)]
        return table[columns].reset_index(drop=True)

    @cached_property
    def explained(self) -> pd.DataFrame:
        """The associated SNPs that another explained away. `z_given` tests each given that other."""
        table = self.snps[self.snps.explained_by.notna() & (self.snps.p < NOTABLE_P)]
        columns = "snp explained_by chromosome position z df p log_bf z_given df_given"
        return table.sort_values("z", ascending=False)[columns.split()].reset_index(drop=True)

    @cached_property
    def filters(self) -> pd.DataFrame:
        """How many SNPs each step left out, and how many remained."""
        options, counts = self.rules.options, self.snps.filtered.value_counts()
        steps = {
            "In the file": 0,
            f"Call rate below {options.call_rate:g}": counts[FILTERS[1]],
            f"Minor allele frequency below {options.maf:g}, or one genotype": counts[FILTERS[2]],
            "Dropped by pre-selection": len(self.tested) - len(self.selected),
        }
        removed = np.array(list(steps.values()))
        return pd.DataFrame({"step": list(steps), "removed": removed, "left": len(self.snps) - removed.cumsum()})

    @cached_property
    def inflation(self) -> float:
        """The genomic inflation factor: the median trend statistic, over its value where nothing is associated."""
        return float(self.tested.trend.median() / chdtri(1, 0.5))

    @property
    def inflated(self) -> bool:
        """Whether the factor is high, by more than so few SNPs, linked in blocks, could make it by chance."""
        return self.inflation > max(INFLATED, 1 + 15 / np.sqrt(len(self.tested)))

    @property
    def methods(self) -> str:
        """How the SNPs were tested, for a paper."""
        cohort, text = self.cohort, []
        if cohort.by_tables:
            text.append("Each SNP's genotypes were tested by the likelihood-ratio statistic of their table.")
        else:
            names = list(self.rules.options.adjust_for)
            names += [f"{counted(self.ancestry, 'principal component')} of the genotypes"] * bool(self.ancestry)
            kind = "logistic" if cohort.binary else "linear"
            text.append(
                f"Each SNP's allele count was tested by {kind} regression{' on normal scores' * cohort.ranked}"
                f"{', adjusted for ' * bool(names)}{listed(names, len(names))}, with a score test or, for the "
                "strongest, a likelihood-ratio test."
            )
        if pairs := len(self.population.pairs):
            text.append(
                f"{counted(pairs, 'pair')} of close relatives were found by KING-robust kinship and kept within folds"
                + f", and test statistics were divided by {cohort.dependence:.2f} for them" * (cohort.dependence > 1)
                + "."
            )
        level = f"the level of significance was {self.rules.significance:.2g}"
        return " ".join([*text, f"The genomic inflation factor was {self.inflation:.3f}, and {level}."])

    def tables(self) -> dict[str, pd.DataFrame]:
        """By file name."""
        tables = {
            "strongest.csv": self.strongest,
            "selected.csv": self.selected,
            "explained.csv": self.explained,
            "filters.csv": self.filters,
        }
        if self.population.components:
            tables["components.csv"] = self.components.rename_axis("sample").reset_index()
        if len(self.population.pairs):
            tables["relatives.csv"] = self.relatives
        return tables


def tabulate_snps(
    study: Study, statistics: pd.DataFrame, chosen: pd.DataFrame, prior: str, scale: float
) -> pd.DataFrame:
    """One table of the SNPs that have `statistics`. `chosen` holds the selected: their snp, and whether significant."""
    table = pd.concat([study.snps.loc[statistics.index], statistics.drop(columns="status")], axis=1)
    table.loc[chosen.index, "snp"] = chosen.snp  # as the network names them, should one be named like the trait
    tested = statistics.status.to_numpy() == KEPT
    z, df, n, trend = (table[name].to_numpy()[tested] for name in ("z", "df", "n", "trend"))
    df = df.clip(1)
    table.loc[tested, "p"], table.loc[tested, "p_trend"] = chdtrc(df, z), chdtrc(1, trend)
    table.loc[tested, "log_bf"] = log_bayes_factor(z, df, n, prior, scale)
    names = study.snps.snp.mask(study.snps.index.isin(chosen.index), chosen.snp)
    return table.assign(
        df=table.df.astype(int),
        df_given=table.df_given.astype("Int64"),
        filtered=pd.Categorical.from_codes(statistics.status, FILTERS),
        selected=table.index.isin(chosen.index),
        significant=table.index.isin(chosen.index[chosen.significant]),
        explained_by=names.array.take(table.explained_by.to_numpy(), allow_fill=True),
    )
