"""What the SNP analysis adds to the report."""

from typing import Any

import pandas as pd
from bokeh.layouts import row

from bfviz.plots.prediction import calibration, roc
from bfviz.snp import plots
from bfviz.snp.analysis import Analysis
from bfviz.snp.effects import CONTRASTS, effect_columns

_SIZE: dict[str, Any] = {"sizing_mode": "stretch_width", "height": 320}
_MOST_STRONGEST = 50
GAIN_TITLES = {"predictor": "Predictor", "auc": "AUC", "misclassified": "Error, %", "r_squared": "R²", "rmse": "RMSE"}


def sections(analysis: Analysis) -> list[tuple[str, str, Any]]:
    """Each is a title, its text, and a plot or a table."""
    explained = analysis.explained.drop(columns=["log_bf"]).rename(columns={"snp": "SNP", "df_given": "d given"})
    parts = [
        ("Verdict", analysis.verdict, None),
        (
            "Association",
            "Diamonds are selected SNPs that are significant, which the dashed line marks, and rings are the other "
            "selected SNPs. Blue SNPs are joined to the SNP that explains them away.",
            plots.manhattan(analysis, **_SIZE),
        ),
        (
            "Strongest SNPs",
            f"{analysis.about_effects} Beside them are those of one copy and of two, against none.",
            _with_intervals(analysis, analysis.strongest.head(_MOST_STRONGEST), ["p"], CONTRASTS),
        ),
        _inflation(analysis),
        ("Filters", "", analysis.filters),
        (
            "Selected SNPs",
            "Each chromosome keeps its best SNP, significant or not. Probability is that of its edge with the trait.",
            _with_intervals(analysis, analysis.selected, ["maf", "p", "log_bf", "significant", "probability"], ("",)),
        ),
        (
            "Explained away",
            "Z tests each SNP against the trait, and Z given does so given the SNP that explains it.",
            explained.astype({"d given": int}),
        ),
        ("Predictive cliques", "The trait's cliques, by predictive Bayes factor.", analysis.predictive_cliques),
        (
            "What the SNPs add",
            "By cross-validation, in which each fold chose its own covariates' weights, SNPs and predictor.",
            analysis.gain.rename(columns=GAIN_TITLES),
        ),
        *_accuracy(analysis),
    ]
    return [part for part in parts if not getattr(part[2], "empty", False)]


def _inflation(analysis: Analysis) -> tuple[str, str, Any]:
    text = (
        f"The genomic inflation factor is {analysis.inflation:.3f}. In a sound study the p-values follow the diagonal, "
        "and only the last few rise above the band."
    )
    if not analysis.population.components:
        return "QQ plot", text, plots.qq(analysis, **_SIZE)
    first, second = plots.trait_groups(analysis)
    text += f" On the principal components of the genotypes, blue is {first} and orange is {second}."
    return "QQ plot and ancestry", text, row(plots.qq(analysis, **_SIZE), plots.components(analysis, **_SIZE), **_SIZE)


def _accuracy(analysis: Analysis) -> list[tuple[str, str, Any]]:
    if not (assessment := analysis.assessment):
        return [("Observed against predicted", "", plots.predicted_numbers(analysis.held_out, **_SIZE))]
    text = (
        "In percent: the people whose status reaches each probability, the errors among them, and the errors of always "
        "answering the commoner status."
    )
    curves = row(roc(assessment, **_SIZE), calibration(assessment, **_SIZE), **_SIZE)
    return [("Cross-validation", text, assessment.table()), ("ROC curve and calibration", "", curves)]


def _with_intervals(
    analysis: Analysis, snps: pd.DataFrame, more: list[str], contrasts: tuple[str, ...]
) -> pd.DataFrame:
    """The SNPs, with each estimate and its interval in one cell, as a paper prints them."""
    table = snps[["snp", "chromosome", "position", "counted"]].copy()
    for contrast, title in zip(contrasts, ("Each copy", "One copy", "Two copies"), strict=False):
        rows = snps[effect_columns(analysis.cohort.binary, (contrast,))].to_numpy()
        table[title] = ["" if pd.isna(each[0]) else "{:#.3g} ({:#.3g} to {:#.3g})".format(*each) for each in rows]
    return table.join(snps[more]).rename(columns={"snp": "SNP", "counted": "Allele", "maf": "MAF"})
