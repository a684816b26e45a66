"""A methods paragraph that is true to the run."""

from bfviz import __version__
from bfviz.result import Result
from bfviz.settings import Settings

_JOSHI = "Joshi 2010"
_PRIORS = {
    "local": "a local (normal) alternative prior (Johnson 2005) with c = {}",
    "mom": "a moment (MoM) non-local prior (Johnson and Rossell 2010) with τ = {}",
    "imom": "an inverse-moment (iMoM) non-local prior (Johnson and Rossell 2010) with τ = {}",
}
_MEASURES = {
    "probability": "An edge's posterior probability is the share of sampled graphs that hold it.",
    "frequency": "The values reported are frequencies over runs, not posterior probabilities.",
    "weight": "The values reported are weights over the models that the search found, not posterior probabilities.",
}


def methods(result: Result, threshold: float = 0.5) -> str:
    settings = result.settings
    body = (
        [_hdbcs(settings)]
        if settings.model == "hdbcs"
        else [_model(settings, result.data.edge_weight), _score(result), _sampler(result)]
    )
    return " ".join(
        [*_data(result), *body, *_constraints(result), _MEASURES[result.measure], _finding(result, threshold)]
    )


def _data(result: Result) -> list[str]:
    data, settings = result.data, result.settings
    text = [f"Dependencies among {data.p:,} variables were estimated from {data.n:,} samples with bfviz {__version__}."]
    if data.merged or settings.group not in (None, "none"):
        text.append(f"Replicates with the same {settings.group or 'subject'} were merged.")
    if data.ranking and data.ranking.depth:
        text.append("Counts were thinned at random to a common depth in every sample.")
    elif data.ranking:
        text.append(f"Values were ranked within each sample over {len(data.ranking.genes):,} variables.")
    if data.study:
        text.append(
            f"SNPs were filtered by call rate and allele frequency and tested against {settings.associated_with}, and "
            f"those that a stronger SNP on their chromosome explained away were dropped ({_JOSHI})."
            + " Only those significant across the study could link to it."
            * (not settings.published)
        )
    elif settings.associated_with:
        text.append(f"The variables were those most associated with {settings.associated_with} in the same data.")
    elif isinstance(settings.variables, int):
        text.append(f"At most {settings.variables:,} variables were kept, the most variable.")
    if data.gaussian:
        text.append("Each variable was transformed to normal scores.")
    elif cuts := [len(coding.labels) for coding in data.codings if coding.kind == "cut"]:
        levels = f"{'up to ' * (min(cuts) < max(cuts))}{max(cuts)} levels"
        text.append(f"Numeric variables ({len(cuts):,}) were cut into {levels} of about equal size.")
    if share := float(((data.values != data.values) if data.gaussian else data.values < 0).mean()):
        how = "filled in once" if settings.model == "hdbcs" else "imputed by data augmentation"
        text.append(f"Missing cells ({100 * share:.2g}%) were {how}.")
    elif settings.missing != "impute":
        fates = {"level": "Any missing cells formed a level of their own.", "drop": "Any incomplete rows were dropped."}
        text.append(fates[settings.missing])
    return text


def _model(settings: Settings, edge_weight: float) -> str:
    if settings.model == "cluster":
        theta = f"θ = {settings.theta:g}" if settings.theta else f"θ set for {settings.singletons:.0%} singletons"
        return f"Variables formed clusters of at most {settings.max_clique}, with an Ewens prior ({theta})."
    uniform = settings.graph_prior == "uniform" or settings.published
    prior = "a uniform prior on graphs" if uniform else "a sparse prior on graphs that corrects for the number of pairs"
    prior += f" (with a further factor of {edge_weight:g} for each edge)" * (edge_weight < 1 and not uniform)
    if settings.model == "dag":
        return (
            f"The model was a directed acyclic graph with at most {settings.max_parents} parents a variable and "
            f"{prior}; edges are those of its moral graph, and directions are not read as causal."
        )
    restricted = settings.space == "restricted" or settings.published
    largest = min(settings.max_clique, 4) if restricted else settings.max_clique
    space = f" in the restricted space of {_JOSHI}" * restricted
    return f"The model was a decomposable graph{space} with cliques of at most {largest} variables and {prior}."


def _score(result: Result) -> str:
    statistic = "partial correlations" if result.data.gaussian else "contingency tables"
    prior = _PRIORS[result.settings.prior].format(f"{result.scale:.3g}")
    chosen = ", chosen by empirical Bayes" * (result.settings.scale == "auto")
    return (
        f"Graphs were scored by Bayes factors based on the likelihood-ratio statistics of {statistic} ({_JOSHI}), "
        f"under {prior}{chosen}."
    )


def _sampler(result: Result) -> str:
    settings, diagnostics = result.settings, result.diagnostics
    effort = f"{result.updates:,} proposals in all, seed {settings.seed}"
    if settings.runs:
        return f"The main and auxiliary chains of {_JOSHI} were run {settings.runs} times ({effort})."
    method = f"the Metropolis-Hastings sampler of {_JOSHI}" if settings.published else "Markov chain Monte Carlo"
    tempered = " with parallel tempering" * (max(diagnostics.rungs, default=1) > 1)
    chains = "one chain" if settings.chains == 1 else f"{settings.chains} independent chains"
    text = f"Graphs were sampled by {method}{tempered}, in {chains} ({effort})"
    if diagnostics.warming:
        return f"{text}. The run ended in warm-up, so the estimates are provisional."
    text += ", discarding warm-up"
    if settings.chains == 1:
        return f"{text}. Convergence cannot be judged from one chain."
    gap = f"on any edge by at most {diagnostics.disagreement:.2g}"
    if result.converged:
        return f"{text}. The chains converged, differing {gap}."
    return f"{text}. The chains differed {gap} and had not converged, so the estimates are provisional."


def _hdbcs(settings: Settings) -> str:
    odds = f", each with prior odds {settings.odds:g}" if settings.odds else ""
    return (
        "Gaussian directed acyclic graphs were searched by HdBCS (Dobra et al. 2004), under an inverse-Wishart prior "
        f"with δ = {settings.delta:g} and τ = {settings.tau:g} and at most {settings.max_parents} parents a variable"
        f"{odds} (seed {settings.seed}). Models at least {settings.epsilon:g} times as probable as the best were "
        "averaged, and edges are those of their moral graphs."
    )


def _constraints(result: Result) -> list[str]:
    settings = result.settings
    if result.data.study or not settings.required and not settings.forbidden:
        return []
    return [f"Edges fixed beforehand: {len(settings.required)} required and {len(settings.forbidden)} forbidden."]


def _finding(result: Result, threshold: float) -> str:
    count = int((result.edges["probability"] >= threshold).sum())
    text = f"{count:,} {'edge has' if count == 1 else 'edges have'} a {result.measure} of {threshold:g} or more"
    if count and result.measure == "probability":
        rate = f"of {fdr:.1%}" if (fdr := result.fdr(threshold)) >= 0.001 else "under 0.1%"
        text += f", with an expected false discovery rate {rate} if the model holds"
    return f"In all, {text}."
