"""Whether a run can be trusted, in figures and in plain words."""

from dataclasses import dataclass

import pandas as pd

from bfviz.engine.mcmc.summary import AGREEMENT, Summary
from bfviz.settings import Settings


@dataclass(frozen=True)
class Diagnostics:
    verdict: str
    advice: str  # what to try, or nothing
    warming: bool
    capped: bool  # whether max_clique or max_parents is holding the graph back
    disagreement: float  # the largest gap between chains on any edge
    max_mc_error: float
    max_rhat: float
    min_ess: float  # over edges with a probability from 0.05 to 0.95, or NaN if there are none
    round_trips: list[int]  # of the temperature ladder, by chain
    rungs: list[int]
    acceptance: dict[str, float]  # by kind of move, at the true temperature
    unsettled: pd.DataFrame  # the edges that the chains disagree on, worst first


def diagnose(summary: Summary, edges: pd.DataFrame, settings: Settings) -> Diagnostics:
    unsettled = edges[edges.spread > AGREEMENT].sort_values("spread", ascending=False, kind="stable")
    verdict, advice = _in_words(summary, unsettled, settings)
    if summary.capped:
        option = "max_parents" if settings.directed else "max_clique"
        advice = f"{advice} {option} = {getattr(settings, option)} is holding the network back.".strip()
    return Diagnostics(
        verdict,
        advice,
        summary.warming,
        summary.capped,
        float(edges.spread.to_numpy().max(initial=0)),
        float(edges.mc_error.to_numpy().max(initial=0)),
        float(edges.rhat.to_numpy().max(initial=1)),
        float(edges.ess[edges.probability.between(0.05, 0.95)].min()),
        summary.round_trips,
        summary.rungs,
        summary.acceptance,
        unsettled,
    )


def _in_words(summary: Summary, unsettled: pd.DataFrame, settings: Settings) -> tuple[str, str]:
    unfinished = "It is not finished yet." if summary.warming else ""
    if settings.model == "hdbcs":
        return "These are weights from a search, not posterior probabilities.", unfinished
    if settings.runs:
        count = len(summary.graphs)
        return f"These are frequencies over the best graphs of {count} runs, not posterior probabilities.", unfinished
    if summary.converged:
        return f"The chains agree to within {AGREEMENT} on every edge.", ""
    if summary.warming:
        return "Warming up: the estimates are provisional.", "Run for longer."
    if settings.chains == 1:
        return "One chain cannot show that it has converged.", "Use two or more chains."
    if unsettled.empty:
        return "The chains agree so far, but have not run long enough to be sure.", "Run for longer."
    worst = unsettled.iloc[0]
    verdict = (
        f"The chains disagree on {len(unsettled):,} edge{'s' * (len(unsettled) > 1)}, "
        f"most on {worst.source} – {worst.target} (by {worst.spread:.2f})."
    )
    if worst.spread < 0.25:
        return verdict, "Run for longer."
    other = ", turn published off" if settings.published else ", try the dag model" if settings.model == "graph" else ""
    return verdict, f"Run for longer{other}, or choose fewer variables."
