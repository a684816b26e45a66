"""The SNP study page: choose a study, set its filters, and read what the analysis finds."""

import io
import zipfile
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import panel_material_ui as pmui
from panel.viewable import Viewable

from bfviz.errors import InputError
from bfviz.export.tables import csv_bytes
from bfviz.io.dataset import counted
from bfviz.io.files import stem_and_suffix
from bfviz.plots import palette
from bfviz.plots.prediction import manhattan
from bfviz.session.jobs import Job
from bfviz.session.sources import Source
from bfviz.settings import PRIOR_NAMES
from bfviz.snp.analysis import Analysis
from bfviz.snp.options import SnpOptions
from bfviz.snp.pipeline import analyse_snps
from bfviz.snp.study import STREAMED, Study, open_study
from bfviz.views import registry
from bfviz.views.base import View
from bfviz.views.options import typed_number
from bfviz.views.pages.prediction_parts import AssessmentCards, Listing, PredictiveCliques, accuracy
from bfviz.views.widgets import parts
from bfviz.views.widgets.table import Table
from bfviz.views.widgets.upload import Upload, UploadedFiles

_WELCOME = (
    "<b>From a case-control study to a validated prediction.</b>"
    "<span>Press Analyse. SNPs are filtered and pre-selected, their network with the disease is fitted, "
    "and its predictions are tested by cross-validation with every step inside the fold.</span>"
)
_DECIMALS = {"log BF": 1, "Edge": 2, "Z": 1, "Z given it": 1}
_MOST_SHOWN = 500


@dataclass(frozen=True, eq=False)
class Choice:
    """What the user has asked for, kept in the store so that a reload finds it."""

    source: Source
    phenotype: str | None = None
    options: SnpOptions = SnpOptions()
    published: bool = False


@dataclass(frozen=True, eq=False)
class Opened:
    choice: Choice
    study: Study | None
    problem: str = ""


