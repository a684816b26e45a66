"""Whether a run can be trusted, in figures and in plain words."""

import math
from dataclasses import dataclass

import pandas as pd

from bfviz.display import card
from bfviz.engine.mcmc.summary import AGREEMENT, DRIFT, PRECISION, Summary
from bfviz.io.dataset import counted
from bfviz.models import Model
from bfviz.notes import Level, Note
from bfviz.settings import Settings

FAR_APART = 0.25  # Chains that differ by more may be in different modes, which time alone need not cure.


@dataclass(frozen=True)
class Diagnostics:
    """Figures that compare chains are NaN unless there are several."""

    verdict: str
    suggestions: list[Note]  # what to try, for each door to word
    warming: bool
    capped: bool  # whether max_clique or max_parents is holding the graph back
    seconds_needed: float  # roughly how much longer it needs to converge: 0 if it has, and NaN if that cannot be told
    disagreement: float  # the largest gap between chains on any edge
    max_mc_error: float
    max_rhat: float
    min_ess: float  # over edges with a probability from 0.05 to 0.95, or NaN if there are none
    round_trips: list[int]  # of the temperature ladder, by chain
    rungs: list[int]
    acceptance: dict[str, float]  # by kind of move, at the true temperature
    unsettled: pd.DataFrame  # the edges that the chains disagree on, worst first

    @property
    def advice(self) -> str:
        """What to try, in Python's words, or nothing."""
        return " ".join(self.suggestions)

    def _repr_html_(self) -> str:
        figures = {
            "largest gap between chains": self.disagreement,
            "largest Monte Carlo error": self.max_mc_error,
            "largest R-hat": self.max_rhat,
            "least effective sample size": self.min_ess,
        }
        unsettled = self.unsettled.filter(["source", "target", "probability", "spread", "rhat"])
        return card(self.verdict, self.advice, pd.DataFrame([figures]).dropna(axis=1), unsettled)


def diagnose(
    summary: Summary, edges: pd.DataFrame, model: Model, settings: Settings, updates: int, seconds: float
) -> Diagnostics:
    """Judge a run. `updates` and `seconds` are those spent under its present prior."""
    unsettled = edges[edges.spread > AGREEMENT].sort_values("spread", ascending=False, kind="stable")
    compared = summary.edges.by_chain.shape[1] > 1
    needed = seconds * _more_work(summary, updates) if compared else math.nan
    if caveat := model.caveat(settings, len(summary.graphs)):
        verdict, suggestions = caveat, [Note("unfinished", "It is not finished yet.")] if summary.warming else []
    else:
        verdict, suggestions = _verdict(summary, unsettled), _suggestions(summary, model, settings, seconds, needed)
    if summary.capped and model.size_option:
        suggestions.append(_cap(model.size_option, *model.size_limits(settings)))
    return Diagnostics(
        verdict=verdict,
        suggestions=suggestions,
        warming=summary.warming,
        capped=summary.capped,
        seconds_needed=needed,
        disagreement=float(edges.spread.to_numpy().max(initial=0)) if compared else math.nan,
        max_mc_error=float(edges.mc_error.to_numpy().max(initial=0)),
        max_rhat=float(edges.rhat.to_numpy().max(initial=1)) if compared else math.nan,
        min_ess=float(edges.ess[edges.probability.between(0.05, 0.95)].min()),
        round_trips=summary.round_trips,
        rungs=summary.rungs,
        acceptance=summary.acceptance,
        unsettled=unsettled,
    )


def _more_work(summary: Summary, updates: int) -> float:
    """The work still needed, as a multiple of that done. Monte Carlo errors fall as the root of the work."""
    if summary.converged:
        return 0.0
    edges = summary.edges
    until_judged = summary.least_updates / max(updates, 1) - 1
    if summary.warming or until_judged > 1:  # The errors so far are mostly those of the start, and say little.
        return max(until_judged, 1.0)
    if edges.spread.max(initial=0) > 2 * FAR_APART:
        return math.nan
    gaps = (edges.spread / AGREEMENT, edges.drift / DRIFT, edges.error / PRECISION)
    return max(max(float(gap.max(initial=0)) for gap in gaps) ** 2 - 1, until_judged, 0.5)


def _verdict(summary: Summary, unsettled: pd.DataFrame) -> str:
    if summary.converged:
        return f"The chains agree to within {AGREEMENT} on every edge."
    if summary.warming:
        return "Warming up: the estimates are provisional."
    if summary.edges.by_chain.shape[1] == 1:
        return "One chain cannot show that it has converged."
    if unsettled.empty:
        return "The chains agree so far, but have not run long enough to be sure."
    worst = unsettled.iloc[0]
    verdict = (
        f"The chains disagree on {counted(len(unsettled), 'edge')}, "
        f"most on {worst.source} – {worst.target} (by {worst.spread:.2f})."
    )
    if split := int(unsettled.split.sum()):
        verdict += f" They are split over {counted(split, 'edge')}, marked so and not counted as found."
    return verdict


def _suggestions(summary: Summary, model: Model, settings: Settings, spent: float, needed: float) -> list[Note]:
    if summary.converged:
        return []
    if summary.edges.by_chain.shape[1] == 1:
        if summary.warming:
            return [Note("run_longer", "Run for longer.")]
        return [Note("one_chain", "Two or more chains can.", purpose="To compare two", options={"chains": 2})]
    if math.isnan(needed):
        least = spent * max(float(summary.edges.error.max() / PRECISION) ** 2 - 1, 1)
        fact = (
            f"The chains have settled on different networks, and need {_duration(least)} more at least. "
            "Fewer variables settle sooner."
        )
        return [Note("stuck", fact, level=Level.FINDING), *model.remedies(settings)]
    longer = [Note("run_longer", f"Run for longer: it needs roughly {_duration(needed)} more.")]
    far_apart = not summary.warming and summary.edges.spread.max(initial=0) >= FAR_APART
    return longer + model.remedies(settings) if far_apart else longer


def _duration(seconds: float) -> str:
    """To one significant figure, as the estimate is no better."""
    unit, length = ("hour", 3600) if seconds > 5400 else ("minute", 60) if seconds > 90 else ("second", 1)
    return counted(max(round(float(f"{seconds / length:.1g}")), 1), unit)


def _cap(option: str, limit: int, largest: int) -> Note:
    fact = f"The limit of {limit} on the size of a clique or a set of parents is holding the network back."
    if limit >= largest:
        return Note("capped", fact, level=Level.FINDING)
    return Note("capped", fact, level=Level.FINDING, purpose="To raise it", options={option: limit + 1})
