"""What a SNP analysis found, as tables and in words."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, chdtri

from bfviz.analysis.assessment import Assessment
from bfviz.analysis.explain import around
from bfviz.analysis.prediction import predict_proba
from bfviz.io.dataset import counted
from bfviz.priors import log_bayes_factor
from bfviz.result import Result
from bfviz.snp.predictor import Predictor
from bfviz.snp.preselect import NOTABLE_P
from bfviz.snp.scan import KEPT, Rules
from bfviz.snp.study import Study

FILTERS = ["", "call rate", "minor allele frequency"]  # by status
INFLATED = 1.1


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """What `analyse_snps` returns."""

    snps: pd.DataFrame  # every SNP, in the order of the file
    predictor: Predictor
    assessment: Assessment  # of each person's prediction, from the fold that left them out
    rules: Rules

    def __repr__(self) -> str:
        return self.summary

    @property
    def result(self) -> Result:
        """The network of the disease and the selected SNPs."""
        return self.predictor.result

    @property
    def disease(self) -> str:
        return self.predictor.disease

    @property
    def predictive_cliques(self) -> pd.DataFrame:
        return self.predictor.cliques

    @property
    def validation(self) -> pd.DataFrame:
        return self.assessment.table()[["threshold", "classified", "misclassified"]]

    @cached_property
    def tested(self) -> pd.DataFrame:
        return self.snps[self.snps.filtered == ""]

    @cached_property
    def selected(self) -> pd.DataFrame:
        """The most significant first. `probability` is that of the SNP's edge with the disease."""
        table = self.snps[self.snps.selected].sort_values(["significant", "p", "z"], ascending=[False, True, False])
        edges = around(self.result.edges, self.disease).set_index("variable").probability
        table = table.assign(probability=edges.reindex(table.snp, fill_value=0.0).to_numpy())
        columns = "snp chromosome position counted other call_rate maf z df p log_bf significant probability"
        return table[columns.split()].reset_index(drop=True)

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
    def weak(self) -> bool:
        return self.assessment.weak or not self.selected.significant.any()

    @property
    def verdict(self) -> str:
        found = int(self.selected.significant.sum())
        level = f"significant across the study (p < {self.rules.significance:.2g})"
        loci = f"{counted(found, 'selected SNP')} {'is' if found == 1 else 'are'}" if found else "No SNP is"
        opening = "The signal is weak: do not rely on this predictor." if self.weak else "The SNPs predict the disease."
        text = (
            f"{opening} {loci} {level}. In {self.rules.options.folds}-fold cross-validation, {self.assessment.sentence}"
        )
        if self.inflated:
            text += (
                f" Caution: the inflation factor is {self.inflation:.2f}, so ancestry, relatedness or genotyping "
                "batches may differ between cases and controls. Cross-validation does not detect that."
            )
        return text

    @property
    def summary(self) -> str:
        """The counts, the validation and the verdict, as plain text."""
        parts = [
            self.filters.to_string(index=False, formatters=dict.fromkeys(["removed", "left"], "{:,}".format)),
            f"Genomic inflation factor: {self.inflation:.3f}",
            self.assessment.table().to_string(index=False, float_format="{:.1f}".format, na_rep="-"),
            self.verdict,
        ]
        return "\n\n".join(parts)

    def predict_proba(self, new_rows: Any) -> pd.DataFrame:
        """The validated predictor's probabilities for new people: PLINK files, a VCF or a table."""
        return predict_proba(self.result.data, self.predictor.graph, new_rows, self.disease)

    def tables(self) -> dict[str, pd.DataFrame]:
        """By file name."""
        return {
            "selected.csv": self.selected,
            "explained.csv": self.explained,
            "predictive_cliques.csv": self.predictive_cliques,
            "validation.csv": self.validation,
            "filters.csv": self.filters,
        }


def tabulate_snps(study: Study, statistics: pd.DataFrame, chosen: pd.DataFrame, result: Result) -> pd.DataFrame:
    """One table of every SNP. Its log Bayes factors are under the network's prior."""
    table = pd.concat([study.snps, statistics.drop(columns="status")], axis=1)
    table.loc[chosen.index, "snp"] = chosen.snp  # as the network names them, should the file repeat a name
    tested = statistics.status.to_numpy() == KEPT
    z, df, n = (table[name].to_numpy()[tested] for name in ("z", "df", "n"))
    table.loc[tested, "p"] = chdtrc(df, z)
    table.loc[tested, "log_bf"] = log_bayes_factor(z, df, n, result.settings.prior, result.scale)
    return table.assign(
        df=table.df.astype(int),
        df_given=table.df_given.astype("Int64"),
        filtered=pd.Categorical.from_codes(statistics.status, FILTERS),
        selected=table.index.isin(chosen.index),
        significant=table.index.isin(chosen.index[chosen.significant]),
        explained_by=table.snp.array.take(table.explained_by.to_numpy(), allow_fill=True),
    )