class SnpPage(View):
    watches = ("kept", "jobs", "settings")

    def build(self) -> Viewable:
        store = self.store
        self._summary, self._prior = parts.text(kind="muted"), parts.text(kind="muted")
        self._phenotype = parts.field(pmui.TextInput, "Disease column", placeholder="Found automatically", width=130)
        self.on(self._phenotype, lambda name: self._open(phenotype=name.strip() or None))
        self._current = parts.button(
            "Use the sidebar's data", self.safely(lambda: self._use(store.source)), variant="text"
        )
        example = parts.button("Example", self.safely(lambda: self._use(Source.of_example("snps"))), variant="text")
        genotypes = Upload(store, "Genotypes", lambda files: self._use(Source.of_upload(files)))
        phenotypes = Upload(store, "Phenotypes", self._annotate, multiple=False)
        self._numbers = {
            name: self.on(parts.field(pmui.TextInput, label), partial(self._set, name))
            for name, label in (("call_rate", "Call rate"), ("maf", "MAF"), ("folds", "Folds"))
        }
        self._published = pmui.Checkbox(label="As published in 2010", size="small", margin=0, height=24)
        self.on(self._published, lambda on: store.keep("snp choice", replace(self._choice, published=on)))
        self._go = parts.button("Analyse", self.safely(self._analyse), variant="contained", sizing_mode="stretch_width")
        study = parts.row(genotypes, phenotypes, self._phenotype, margin=(4, 0, 0, 0))
        filters = parts.row(*self._numbers.values(), margin=(4, 0, 0, 0))
        steps = _band(
            124,
            parts.card("1. Study", study, self._summary, tools=[self._current, example], grow=2.7),
            parts.card("2. Filters and folds", filters, self._published, grow=1.7),
            parts.card("3. Run", self._go, self._prior, grow=1.1),
        )
        if "snp choice" not in store.kept:
            self._use(self._first_source())
        findings = self.add(Findings(store))
        return parts.column(steps, findings, sizing_mode="stretch_both", styles={"overflow": "hidden auto"})

    def _first_source(self) -> Source:
        """Genotypes that are open, or that the server was given and are too large to open as a table."""
        source, dataset = self.store.source or registry.default.source, self.store.dataset
        streamed = stem_and_suffix(source.path)[1] in STREAMED
        return source if streamed or dataset and dataset.alleles else Source.of_example("snps")

    @property
    def _choice(self) -> Choice:
        return self.store.kept["snp choice"]

    def _use(self, source: Source) -> None:
        self.store.keep("snp choice", self.store.kept.get("snp choice") or Choice(source))
        self._open(source=source, phenotype=None)

    def _annotate(self, files: UploadedFiles) -> None:
        source = self._choice.source
        options, uploads = {**source.options, "annotations": files[0]}, (*source.uploads, files)
        self._open(source=replace(source, options=options, uploads=uploads), phenotype=None)

    def _set(self, name: str, typed: str) -> None:
        try:
            change: dict[str, Any] = {name: typed_number(typed)}
            options = replace(self._choice.options, **change)
            self.store.keep("snp choice", replace(self._choice, options=options))
        finally:
            self.redraw()

    def _open(self, **changes: Any) -> None:
        choice = replace(self._choice, **changes)

        def read(job: Job) -> Opened:
            try:
                return Opened(choice, open_study(choice.source.path, choice.phenotype, **choice.source.options))
            except InputError as error:
                return Opened(choice, None, str(error))

        self.store.keep("snp choice", choice)
        self.store.launch("snp study", f"Reading {choice.source.path.name}", read)

    def _analyse(self) -> None:
        store, choice = self.store, self._choice
        if "snp analysis" in store.jobs:
            return store.cancel("snp analysis")
        opened, settings = store.kept["snp study"], store.settings
        options = vars(choice.options) | {"prior": settings.prior, "scale": settings.scale, "seed": settings.seed}

        def analyse(job: Job) -> Analysis:
            _ = opened  # whose uploaded files must outlive the analysis
            return analyse_snps(opened.study, progress=job.report, published=choice.published, **options)

        store.message = None
        store.launch("snp analysis", "Analysing SNPs", analyse)

    def refresh(self, changed: set[str]) -> None:
        store, choice = self.store, self._choice
        opened = None if "snp study" in store.jobs else store.kept.get("snp study")
        study, busy = opened and opened.study, "snp analysis" in store.jobs
        self._go.param.update(label="Stop" if busy else "Analyse", disabled=not (study or busy))
        self._current.visible = bool(store.dataset and store.source and not store.source.example)
        self._phenotype.value, self._published.value = choice.phenotype or "", choice.published
        for name, field in self._numbers.items():
            field.value = f"{getattr(choice.options, name):g}"
        self._prior.object = f"With the sidebar's prior: {PRIOR_NAMES[store.settings.prior]}, scale {store.scale:.3g}."
        if study:
            controls, cases = study.disease.value_counts(sort=False)
            self._summary.object = (
                f"<b>{parts.escape(study.name)}</b>: {counted(len(study.snps), 'SNP')}, {cases:,} cases and "
                f"{controls:,} controls by {parts.escape(study.disease.name)}."
            )
        else:
            self._summary.object = f'<span class="bad">{parts.escape(opened.problem)}</span>' if opened else "Reading…"


