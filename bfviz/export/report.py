"""report.html: the whole result in one file that opens offline, and holds nothing about any single sample."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
from bokeh.embed import components
from bokeh.models import CustomJS
from bokeh.resources import Resources

from bfviz import __version__
from bfviz.analysis.analysed import Analysed
from bfviz.analysis.sentences import of_absence
from bfviz.export import plain_words
from bfviz.export.markup import cell, render, table
from bfviz.export.methods import methods
from bfviz.export.reproduce import as_command, as_python
from bfviz.notes import Level
from bfviz.plots import captions, palette
from bfviz.plots.network import NetworkPlot
from bfviz.plots.picture import borrowed_layout, drawable_edges, folding_of, higher_levels, look_of, scene_of
from bfviz.plots.scene import LEAST_THRESHOLD, SLACK, Look, Scene

# A title, plain text, and a Bokeh model or a table to go under them.
Section = tuple[str, str, Any]

_EDGE_COLUMNS = (
    *("source", "target", "probability", "effect", "effect_low", "effect_high"),
    *("odds_ratio", "odds_ratio_low", "odds_ratio_high", "log_inclusion_bf", "verdict", "mc_error"),
)


def report_html(
    result: Analysed,
    threshold: float = 0.5,
    sections: Sequence[Section] = (),
    layout: Any = None,
    fold: bool = True,
    **options: Any,
) -> str:
    """The page, with any `sections` of the caller's first. `Result.figure` describes the other options."""
    look = look_of(result, threshold, **options)
    look = replace(look, threshold=max(look.threshold, LEAST_THRESHOLD))
    scene, network = _network(result, look, layout, fold)
    models: dict[str, Any] = {"network": network.figure, "slider": network.slider, "effect": network.effect_slider}
    extras = []
    for i, (title, text, content) in enumerate(sections):
        listing = table(content) if isinstance(content, pd.DataFrame) else None
        if content is not None and not listing:
            models[f"section-{i}"] = content
        extras.append({"title": title, "text": text, "table": listing, "plot": content is not None and not listing})
    embedding, plots = components(models)
    edges = drawable_edges(result)
    return render(
        "report.html",
        result=result,
        overview=overview(result),
        standing=plain_words.standing(result),
        warning=captions.warning(result),
        cautions=[(note.fact, note.level == Level.SERIOUS) for note in result.findings],
        main_findings=plain_words.main_findings(result, look),
        strongest=plain_words.strongest_links(result, look),
        how_to_read=plain_words.how_to_read(result, scene),
        sections=extras,
        look=look,
        signs={name: palette.LIGHT.signs[s] for s, name in palette.SIGN_NAMES.items() if (edges["sign"] == s).any()},
        absence=of_absence(result.absence) if result.model_spec.takes_prior else "",
        higher=higher_levels(result),
        sizes=edges[["probability"]].assign(effect=edges["effect"].abs().fillna(1)).to_numpy().tolist(),
        rates=_false_discovery_rates(result, look),
        tables=_tables(result),
        figures=_figures(result),
        notes=[note.fact for note in result.notes if note.level == Level.ROUTINE and note.kind != "choice"],
        options=_options(result),
        methods=methods(result, look.threshold),
        recipe=(as_python(result), as_command(result)),
        version=__version__,
        colours=palette.LIGHT,
        scripts=Resources("inline", components=["bokeh", "bokeh-widgets"]).js_raw,
        embedding=embedding,
        plots=plots,
    )


def overview(result: Analysed) -> str:
    """The data, model and prior, in a line."""
    data, prior = result.data, result.model_spec.prior_in_words(result)
    return f"{data.n:,} samples · {data.p:,} variables · {result.model} model · {prior}"


def _network(result: Analysed, look: Look, layout: Any, fold: bool) -> tuple[Scene, NetworkPlot]:
    """The scene that the reader sees first, and the plot that holds it."""
    plot, opened = NetworkPlot(threshold=look.threshold), {}
    if fold and layout is None and (folding := folding_of(result, look.threshold)):
        scene = folding.overview(drawable_edges(result), look)
        opened = {name: scene_of(result, look, variables=members) for name, members in folding.members.items()}
    else:
        positions = None if layout is None else borrowed_layout(result, layout, look.threshold)
        scene = scene_of(result, look, positions, spare=True)
    plot.show(scene, result.measure, opened)
    plot.effect_slider.update(value=look.min_effect, end=max(plot.effect_slider.end, look.min_effect))
    if scene.folded:  # Its communities come with no spare edges.
        plot.slider.start = min(look.threshold, 1 - plot.slider.step)
    sliders = {"threshold": plot.slider, "effect": plot.effect_slider}
    for slider in sliders.values():
        slider.update(sizing_mode="stretch_width", margin=0)
        slider.js_on_change("value", CustomJS(args=sliders, code="window.showCount(threshold.value, effect.value)"))
    return scene, plot


def _false_discovery_rates(result: Analysed, look: Look) -> dict[str, float]:
    """At each place of the slider, by its value to six decimals. A measure other than probability has none."""
    places = [look.threshold, *(step / 100 for step in range(101))] if result.measure == "probability" else []
    return {f"{place:.6f}": result.fdr(place - SLACK) for place in places}


def _tables(result: Analysed) -> dict[str, dict[str, Any]]:
    def likely(frame: pd.DataFrame, *columns: str) -> pd.DataFrame:
        rows = frame[frame["probability"] >= LEAST_THRESHOLD]
        return rows.filter(columns).rename(columns={"probability": result.measure})

    edges = result.edges.assign(verdict=result.edges["verdict"].mask(result.edges["split"], "chains split"))
    frames = {
        "edges": likely(edges, *_EDGE_COLUMNS),
        "nodes": result.nodes.sort_values("strength", ascending=False, kind="stable"),
        "cliques": likely(result.cliques, "members", "size", "probability", "z", "df", "log_bf", "thin"),
        "arcs": likely(result.arcs, "source", "target", "probability"),
        "unsettled": result.diagnostics.unsettled.filter(["source", "target", "probability", "spread", "rhat"]),
    }
    return {name: table(frame) for name, frame in frames.items()}


def _options(result: Analysed) -> dict[str, Any]:
    """The options that shape this model, and any other that was set."""
    settings = result.settings
    options = {"model": result.model} | result.model_spec.settings_in_force(settings)
    options = settings.changed() | options | {"missing": settings.missing, "seed": settings.seed}
    if result.model_spec.takes_prior:
        options["scale"] = f"{result.scale:g}{' (auto)' if settings.automatic_scale else ''}"
    return options | result.data.load_options


def _figures(result: Analysed) -> dict[str, str]:
    diagnostics = result.diagnostics
    figures = {"Updates": f"{result.updates:,}", "Seconds": f"{result.seconds:.1f}"}
    figures["Best log posterior"] = f"{result.log_posterior:,.2f}"
    if result.measure == "probability":
        figures |= {
            "Chains": str(result.settings.chains),
            "Largest gap between chains": cell(diagnostics.disagreement),
            "Largest split R-hat": cell(diagnostics.max_rhat),
            "Least effective sample size": cell(diagnostics.min_ess),
            "Largest Monte Carlo error": cell(diagnostics.max_mc_error),
            "Round trips of the ladder": f"{sum(diagnostics.round_trips):,}",
        }
        figures |= {f"Accepted: {move}": f"{rate:.2%}" for move, rate in diagnostics.acceptance.items()}
    return figures
