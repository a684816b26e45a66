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
from bfviz.session.origin import Origin, Outcome
from bfviz.session.sources import Source
from bfviz.session.workspace import Slot
from bfviz.settings import PRIOR_NAMES
from bfviz.snp.analysis import Analysis
from bfviz.snp.options import SnpOptions
from bfviz.snp.pipeline import analyse_snps
from bfviz.snp.study import STREAMED, Study, open_study
from bfviz.views.base import View
from bfviz.views.pages.prediction_parts import AssessmentCards, Listing, PredictiveCliques, accuracy
from bfviz.views.widgets import parts
from bfviz.views.widgets.field import Field, typed_number
from bfviz.views.widgets.origin import OriginLine
from bfviz.views.widgets.table import SCIENTIFIC, Table
from bfviz.views.widgets.upload import Upload, UploadedFiles

_WELCOME = (
    "<b>From a case-control study to a validated prediction.</b>"
    "<span>Press Analyse. SNPs are filtered and pre-selected, their network with the disease is fitted, "
    "and its predictions are tested by cross-validation with every step inside the fold.</span>"
)
_DECIMALS = {"p": SCIENTIFIC, "log BF": 1, "Edge": 2, "Z": 1, "Z given it": 1}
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


_CHOICE = Slot[Choice]("snp choice")
_STUDY = Slot[Opened]("snp study")
_ANALYSIS = Slot[Outcome[Analysis]]("snp analysis")
_ANALYSING = "analysing SNPs"  # the action that this page's fields block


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
        numbers = [self._number(*each) for each in (("call_rate", "Call rate"), ("maf", "MAF"), ("folds", "Folds"))]
        self._published = pmui.Checkbox(label="As published in 2010", size="small", margin=0, height=24)
        self.on(self._published, lambda on: store.keep(_CHOICE, replace(self._choice, published=on)))
        self._go = parts.button("Analyse", self.safely(self._analyse), variant="contained", sizing_mode="stretch_width")
        study = parts.row(genotypes, phenotypes, self._phenotype, margin=(4, 0, 0, 0))
        filters = parts.row(*numbers, margin=(4, 0, 0, 0))
        steps = _band(
            124,
            parts.card("1. Study", study, self._summary, tools=[self._current, example], grow=2.7),
            parts.card("2. Filters and folds", filters, self._published, grow=1.7),
            parts.card("3. Run", self._go, self._prior, grow=1.1),
        )
        if not store.get(_CHOICE):
            self._use(self._first_source())
        findings = self.add(Findings(store))
        made_from = self.add(OriginLine(store, _ANALYSIS, self._origin, fades=[findings]))
        return parts.column(steps, made_from, findings, sizing_mode="stretch_both", styles={"overflow": "hidden auto"})

    def _first_source(self) -> Source:
        """Genotypes that are open, or that the server was given and are too large to open as a table."""
        source, dataset = self.store.last_asked or Source.of_example("snps"), self.store.dataset
        streamed = stem_and_suffix(source.path)[1] in STREAMED
        return source if streamed or dataset and dataset.alleles else Source.of_example("snps")

    @property
    def _choice(self) -> Choice:
        return self.store.get(_CHOICE) or Choice(self._first_source())

    def _origin(self) -> Origin:
        choice, settings = self._choice, self.store.settings
        options = {name: getattr(choice.options, name) for name in ("call_rate", "maf", "folds")}
        options |= {"phenotype": choice.phenotype, "published": choice.published or None}
        options |= {"prior": settings.prior, "scale": settings.scale, "seed": settings.seed}
        return Origin(choice.source, choice.source.path.name, options)

    def _number(self, name: str, label: str) -> Viewable:
        def shown() -> str:
            return f"{getattr(self._choice.options, name):g}"

        return self.add(Field(self.store, name, label, shown=shown, apply=partial(self._set, name), blocks=_ANALYSING))

    def _use(self, source: Source) -> None:
        self._open(source=source, phenotype=None)

    def _annotate(self, files: UploadedFiles) -> None:
        source = self._choice.source
        options, uploads = {**source.options, "annotations": files[0]}, (*source.uploads, files)
        self._open(source=replace(source, options=options, uploads=uploads), phenotype=None)

    def _set(self, name: str, typed: str) -> None:
        change: dict[str, Any] = {name: typed_number(typed)}
        self.store.keep(_CHOICE, replace(self._choice, options=replace(self._choice.options, **change)))

    def _open(self, **changes: Any) -> None:
        choice = replace(self._choice, **changes)

        def read(job: Job) -> Opened:
            try:
                return Opened(choice, open_study(choice.source.path, choice.phenotype, **choice.source.options))
            except InputError as error:
                return Opened(choice, None, str(error))

        self.store.keep(_CHOICE, choice)
        self.store.launch(_STUDY, f"Reading {choice.source.path.name}", read)

    def _analyse(self) -> None:
        store, choice = self.store, self._choice
        opened, settings = store.get(_STUDY), store.settings
        if not opened or store.busy(_STUDY) or store.busy(_ANALYSIS):
            return
        store.check_entries(_ANALYSING)
        options = vars(choice.options) | {"prior": settings.prior, "scale": settings.scale, "seed": settings.seed}

        def analyse(job: Job) -> Analysis:
            _ = opened  # whose uploaded files must outlive the analysis
            return analyse_snps(opened.study, progress=job.report, published=choice.published, **options)

        store.message = None
        store.compute(_ANALYSIS, "Analysing SNPs", analyse, self._origin())

    def refresh(self, changed: set[str]) -> None:
        store, choice = self.store, self._choice
        opened = None if store.busy(_STUDY) else store.get(_STUDY)
        study = opened and opened.study
        self._go.disabled = not study or store.busy(_ANALYSIS)
        self._current.visible = bool(store.dataset and store.source and not store.source.example)
        self._phenotype.value, self._published.value = choice.phenotype or "", choice.published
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
        outcome = self.store.get(_ANALYSIS)
        assert outcome
        return outcome.value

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
        analysis, dark = self._analysis if self.store.get(_ANALYSIS) else None, self.store.dark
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
        table = table.assign(snp=table.snp + [" ◆" * s for s in selected.significant])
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
