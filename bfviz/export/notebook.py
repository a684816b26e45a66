"""A result in a notebook."""

from bfviz.analysis.analysed import Analysed
from bfviz.display import Markup, card
from bfviz.export.images import image_tag
from bfviz.export.network_figure import network_figure
from bfviz.export.report import overview

_COLUMNS = ["source", "target", "probability", "effect", "effect_low", "effect_high", "verdict"]
_MOST_EDGES = 10


def notebook_html(result: Analysed) -> str:
    """The verdict, the findings, a still picture and the strongest edges."""
    edges = result.found()
    strongest = edges.loc[edges["effect"].abs().nlargest(_MOST_EDGES).index, _COLUMNS]
    return card(
        overview(result),
        " ".join(filter(None, [result.choice, result.diagnostics.verdict, result.diagnostics.advice])),
        result.findings,
        Markup(image_tag(network_figure(result), "The network", "max-width: 100%; max-height: 640px")),
        f"The {_MOST_EDGES} strongest of {len(edges):,} edges:" if len(edges) > _MOST_EDGES else "",
        strongest.rename(columns={"probability": result.measure}),
    )
