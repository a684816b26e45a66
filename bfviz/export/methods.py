"""A methods paragraph that is true to the run."""

from bfviz import __version__
from bfviz.analysis.analysed import Analysed
from bfviz.data import Prepared
from bfviz.io.dataset import counted
from bfviz.models.wording import JOSHI

_TRANSFORMED = {
    "series": "The rows were a series in time, and each variable's regression on its previous value was removed.",
    "within": "Only the changes within each subject were used, as orthogonal contrasts of the subject's rows.",
    "both": "Subjects' means were stacked with orthogonal contrasts within subjects, each standardised on its own.",
}


def methods(result: Analysed, threshold: float = 0.5) -> str:
    """The data, the choice of model, the model's own account, and what was found at `threshold`."""
    sentences = [*_data(result), result.choice, *result.model_spec.methods(result), *_constraints(result)]
    return " ".join(filter(None, [*sentences, _effects(result), _finding(result, threshold)]))


def _data(result: Analysed) -> list[str]:
    data, settings = result.data, result.settings
    text = [f"Dependencies among {data.p:,} variables were estimated from {data.n:,} samples with bfviz {__version__}."]
    text += _rows(result)
    if data.ranking and data.ranking.depth:
        text.append("Counts were thinned at random to a common depth in every sample.")
    elif data.ranking:
        text.append(f"Values were ranked within each sample over {len(data.ranking.genes):,} variables.")
    if data.shares:
        text.append(
            f"{len(data.shares.columns):,} variables were shares of one whole, and were multiplied by a random draw of "
            "each sample's total from a sparse log-normal model of the amounts."
        )
    if any(note.kind == "preferences" for note in data.notes):
        text.append("Rankings of options were replaced by random draws of the preferences of a Plackett-Luce model.")
    if data.study:
        text.append(
            f"SNPs were filtered by call rate and allele frequency and tested against {settings.associated_with}, and "
            f"those that a stronger SNP on their chromosome explained away were dropped ({JOSHI})."
            + " Only those significant across the study could link to it."
            * (not settings.published)
        )
        text.append(data.study.get("methods", ""))
    elif settings.associated_with:
        text.append(f"The variables were those most associated with {settings.associated_with} in the same data.")
        if data.barred:
            text.append("Only those within a false discovery rate of 5% among all the candidates could link to it.")
    elif isinstance(settings.variables, int):
        text.append(f"At most {settings.variables:,} variables were kept, the most variable.")
    if data.gaussian:
        text.append(_columns(data))
    elif cuts := [len(coding.labels) for coding in data.codings if coding.kind == "cut"]:
        levels = f"{'up to ' * (min(cuts) < max(cuts))}{max(cuts)} levels"
        text.append(f"Numeric variables ({len(cuts):,}) were cut into {levels} of about equal size.")
    if data.adjusted_for:
        text.append(f"Every test was adjusted for {', '.join(data.adjusted_for)}.")
    if share := float(((data.values != data.values) if data.gaussian else data.values < 0).mean()):
        text.append(f"Missing cells ({100 * share:.2g}%) were {result.model_spec.missing_cells(result)}.")
    elif settings.missing != "impute":
        fates = {"level": "Any missing cells formed a level of their own.", "drop": "Any incomplete rows were dropped."}
        text.append(fates[settings.missing])
    return text


def _rows(result: Analysed) -> list[str]:
    data, settings = result.data, result.settings
    text = [
        f"Only rows with {name} = {' or '.join(map(str, kept))} were used."
        for name, kept in (settings.where or {}).items()
    ]
    if data.transformed:
        text.append(_TRANSFORMED[data.transformed])
    elif data.merged:
        text.append(f"Replicates with the same {settings.group or 'subject'} were merged.")
    if (weights := settings.sample_weights or data.weighted_by) and data.weights is not None:
        text.append(f"Rows were weighted by {weights}, and tests used Kish's effective sample size.")
    return text


def _columns(data: Prepared) -> str:
    """How the variables entered the regression score."""
    continuous = data.levels == 0
    if continuous.all():
        return "Each variable was transformed to normal scores."
    kinds = {
        "continuous variables ({:,}) as normal scores": continuous,
        "ordered or binary variables ({:,}) by their values": ~continuous & (data.design.widths == 1),
        "unordered variables ({:,}) as indicators of their levels": data.design.widths > 1,
    }
    return f"Tests took {', and '.join(kind.format(which.sum()) for kind, which in kinds.items() if which.any())}."


def _effects(result: Analysed) -> str:
    if result.data.gaussian:
        text = "Effects are partial correlations given both variables' neighbours, with 95% intervals by Fisher's z."
        if count := len(result.interactions.triples):
            text += (
                f" A pilot run found {counted(count, 'interaction')}, by robust tests of the product of two variables "
                "that allowed for the number of triples. Their evidence counted toward the edges among the three, and "
                "a link that is mostly such a product has an effect with no sign."
            )
        return text
    return (
        "Effects are the correlations that carry as much information as each pair's table given its shared neighbours."
    )


def _constraints(result: Analysed) -> list[str]:
    settings = result.settings
    if result.data.study or not settings.required and not settings.forbidden:
        return []
    return [f"Edges fixed beforehand: {len(settings.required)} required and {len(settings.forbidden)} forbidden."]


def _finding(result: Analysed, threshold: float) -> str:
    count = len(result.found(threshold))
    text = f"{count:,} {'edge has' if count == 1 else 'edges have'} a {result.measure} of {threshold:g} or more"
    if count and result.measure == "probability":
        rate = f"of {fdr:.1%}" if (fdr := result.fdr(threshold)) >= 0.001 else "under 0.1%"
        text += f", with an expected false discovery rate {rate} if the model holds"
    split = int((result.sampled_edges.split & (result.sampled_edges.probability >= threshold)).sum())
    return f"In all, {text}." + f" That leaves out {split:,} on which the chains were split." * bool(split)
