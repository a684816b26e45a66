"""What the SNP analysis adds to the report."""

from typing import Any

from bokeh.layouts import row

from bfviz.plots.prediction import calibration, manhattan, roc
from bfviz.snp.analysis import Analysis


def sections(analysis: Analysis) -> list[tuple[str, str, Any]]:
    """Each is a title, its text, and a plot or a table."""
    assessment = analysis.assessment
    size: dict[str, Any] = {"sizing_mode": "stretch_width", "height": 320}
    selected, explained = analysis.selected, analysis.explained
    parts = [
        ("Verdict", analysis.verdict, None),
        (
            "Association",
            f"The genomic inflation factor is {analysis.inflation:.3f}. Diamonds are selected SNPs that are "
            "significant, which the dashed line roughly marks, and rings are the other selected SNPs. Blue SNPs are "
            "joined to the SNP that explains them away.",
            manhattan(analysis, **size),
        ),
        ("Filters", "", analysis.filters),
        (
            "Selected SNPs",
            "Probability is that of the SNP's edge with the disease.",
            selected.drop(columns=["counted", "other", "call_rate"]).rename(columns={"snp": "SNP", "maf": "MAF"}),
        ),
        (
            "Explained away",
            "Z tests each SNP against the disease, and Z given does so given the SNP that explains it.",
            explained.drop(columns=["log_bf"])
            .rename(columns={"snp": "SNP", "df_given": "d given"})
            .astype({"d given": int}),
        ),
        ("Predictive cliques", "The disease's cliques, by predictive Bayes factor.", analysis.predictive_cliques),
        (
            "Cross-validation",
            "Every step was repeated within each fold. In percent: the people whose status reaches each probability, "
            "the errors among them, and the errors of always answering the commoner status.",
            assessment.table(),
        ),
        ("ROC curve and calibration", "", row(roc(assessment, **size), calibration(assessment, **size), **size)),
    ]
    return [part for part in parts if not getattr(part[2], "empty", False)]