class Findings(View):
    """The latest analysis. Clicking a selected SNP shows its chromosome, and the SNPs that it explains away."""

    watches = ("kept", "dark")

    def build(self) -> Viewable:
        self._shown: tuple = ()
        self._focus: str | None = None
        self._figures, self._verdict, self._legend = parts.text(), parts.text(), parts.text(kind="muted")
        self._title, self._plot = parts.text(kind="title"), parts.column(sizing_mode="stretch_both")
        self._whole = parts.button("Whole genome", partial(self._pick, None), variant="text")
        self._selected = Listing(Table(_DECIMALS, self._pick))
        self._explained, self._filters = Listing(Table(_DECIMALS)), Listing(Table())
        self._cliques, self._cards = PredictiveCliques(), AssessmentCards()
        self._notes = parts.text(kind="muted")
        network = parts.button("Show the network", self.safely(self._show_network), variant="text")
        tools = [network, self.download("Tables and report", "snp-analysis.zip", self._archive)]
        selected = parts.card("Selected SNPs", self._selected.layout, grow=1.25)
        cliques = parts.card("Predictive cliques", self._cliques.layout)
        self._body = parts.column(
            parts.card(self._title, self._figures, self._verdict, tools=tools, sizing_mode="stretch_width"),
            _band(300, parts.card("Association", self._plot, self._legend, tools=[self._whole])),
            _band(260, selected, parts.card("Explained away", self._explained.layout)),
            _band(300, self._cards.layout),
            _band(220, cliques, parts.card("SNPs left after each step", self._filters.layout)),
            parts.card("Notes", self._notes, sizing_mode="stretch_width"),
        )
        self._hint = parts.text(_WELCOME, "empty", height=320)
        return parts.column(self._body, self._hint, styles={"gap": "0", "flex": "none"})

    @property
    def _analysis(self) -> Analysis:
        return self.store.kept["snp analysis"]

    def _pick(self, row: int | None) -> None:
        self._focus = None if row is None else self._analysis.selected.snp[row]
        self.redraw()

    def _show_network(self) -> None:
        self.store.adopt(self._analysis.result)
        self.store.page = "Network"

    def _archive(self) -> bytes:
        from bfviz.export.report import report_html
        from bfviz.snp.report import sections

        analysis, content = self._analysis, io.BytesIO()
        tables = analysis.tables() | {"edges.csv": analysis.result.edges, "cliques.csv": analysis.result.cliques}
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, table in tables.items():
                archive.writestr(name, csv_bytes(table))
            report = report_html(analysis.result, sections=sections(analysis))
            archive.writestr("report.html", report)
        return content.getvalue()

    def refresh(self, changed: set[str]) -> None:
        analysis, dark = self.store.kept.get("snp analysis"), self.store.dark
        self._body.visible, self._hint.visible = bool(analysis), not analysis
        if not analysis or self._shown == (analysis, dark, self._focus):
            return
        if self._shown[:1] != (analysis,):
            self._focus = None
        if self._shown[:2] != (analysis, dark):
            self._summarise(analysis, dark)
        focus, selected, explained = self._focus, analysis.selected, analysis.explained
        self._shown, self._whole.visible = (analysis, dark, focus), bool(focus)
        self._plot.objects = [parts.plot_pane(manhattan(analysis, dark, focus))]
        table = selected[["snp", "chromosome", "position", "p", "log_bf", "probability"]]
        table = table.assign(p=table.p.map("{:.1e}".format), snp=table.snp + [" ◆" * s for s in selected.significant])
        titles = ["SNP", "Chr.", "Position", "p", "log BF", "Edge"]
        self._selected.show(table.set_axis(titles, axis=1), "", selected.index[selected.snp == focus])
        table = explained[explained.explained_by == focus] if focus else explained
        table = table[["snp", "explained_by", "z", "z_given"]].set_axis(["SNP", "By", "Z", "Z given it"], axis=1)
        hint = (
            f"{parts.escape(focus)} explains no associated SNP away." if focus else "No association needs explaining."
        )
        self._explained.show(table.head(_MOST_SHOWN), hint)

    def _summarise(self, analysis: Analysis, dark: bool) -> None:
        colours, tone = palette.theme(dark), "warn" if analysis.weak else "good"
        headline, _, rest = analysis.verdict.partition(". ")
        self._title.object = f'<span class="{tone}">{parts.escape(headline)}.</span>'
        self._verdict.object = parts.escape(f"{analysis.result.data.study['file']}: {rest}")
        counts = {
            "SNPs tested": f"{len(analysis.tested):,}",
            "selected": f"{len(analysis.selected):,}",
            "significant": f"{analysis.selected.significant.sum()}",
            "inflation factor": f"{analysis.inflation:.2f}",
        }
        self._figures.object = parts.figures(counts | accuracy(analysis.assessment))
        self._legend.object = (
            f'<span class="key"><span style="color:{colours.signs[-1]}">◆</span> Selected and significant</span> '
            f'<span class="key"><span style="color:{colours.signs[-1]}">○</span> Selected, not significant</span> '
            + parts.swatch(colours.signs[1], "Explained away by the SNP it is joined to", "dot")
            + parts.swatch(colours.muted, "Significance, on 2 degrees of freedom", "dashed")
        )
        self._cards.show(analysis.assessment, dark)
        self._cliques.rank(analysis.predictive_cliques)
        self._filters.show(analysis.filters.rename(columns=str.capitalize), "")
        self._notes.object = parts.bullets(analysis.result.notes)


def _band(height: int, *cards: Viewable) -> Viewable:
    """Cards side by side, in a page that scrolls."""
    return parts.column(parts.row(*cards, sizing_mode="stretch_both"), height=height, styles={"flex": "none"})
