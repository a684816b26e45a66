"""A finished SNP analysis: the scan with its network, predictor and validation, and the verdict on them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from bfviz.analysis.assessment import Assessment
from bfviz.analysis.explain import around
from bfviz.display import card
from bfviz.errors import InputError
from bfviz.io.dataset import counted
from bfviz.result import Result
from bfviz.snp.association import Association
from bfviz.snp.effects import effect_columns
from bfviz.snp.predictor import CliquePredictor
from bfviz.snp.risk import RiskPredictor
from bfviz.snp.validation import HeldOut

_CLEAR = 2.0  # standard errors, by which the SNPs must improve on the covariates
_IN_SUMMARY = 10  # of the strongest SNPs


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(Association):
    """What `analyse_snps` returns. docs/snp.md describes its tables."""

    result: Result  # the network of the trait and the selected SNPs
    predictor: CliquePredictor | RiskPredictor
    held_out: HeldOut

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        rest = self.verdict.removeprefix(self.headline)
        return card(self.headline, rest, self._best_few, self.about_effects, self.result.findings)

    @property
    def assessment(self) -> Assessment | None:
        """Of each person's prediction, from the fold that left them out. None if the trait is a number."""
        return self.held_out.assessment

    @property
    def predictive_cliques(self) -> pd.DataFrame:
        return self.predictor.cliques

    @property
    def validation(self) -> pd.DataFrame:
        """For a disease, the share classified and misclassified at each threshold. For a number, `gain`."""
        return self.assessment.table()[["threshold", "classified", "misclassified"]] if self.assessment else self.gain

    @property
    def gain(self) -> pd.DataFrame:
        """The cross-validated accuracy of the covariates alone, and with the SNPs."""
        return self.held_out.gain

    @cached_property
    def selected(self) -> pd.DataFrame:
        """The most significant first. `probability` is that of the SNP's edge with the trait."""
        table = super().selected.copy()
        edges = around(self.result.edges, self.disease).set_index("variable").probability
        probability = edges.reindex(table.snp, fill_value=0.0).to_numpy()
        table.insert(table.columns.get_loc("significant") + 1, "probability", probability)
        return table

    @property
    def weak(self) -> bool:
        """Whether the predictor is not to be relied on."""
        poor = bool(self.assessment and self.assessment.weak)
        unclear = not self.rules.published and self.held_out.improvement < _CLEAR
        return poor or unclear or not self.selected.significant.any()

    @property
    def headline(self) -> str:
        """The verdict's first sentence."""
        trait = "the disease" if self.cohort.binary else self.disease
        if self._adds_nothing:
            return (
                f"The signal is weak: in predicting {trait}, the SNPs add nothing to {self.adjusted_for or 'a guess'}."
            )
        if self.weak:
            return "The signal is weak: do not rely on this predictor."
        return f"The SNPs predict {trait}{' beyond ' * bool(self.adjusted_for)}{self.adjusted_for}."

    @property
    def verdict(self) -> str:
        """What was found and how well it predicts, in a few sentences."""
        found = int(self.selected.significant.sum())
        loci = f"{counted(found, 'selected SNP')} {'is' if found == 1 else 'are'}" if found else "No SNP is"
        text = (
            f"{self.headline} {loci} significant across the study (p < {self.rules.significance:.2g}). "
            f"In {self.held_out.fold.max() + 1}-fold cross-validation, {self.held_out.sentence(self.adjusted_for)}"
        )
        if self.inflated:
            text += (
                f" Caution: the inflation factor is {self.inflation:.2f}. Many small true effects give that, but so do "
                f"hidden groups. Does {self.disease} differ between centres or genotyping batches? If so, adjust for "
                "them, as cross-validation cannot tell the two apart."
            )
        return text

    @property
    def summary(self) -> str:
        """The counts, the strongest SNPs, the validation and the verdict, as plain text."""
        accuracy = self.assessment.table().round(1) if self.assessment else self.gain.round(3)
        parts = [
            self.filters.to_string(index=False, formatters=dict.fromkeys(["removed", "left"], "{:,}".format)),
            f"Genomic inflation factor: {self.inflation:.3f}",
            f"The strongest SNPs. {self.about_effects}\n"
            + self._best_few.to_string(index=False, float_format="{:.3g}".format, na_rep="-"),
            accuracy.to_string(index=False, na_rep="-"),
            self.verdict,
        ]
        return "\n\n".join(parts)

    def predict(self, new_rows: Any, annotations: Any = None) -> pd.DataFrame:
        """The validated predictor, on new people.

        Parameters
        ----------
        new_rows
            PLINK files, a VCF or a table. SNPs are matched by their alleles, and ancestry is worked out from them.
        annotations
            A table of the new people's covariates, if `new_rows` does not hold them.

        Returns
        -------
        A row for each person: the probability of each status, or the expected number.
        """
        return self.predictor.predict(new_rows, annotations)

    def predict_proba(self, new_rows: Any, annotations: Any = None) -> pd.DataFrame:
        """`predict`, for a disease."""
        if not self.cohort.binary:
            raise InputError(f"{self.disease} is a number, so it has no probabilities. Use predict.")
        return self.predictor.predict(new_rows, annotations)

    def tables(self) -> dict[str, pd.DataFrame]:
        """By file name."""
        return super().tables() | {
            "predictive_cliques.csv": self.predictive_cliques,
            "validation.csv": self.validation,
            "gain.csv": self.gain,
            "held_out.csv": self.held_out.table(),
        }

    @property
    def _best_few(self) -> pd.DataFrame:
        effect, low, high = effect_columns(self.cohort.binary, ("",))
        table = self.strongest.head(_IN_SUMMARY)[["snp", "chromosome", "position", "counted", effect, low, high, "p"]]
        return table.rename(columns={low: "low", high: "high"})

    @property
    def _adds_nothing(self) -> bool:
        """A significant SNP earns the benefit of the doubt, so long as predictions are any better for it."""
        needed = 0.0 if self.selected.significant.any() else _CLEAR
        return not self.rules.published and self.held_out.improvement <= needed
