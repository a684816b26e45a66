"""The SNP study page: choose a study, say what to hold fixed, and analyse it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import panel_material_ui as pmui
from panel.viewable import Viewable

from bfviz.errors import InputError
from bfviz.io.dataset import counted, listed
from bfviz.io.files import stem_and_suffix
from bfviz.session import words
from bfviz.session.jobs import Job
from bfviz.session.origin import Origin
from bfviz.session.sources import Source
from bfviz.session.workspace import Slot
from bfviz.settings import DEFAULT_SCALE, PRIOR_NAMES
from bfviz.snp.analysis import Analysis
from bfviz.snp.covariates import covariate_table
from bfviz.snp.options import SnpOptions
from bfviz.snp.phenotype import describe
from bfviz.snp.pipeline import analyse_snps
from bfviz.snp.study import STREAMED, Study, open_study
from bfviz.spelling import names
from bfviz.views.base import View
from bfviz.views.pages.snp_findings import ANALYSIS, Findings
from bfviz.views.widgets import parts
from bfviz.views.widgets.field import Field, typed_number
from bfviz.views.widgets.origin import OriginLine
from bfviz.views.widgets.upload import Upload, UploadedFiles

_ANALYSING = "analysing SNPs"  # the action that this page's fields block


@dataclass(frozen=True, eq=False)
class Choice:
    """What the user has asked for, kept in the store so that a reload finds it."""

    source: Source
    phenotype: str | None = None
    options: SnpOptions = SnpOptions()
    published: bool = False


@dataclass(frozen=True, eq=False)
class Opened:
    """The study that was asked for, or why it cannot be opened."""

    source: Source  # held so that its uploaded files stay
    study: Study | None
    problem: str = ""


_CHOICE = Slot[Choice]("snp choice")
_STUDY = Slot[Opened]("snp study")


class SnpPage(View):
    watches = ("kept", "jobs", "settings")

    def build(self) -> Viewable:
        store = self.store
        self._summary, self._prior = parts.text(kind="muted"), parts.text(kind="muted")
        self._current = parts.button(
            "Use the sidebar's data",
            self.safely(lambda: self._use(store.source or self._first_source())),
            variant="text",
        )
        example = parts.button("Example", self.safely(lambda: self._use(Source.of_example("snps"))), variant="text")
        genotypes = Upload(store, "Genotypes", lambda files: self._use(Source.of_upload(files)))
        phenotypes = Upload(store, "Phenotypes", self._annotate, multiple=False)
        trait = self._field(
            "phenotype", lambda: self._choice.phenotype or "", self._name_trait, placeholder="Automatic"
        )
        covariates = self._field("adjust_for", self._covariates, self._name_covariates, placeholder="such as age, sex")
        numbers = [
            self._field(name, partial(self._shown, name), partial(self._set, name), width=width)
            for name, width in (("ancestry", 80), ("call_rate", 80), ("maf", 70), ("folds", 60))
        ]
        self._published = pmui.Checkbox(label="As published in 2010", size="small", margin=0, height=24)
        self.on(self._published, lambda on: store.keep(_CHOICE, replace(self._choice, published=on)))
        self._go = parts.button("Analyse", self.safely(self._analyse), variant="contained", width=90)
        self._go.align = "start", "start"
        steps = parts.card(
            "Study",
            parts.row(genotypes, phenotypes, self._summary),
            parts.row(trait, covariates, *numbers, self._go, margin=(6, 0, 0, 0)),
            parts.row(self._published, self._prior, margin=(2, 0, 0, 0)),
            tools=[self._current, example],
            sizing_mode="stretch_width",
            styles={"flex": "none"},
        )
        if not store.get(_CHOICE):
            self._use(self._first_source())
        findings = self.add(Findings(store))
        made_from = self.add(OriginLine(store, ANALYSIS, self._origin, fades=[findings]))
        return parts.column(steps, made_from, findings, sizing_mode="stretch_both", styles={"overflow": "hidden auto"})

    def refresh(self, changed: set[str]) -> None:
        store, study = self.store, self._study
        self._go.disabled = not study or store.busy(ANALYSIS)
        self._current.visible = bool(store.dataset and store.source and not store.source.example)
        self._published.value = self._choice.published
        shared = self._shared()
        self._prior.object = f"With the sidebar's prior: {PRIOR_NAMES[shared['prior']]}, scale {shared['scale']:.3g}."
        if study:
            others = f" Other columns: {listed(study.people.columns, 12)}." * bool(study.people.shape[1])
            about = f"{counted(len(study.snps), 'SNP')}. {study.trait.name}: {describe(study.trait)}.{others}"
            self._summary.object = f"<b>{parts.escape(study.name)}</b>: {parts.escape(about)}"
        elif (opened := store.get(_STUDY)) and not store.busy(_STUDY):
            self._summary.object = f'<span class="bad">{parts.escape(opened.problem)}</span>'
        else:
            self._summary.object = "Reading…"

    @property
    def _choice(self) -> Choice:
        return self.store.get(_CHOICE) or Choice(self._first_source())

    @property
    def _study(self) -> Study | None:
        opened = self.store.get(_STUDY)
        return opened.study if opened and not self.store.busy(_STUDY) else None

    def _first_source(self) -> Source:
        """Genotypes that are open, or that the server was given and are too large to open as a table."""
        source, dataset = self.store.last_asked or Source.of_example("snps"), self.store.dataset
        streamed = stem_and_suffix(source.path)[1] in STREAMED
        return source if streamed or dataset and dataset.alleles else Source.of_example("snps")

    def _shared(self) -> dict[str, Any]:
        """The options that come from the sidebar. In place of an automatic scale, the prior's own is used."""
        settings = self.store.settings
        scale = settings.scale if isinstance(settings.scale, float) else DEFAULT_SCALE[settings.prior]
        return {"prior": settings.prior, "scale": scale, "seed": settings.seed}

    def _origin(self) -> Origin:
        choice = self._choice
        options = {"phenotype": choice.phenotype, **vars(choice.options), "published": choice.published or None}
        options["adjust_for"] = choice.options.adjust_for or None
        return Origin(choice.source, choice.source.path.name, options | self._shared())

    # The fields

    def _field(self, option: str, shown: Any, apply: Any, **params: Any) -> Viewable:
        field = Field(
            self.store, _key(option), words.label(option), shown=shown, apply=apply, blocks=_ANALYSING, **params
        )
        field.layout.align = "start", "start"  # so that one field's error moves no other
        return self.add(field)

    def _shown(self, name: str) -> str:
        value = getattr(self._choice.options, name)
        return value if isinstance(value, str) else f"{value:g}"

    def _set(self, name: str, typed: str) -> None:
        try:
            self._change(**{name: typed_number(typed)})
        except InputError as error:
            raise InputError(str(error).replace(name, words.label(name), 1)) from None

    def _covariates(self) -> str:
        return ", ".join(f'"{name}"' if "," in name else name for name in self._choice.options.adjust_for)

    def _name_covariates(self, typed: str) -> None:
        if study := self._study:
            covariate_table(study, names(typed))  # This refuses a name that the study lacks.
        self._change(adjust_for=names(typed))

    def _name_trait(self, typed: str) -> None:
        self._open(phenotype=typed.strip() or None)

    def _change(self, **options: Any) -> None:
        self.store.keep(_CHOICE, replace(self._choice, options=replace(self._choice.options, **options)))

    # The study

    def _use(self, source: Source) -> None:
        """Another study has other columns, so the names that were typed for this one go."""
        self.store.withdraw([_key("adjust_for")])
        self._open(source=source, phenotype=None, options=replace(self._choice.options, adjust_for=()))

    def _annotate(self, files: UploadedFiles) -> None:
        """Covariates that were refused for want of this file are now tried again."""
        if waiting := self.store.refused.get(_key("adjust_for")):
            self.store.withdraw([waiting.key])
            self._change(adjust_for=names(waiting.text))
        self._open(source=self._choice.source.annotated(Source(files[0], uploads=(files,))))

    def _open(self, **changes: Any) -> None:
        choice = replace(self._choice, **changes)
        source = choice.source

        def read(job: Job) -> Opened:
            try:
                covariates = choice.options.adjust_for
                return Opened(
                    source, open_study(source.path, choice.phenotype, covariates=covariates, **source.options)
                )
            except InputError as error:
                return Opened(source, None, str(error))

        self.store.keep(_CHOICE, choice)
        self.store.launch(_STUDY, f"Reading {source.path.name}", read)

    def _analyse(self) -> None:
        store, choice, study = self.store, self._choice, self._study
        if not study or store.busy(ANALYSIS):
            return
        store.check_entries(_ANALYSING)
        shared = self._shared()

        def analyse(job: Job) -> Analysis:
            return analyse_snps(
                study, progress=job.report, published=choice.published, **vars(choice.options), **shared
            )

        store.message = None
        store.compute(ANALYSIS, "Analysing SNPs", analyse, self._origin())


def _key(option: str) -> str:
    """A field's name in the store, apart from the sidebar's field for an option of the same name."""
    return f"snp {option}"
