"""Sentences that several models' methods paragraphs share."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bfviz.runs.snapshot import Snapshot

JOSHI = "Joshi 2010"
SHARE_OF_GRAPHS = "An edge's posterior probability is the share of sampled graphs that hold it."
PRIOR_NAMES = {"local": "Local", "mom": "MoM", "imom": "iMoM"}
_PRIORS = {
    "local": "a local (normal) alternative prior (Johnson 2005) with c = {:.3g}",
    "mom": "a moment (MoM) non-local prior (Johnson and Rossell 2010) with τ = {:.3g}",
    "imom": "an inverse-moment (iMoM) non-local prior (Johnson and Rossell 2010) with τ = {:.3g}",
}


def prior_in_short(result: Snapshot) -> str:
    """The prior and its scale, in a few words."""
    chosen = " (automatic)" if result.settings.automatic_scale else ""
    return f"{PRIOR_NAMES[result.settings.prior]} prior, scale {result.scale:.3g}{chosen}"


def prior(result: Snapshot) -> str:
    """The prior on effects and its scale, with sources, to follow the word "under"."""
    chosen = ", chosen by empirical Bayes" if result.settings.automatic_scale else ""
    return _PRIORS[result.settings.prior].format(result.scale) + chosen


def score(result: Snapshot) -> str:
    """How graphs were scored."""
    statistic = "partial correlations" if result.data.gaussian else "contingency tables"
    return (
        f"Graphs were scored by Bayes factors based on the likelihood-ratio statistics of {statistic} ({JOSHI}), "
        f"under {prior(result)}."
    )


def effort(result: Snapshot) -> str:
    """The proposals made under the last prior, and the seed."""
    if not result.earlier:
        return f"{result.updates:,} proposals in all, seed {result.settings.seed}"
    return f"{result.updates - result.earlier[-1].updates:,} proposals under this prior, seed {result.settings.seed}"


def sampling(result: Snapshot, method: str = "Markov chain Monte Carlo", kind: str = "independent") -> str:
    """How graphs were sampled, and whether the chains converged."""
    settings, diagnostics = result.settings, result.diagnostics
    tempered = " with parallel tempering" if max(diagnostics.rungs, default=1) > 1 else ""
    chains = "one chain" if settings.chains == 1 else f"{settings.chains} {kind} chains"
    text = f"Graphs were sampled by {method}{tempered}, in {chains} ({effort(result)})"
    if diagnostics.warming:
        return f"{text}.{_retuning(result)} The run ended in warm-up, so the estimates are provisional."
    text = f"{text}, discarding warm-up.{_retuning(result)}"
    if settings.chains == 1:
        return f"{text} Convergence cannot be judged from one chain."
    gap = f"on any edge by at most {diagnostics.disagreement:.2g}"
    if result.converged:
        return f"{text} The chains converged, differing {gap}."
    return f"{text} The chains differed {gap} and had not converged, so the estimates are provisional."


def _retuning(result: Snapshot) -> str:
    if not result.retuned:
        return ""
    if not result.earlier:  # Saved runs of formats 1 and 2 do not say what came before.
        return " Some of these proposals were made under another prior, and are not in the estimates."
    tried = list(dict.fromkeys(f"{PRIOR_NAMES[each.prior]} at {each.scale:.3g}" for each in result.earlier))
    which = "; ".join(tried) if len(tried) <= 3 else f"{len(tried)} in all"
    return (
        f" The chains started from where {result.earlier[-1].updates:,} proposals under other priors or scales "
        f"({which}) had left them; those are not in the estimates."
    )
