"""The words that go with a picture of a network, as plain text. Every door shows the same ones."""

from collections import defaultdict

from bfviz.analysis.analysed import Analysed
from bfviz.io.dataset import listed
from bfviz.plots import palette
from bfviz.plots.picture import higher_levels
from bfviz.plots.scene import Scene

_MOST_NAMED = 6  # variables that share a higher level, past which the commonest level is given for "the others"
_MOST_LEVELS = 12


def warning(result: Analysed) -> str:
    """Why the picture cannot be taken at face value, or nothing if it can."""
    if result.measure != "probability":
        return result.diagnostics.verdict
    if result.converged:
        return ""
    verdict = result.diagnostics.verdict
    return verdict if result.diagnostics.warming else f"Provisional. {verdict}"


def brief_warning(result: Analysed) -> str:
    """The same in a few words and without any variable's name, for the title of a plot."""
    if result.measure != "probability":
        return f"By {result.measure}, not probability"
    return "" if result.converged else "Provisional: not yet converged"


def sign_key(scene: Scene) -> dict[str, str]:
    """The colour of each kind of edge that is shown."""
    signs, colours = set(scene.shown_edges["sign"]), palette.theme(scene.look.dark).signs
    return {name: colours[sign] for sign, name in palette.SIGN_NAMES.items() if sign in signs and not scene.folded}


def reading(scene: Scene, measure: str) -> str:
    """What is drawn, and what width, opacity and arrows mean."""
    edges = f"{measure} {scene.look.threshold:.2g} or more"
    if scene.folded:
        return (
            "Each node is a community, named after its best-connected variable. "
            + f"Width shows how many edges of {edges} join two of them." * (not scene.edges.empty)
        ).strip()
    strong = f" and effect {scene.look.min_effect:.2g} or more" if scene.look.min_effect else ""
    arrows = " Arrows are directions that the data favour, not proof of cause." if has_arrows(scene) else ""
    return f"Edges of {edges}{strong}. Width shows the effect; faint edges are weak or less sure.{arrows}"


def brief_reading(scene: Scene) -> str:
    """The same in a few words, for the dashboard."""
    if scene.folded:
        return "Each node is a community. Click one to open it."
    return "Width: effect. Faint: weak or less sure." + " Arrow: likely direction, not cause." * has_arrows(scene)


def has_arrows(scene: Scene) -> bool:
    return bool(scene.shown_edges["arrow"].any())


def levels(result: Analysed, scene: Scene) -> str:
    """Which level counts as the higher, for each variable of words that has a signed edge in the scene."""
    edges = scene.shown_edges[scene.shown_edges["sign"] != 0]
    signed, by_level = {*edges["source"], *edges["target"]}, defaultdict(list)
    for name, level in higher_levels(result).items():
        if name in signed:
            by_level[level].append(scene.look.label(name))
    if not by_level:
        return ""
    commonest = max(by_level, key=lambda level: len(by_level[level]))
    last = []
    if len(by_level[commonest]) > _MOST_NAMED and len(by_level) <= _MOST_LEVELS:
        del by_level[commonest]
        last = [f"{commonest} for the {'other ' if by_level else ''}variables with named levels"]
    said = [f"{level} for {listed(names, 3 * _MOST_NAMED)}" for level, names in by_level.items()]
    if len(said) > _MOST_LEVELS:
        said[_MOST_LEVELS:] = ["the report lists the rest"]
    return f"Higher means {'; '.join(said + last)}."
