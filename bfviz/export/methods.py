"""A methods paragraph that is true to the run."""

from bfviz import __version__
from bfviz.models.wording import JOSHI
from bfviz.runs.snapshot import Snapshot


def methods(result: Snapshot, threshold: float = 0.5) -> str:
    """The data, the choice of model, the model's own account, and what was found at `threshold`."""
    sentences = [*_data(result), result.choice, *result.model_spec.methods(result), *_constraints(result)]
    return " ".join(filter(None, [*sentences, _finding(result, threshold)]))


def _data(result: Snapshot) -> list[str]:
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
            f"those that a stronger SNP on their chromosome explained away were dropped ({JOSHI})."
            + " Only those significant across the study could link to it."
            * (not settings.published)
        )
        text.append(data.study.get("methods", ""))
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
        text.append(f"Missing cells ({100 * share:.2g}%) were {result.model_spec.missing_cells(result)}.")
    elif settings.missing != "impute":
        fates = {"level": "Any missing cells formed a level of their own.", "drop": "Any incomplete rows were dropped."}
        text.append(fates[settings.missing])
    return text


def _constraints(result: Snapshot) -> list[str]:
    settings = result.settings
    if result.data.study or not settings.required and not settings.forbidden:
        return []
    return [f"Edges fixed beforehand: {len(settings.required)} required and {len(settings.forbidden)} forbidden."]


def _finding(result: Snapshot, threshold: float) -> str:
    count = len(result.found(threshold))
    text = f"{count:,} {'edge has' if count == 1 else 'edges have'} a {result.measure} of {threshold:g} or more"
    if count and result.measure == "probability":
        rate = f"of {fdr:.1%}" if (fdr := result.fdr(threshold)) >= 0.001 else "under 0.1%"
        text += f", with an expected false discovery rate {rate} if the model holds"
    return f"In all, {text}."
