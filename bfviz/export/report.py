"""report.html: the whole result in one file that opens offline, and holds nothing about any single sample."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from bokeh.embed import components
from bokeh.models import CustomJS
from bokeh.resources import Resources
from jinja2 import Environment, PackageLoader

from bfviz import __version__
from bfviz.data import shareable
from bfviz.export.methods import methods
from bfviz.export.reproduce import as_command, as_python
from bfviz.export.scene import positions, visible
from bfviz.export.tables import joined
from bfviz.plots import palette
from bfviz.plots.network import LEAST_THRESHOLD, NetworkPlot
from bfviz.runs.snapshot import Snapshot

# A title, plain text, and a Bokeh model or a table to go under them.
Section = tuple[str, str, Any]

MOST_ROWS = 2000
_TITLES = {"z": "Z", "df": "d", "log_bf": "Log BF", "mc_error": "MC error", "rhat": "R-hat", "ess": "ESS"}
_SIGNS = {1: "+", -1: "−", 0: ""}
_TEMPLATES = Environment(loader=PackageLoader("bfviz.export"), autoescape=True, trim_blocks=True, lstrip_blocks=True)


def report_html(result: Snapshot, threshold: float = 0.5, sections: Sequence[Section] = ()) -> str:
    """The page, with any `sections` of the caller's first."""
    threshold, edges, diagnostics = max(threshold, LEAST_THRESHOLD), visible(result), result.diagnostics
    network = NetworkPlot(threshold=threshold, measure=result.measure)
    network.show(edges, positions([result]), result.arcs)
    network.slider.update(sizing_mode="stretch_width", margin=0)
    network.slider.js_on_change("value", CustomJS(code="window.showThreshold(cb_obj.value)"))
    models: dict[str, Any] = {"network": network.figure, "slider": network.slider}
    extras = []
    for i, (title, text, content) in enumerate(sections):
        table = _table(content) if isinstance(content, pd.DataFrame) else None
        if content is not None and not table:
            models[f"section-{i}"] = content
        extras.append({"title": title, "text": text, "table": table, "plot": content is not None and not table})

    def measured(frame: pd.DataFrame, *columns: str) -> dict[str, Any]:
        frame = frame.loc[frame["probability"] >= LEAST_THRESHOLD, list(columns)]
        frame = frame.assign(df=frame["df"].map("{:,.0f}".format)) if "df" in frame else frame
        return _table(frame.rename(columns={"probability": result.measure}))

    embedding, plots = components(models)
    evidence = ("probability", "z", "df", "log_bf")
    return _TEMPLATES.get_template("report.html").render(
        result=result,
        overview=overview(result),
        version=__version__,
        colours=palette.LIGHT,
        signs={name: palette.LIGHT.signs[s] for s, name in palette.SIGN_NAMES.items() if (edges["sign"] == s).any()},
        threshold=threshold,
        values=edges["probability"].tolist(),
        sections=extras,
        edges=measured(
            edges.assign(sign=edges["sign"].map(_SIGNS)), "source", "target", *evidence, "sign", "given", "mc_error"
        ),
        cliques=measured(result.cliques, "members", "size", *evidence, "thin"),
        arcs=measured(result.arcs, "source", "target", "probability"),
        unsettled=_table(diagnostics.unsettled.filter(["source", "target", "probability", "spread", "rhat"])),
        figures=_figures(result),
        notes=[shareable(note) for note in result.notes],
        options=_options(result),
        methods=methods(result, threshold),
        recipe=(as_python(result), as_command(result)),
        scripts=Resources("inline", components=["bokeh", "bokeh-widgets"]).js_raw,
        embedding=embedding,
        plots=plots,
    )


def overview(result: Snapshot) -> str:
    """The data, model and prior, in a line."""
    data, kind = result.data, "Gaussian" if result.data.gaussian else "categorical"
    return f"{data.n:,} samples · {data.p:,} {kind} variables · {result.model} model · {prior_in_words(result)}"


def prior_in_words(result: Snapshot) -> str:
    return result.model_spec.prior_in_words(result)


def notebook_html(result: Snapshot) -> str:
    """A still picture and the top edges, which need no script and so survive in a shared notebook."""
    from bfviz.export.figures import image, network_figure

    return _TEMPLATES.get_template("notebook.html").render(
        result=result,
        overview=overview(result),
        picture=base64.b64encode(image(network_figure(result), "svg")).decode(),
        edges=_table(
            result.edges[["source", "target", "probability", "log_bf"]]
            .head(10)
            .rename(columns={"probability": result.measure})
        ),
    )


def _options(result: Snapshot) -> dict[str, Any]:
    """The options that shape this model, and any other that was set."""
    settings = result.settings
    options = {"model": result.model} | result.model_spec.settings_in_force(settings)
    options = settings.changed() | options | {"missing": settings.missing, "seed": settings.seed}
    if result.model_spec.takes_prior:
        options["scale"] = f"{result.scale:g}{' (auto)' if settings.automatic_scale else ''}"
    return options | result.data.load_options


def _figures(result: Snapshot) -> dict[str, str]:
    diagnostics = result.diagnostics
    figures = {"Updates": f"{result.updates:,}", "Seconds": f"{result.seconds:.1f}"}
    figures["Best log posterior"] = f"{result.log_posterior:,.2f}"
    if result.measure == "probability":
        figures |= {
            "Chains": str(result.settings.chains),
            "Largest gap between chains": _cell(diagnostics.disagreement),
            "Largest split R-hat": _cell(diagnostics.max_rhat),
            "Least effective sample size": _cell(diagnostics.min_ess),
            "Largest Monte Carlo error": _cell(diagnostics.max_mc_error),
            "Round trips of the ladder": f"{sum(diagnostics.round_trips):,}",
        }
        figures |= {f"Accepted: {move}": f"{rate:.2%}" for move, rate in diagnostics.acceptance.items()}
    return figures


def _table(frame: pd.DataFrame) -> dict[str, Any]:
    titles = [_TITLES.get(name, name[:1].upper() + name[1:].replace("_", " ")) for name in map(str, frame.columns)]
    numeric = [kind.kind in "iuf" or name == "df" for name, kind in frame.dtypes.items()]
    frame = frame.assign(p=frame["p"].map("{:.2g}".format)) if "p" in frame and frame["p"].dtype.kind == "f" else frame
    return {
        "titles": titles,
        "numeric": numeric,
        "rows": [[_cell(value) for value in row] for row in frame.head(MOST_ROWS).itertuples(index=False)],
        "total": len(frame),
    }


def _cell(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else ""
    if not isinstance(value, float):
        return str(joined(value))
    if np.isnan(value):
        return "–"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3f}" if abs(value) <= 1 else f"{value:.2f}"
