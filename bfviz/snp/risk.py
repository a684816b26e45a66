"""The predictor of a study that has covariates, or a number for its trait: a regression on them and the SNPs."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bfviz.data import Dataset
from bfviz.data.alleles import Variant, matched
from bfviz.engine.snp_regression import Regression
from bfviz.errors import InputError
from bfviz.io.cleaning import is_number
from bfviz.io.dataset import counted, listed
from bfviz.io.loading import read
from bfviz.notes import Level, Note, findings
from bfviz.priors import log_bayes_factor
from bfviz.result import Result
from bfviz.snp.cohort import Cohort
from bfviz.snp.covariates import Covariate, covariate_columns
from bfviz.snp.population import Markers
from bfviz.snp.predictor import Shortlist

_RIDGE = 1.0  # A standard normal prior on each slope keeps a rare allele or a small group from predicting certainty.
_LIKELY = 0.05  # the least probability of a clique that is listed
_ENOUGH_MARKERS = 0.5  # the share that new people need, for their ancestry to pass without remark


def baseline_model(cohort: Cohort) -> Regression:
    """The trait on the cohort's covariates alone."""
    return Regression.fit(cohort.trait, cohort.covariates, cohort.binary, _RIDGE)


def risk_model(cohort: Cohort, shortlist: Shortlist) -> tuple[Regression, np.ndarray, np.ndarray]:
    """The same with the significant and suggestive SNPs; a mask of those; and the means that centre them."""
    used = shortlist.is_significant | shortlist.is_suggestive
    counts = shortlist.counts[used].astype(float)
    means = np.nanmean(counts[:, ~np.isnan(cohort.trait)], axis=1)
    return baseline_model(cohort).adding(np.nan_to_num(counts - means[:, None])), used, means


def cliques_given_covariates(result: Result, cohort: Cohort, shortlist: Shortlist) -> pd.DataFrame:
    """Like `predictive_cliques`, with each clique's SNPs tested together by regression."""
    trait, model = shortlist.trait, cohort.model(for_tests=True)
    probability = {frozenset(members) - {trait}: p for members, p, *_ in _of_trait(result.cliques, trait)}
    used = set(shortlist.snps[shortlist.is_significant | shortlist.is_suggestive])
    groups = [members for members, p in probability.items() if members and p >= _LIKELY]
    groups += [frozenset([snp]) for snp in sorted(used.difference(*groups))]
    rows = []
    for members in groups:
        among = shortlist.snps.isin(members)
        z, df = float(model.test(shortlist.counts[among]).z) / cohort.dependence, len(members)
        log_bf = log_bayes_factor(z, df, model.used.sum(), result.settings.prior, result.scale)
        rows.append(((trait, *shortlist.snps[among]), probability.get(members, 0.0), z, df, log_bf, members <= used))
    table = pd.DataFrame(rows, columns=["members", "probability", "z", "df", "log_bf", "used"])
    return table.astype({"used": bool}).sort_values("log_bf", ascending=False, ignore_index=True)


@dataclass(frozen=True, eq=False)
class RiskPredictor:
    """The model's columns are the covariates', then the components, then the SNPs."""

    model: Regression
    titles: list[str]  # of the predictions: control and case, or the number's name
    covariates: list[Covariate]
    markers: Markers | None
    snps: pd.DataFrame  # rows of the study's table
    means: np.ndarray
    ploidy: int
    cliques: pd.DataFrame

    def predict(self, new_rows: Any, annotations: Any = None) -> pd.DataFrame:
        """What new people lack is put at the study's average. Notes are in `.attrs["notes"]`."""
        variants = _variants(self.snps, self.means)
        if self.markers:
            variants = _variants(self.markers.snps, self.markers.means) | variants
        names = [*(each.name for each in self.covariates), *self.snps.snp]
        data = _read(new_rows, annotations, {*names, *(self.markers.snps.snp if self.markers else ())})
        data = matched(data, variants)
        frame, notes = data.frame, list(data.notes)
        if lacking := [name for name in names if name not in frame.columns]:
            if len(lacking) == len(names) and not (self.markers and self.markers.snps.snp.isin(frame.columns).any()):
                raise InputError(f"The new samples have none of the predictors, such as {listed(names, 3)}.")
            fact = f"The new samples lack {counted(len(lacking), 'predictor')}, put at the average: {listed(lacking)}."
            notes.append(Note("lacking_variables", fact, lacking, Level.FINDING))
        blocks = [covariate_columns(self.covariates, frame)]
        if self.markers:
            counts = _counts(frame, self.markers.snps, self.ploidy)
            blocks.append(self.markers.scores(counts))
            if (share := np.mean(~np.isnan(counts))) < _ENOUGH_MARKERS:
                fact = f"The new samples have {share:.0%} of the SNPs that tell ancestry, so theirs is uncertain."
                notes.append(Note("few_markers", fact, level=Level.FINDING))
        blocks.append(_counts(frame, self.snps, self.ploidy) - self.means[:, None])
        predicted = self.model.predict(np.nan_to_num(np.vstack(blocks)))
        out = pd.DataFrame(
            np.c_[1 - predicted, predicted] if self.model.binary else predicted, frame.index, self.titles
        )
        out.attrs["notes"] = notes
        for note in findings(notes):
            warnings.warn(note, stacklevel=3)
        return out


def _of_trait(cliques: pd.DataFrame, trait: str) -> list[tuple]:
    return [row for row in zip(cliques.members, cliques.probability, strict=True) if trait in row[0]]


def _variants(snps: pd.DataFrame, means: np.ndarray) -> dict[str, Variant]:
    rows = zip(snps.snp, snps.counted, snps.other, means, strict=True)
    return {name: Variant((first, other), mean / 2) for name, first, other, mean in rows if first}


def _read(rows: Any, annotations: Any, wanted: set[str]) -> Dataset:
    if isinstance(rows, Dataset):
        return rows
    if isinstance(rows, dict | pd.Series | list):
        rows = pd.DataFrame(rows if isinstance(rows, list) else [rows])
    return read(rows, samples="rows", annotations=annotations, counts="none", only=wanted)


def _counts(frame: pd.DataFrame, snps: pd.DataFrame, ploidy: int) -> np.ndarray:
    """(SNPs, people) from 0 to 2, with NaN for whatever is no count."""
    counts = frame.loc[:, is_number(frame)].reindex(columns=snps.snp).to_numpy(float).T * (2 / ploidy)
    return np.where((counts >= 0) & (counts <= 2), counts, np.nan)
