"""What a network shows and how to read it, for someone who has never seen bfviz. All of it is plain text."""

import pandas as pd

from bfviz.analysis.analysed import Analysed
from bfviz.analysis.evidence import places_named
from bfviz.analysis.moderators import name_of, third_of
from bfviz.io.dataset import counted, listed
from bfviz.plots import captions
from bfviz.plots.picture import communities_of, drawable_edges, higher_levels
from bfviz.plots.scene import Look, Scene

_STRONGEST = 5  # links that are named
_GROUPS_NAMED, _MEMBERS_NAMED = 6, 8
_MEASURES = {
    "probability": "Its probability, from 0 to 1, is how sure the analysis is that the link exists.",
    "weight": "Its weight, from 0 to 1, is its share among the best networks of a search. It is no probability.",
    "frequency": "Its frequency, from 0 to 1, is the share of repeated searches that found it. It is no probability.",
}


def standing(result: Analysed) -> str:
    """Whether the results are final."""
    if result.measure != "probability":
        return result.diagnostics.verdict
    if result.converged:
        return "The calculation has settled: independent repeats of it agree on every link."
    provisional = (
        "These results are provisional. The calculation was stopped before independent repeats of it (chains) were "
        "shown to agree, so links may come or go with a longer run."
    )
    return " ".join([provisional, result.diagnostics.verdict, *(note.fact for note in result.diagnostics.suggestions)])


def main_findings(result: Analysed, look: Look) -> list[str]:
    """How many links there are, how they group the variables, and which variables stand out."""
    edges, data = drawable_edges(result, look.threshold), result.data
    studied = f"{counted(data.p, 'variable')} in {counted(data.n, 'sample')}"
    level = f"a {result.measure} of {look.threshold:.2g} or more"
    if edges.empty:
        said = [f"Among {studied}, no link has {level}. Links too weak for these data to show may still exist."]
    else:
        found = f"Among {studied}, {counted(len(edges), 'link')} {'has' if len(edges) == 1 else 'have'} {level}."
        said = [f"{found} {_false_links(result, len(edges), look.threshold)}".strip()]
        said += [_groups(result, look), _best_connected(edges, look), _unlinked(result, edges, look)]
    if held := data.adjusted_for:
        said.append(f"Every link allows for {listed(held, _MEMBERS_NAMED)}, which the picture leaves out.")
    return list(filter(None, said))


def strongest_links(result: Analysed, look: Look) -> list[str]:
    """A sentence for each of the links with the largest effects."""
    edges, higher = drawable_edges(result, look.threshold), higher_levels(result)

    def named(name: str) -> str:
        return look.label(name) + (f" (towards {higher[name]})" if name in higher else "")

    said = []
    for edge in edges.loc[edges["effect"].abs().nlargest(_STRONGEST).index].itertuples():
        a, b = (named(end) if edge.sign else look.label(end) for end in (edge.source, edge.target))
        how = {1: f"{a} and {b} rise together", -1: f"As {a} rises, {b} falls", 0: f"{a} and {b} are related"}
        interval = f"95% interval {edge.effect_low:.2f} to {edge.effect_high:.2f}"
        third = third_of(result, places_named(result.data, (edge.source, edge.target)))
        depends = "" if third is None else f", depending on {look.label(name_of(result.data, third))}"
        said.append(f"{how[edge.sign]}{depends}: effect {edge.effect:.2f} ({interval}).")
    return said


def how_to_read(result: Analysed, scene: Scene) -> dict[str, str]:
    """What each part of the picture means, by a short heading."""
    key = {
        "A dot": "is a variable, which is a column of the data."
        + " Its colour shows its group, as in the key." * bool(scene.look.colouring.key),
        "A line": "or edge, is a link between two variables that the other variables do not account for. "
        + _MEASURES[result.measure],
        "Its colour": "is blue if the two rise together, orange if one falls as the other rises, and grey if the link "
        "has no one direction, as with a U shape, categories with no order, or a link that a third variable changes.",
        "Its width": "shows the effect, which is the strength of the link on the scale of a correlation: 0.1 is weak "
        "and 0.5 is strong. Faint lines are weak or less sure.",
        "A line is not a cause.": "Either variable may affect the other, or something unmeasured may affect both."
        + " An arrow is only the direction that fits these data best." * captions.has_arrows(scene),
        "No line": "means that no direct link was found. The two may still be related through others, or weakly.",
    }
    if scene.folded:
        key["A dot"] = (
            "is at first a community: a group of closely linked variables. Click it to see a dot for each variable, "
            "and click the background to go back."
        )
    return key


def _false_links(result: Analysed, count: int, threshold: float) -> str:
    if result.measure != "probability":
        return ""
    expected = count * result.fdr(threshold)
    how_many = "fewer than one is" if expected < 1 else f"about {expected:,.0f} {'is' if expected < 1.5 else 'are'}"
    return f"If the model suits the data, {how_many} expected to be false."


def _groups(result: Analysed, look: Look) -> str:
    communities = communities_of(result)
    groups = sorted(communities.index.groupby(communities.to_numpy()).values(), key=len, reverse=True)
    if len(groups) < 2:
        return ""
    opening = f"The linked variables fall into {len(groups):,} closely linked groups (communities)"
    if len(groups) > _GROUPS_NAMED:
        return f"{opening}, of {len(groups[-1]):,} to {len(groups[0]):,} variables."
    return f"{opening}: {'; '.join(listed(map(look.label, group), _MEMBERS_NAMED) for group in groups)}."


def _best_connected(edges: pd.DataFrame, look: Look) -> str:
    degree = pd.concat([edges["source"], edges["target"]]).value_counts()
    most = degree.index[degree == degree.max()]
    if degree.max() < 3 or len(most) > 3:
        return ""
    return f"{listed(map(look.label, most))} {'has' if len(most) == 1 else 'have'} the most links ({degree.max()})."


def _unlinked(result: Analysed, edges: pd.DataFrame, look: Look) -> str:
    linked = {*edges["source"], *edges["target"]}
    alone = [look.label(name) for name in result.data.names if name not in linked]
    return f"No link was found for {listed(alone)}." if alone else ""
