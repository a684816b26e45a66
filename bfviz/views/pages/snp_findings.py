"""What the SNP study page shows of a finished analysis."""

import io
import zipfile
from functools import partial

import pandas as pd
from panel.viewable import Viewable

from bfviz.export.tables import csv_bytes
from bfviz.plots import palette
from bfviz.session import words
from bfviz.session.origin import Outcome
from bfviz.session.workspace import Slot
from bfviz.snp import plots
from bfviz.snp.analysis import Analysis
from bfviz.snp.effects import effect_columns
from bfviz.snp.report import GAIN_TITLES, sections
from bfviz.views.base import View
from bfviz.views.pages.prediction_parts import AssessmentCards, Listing, PredictiveCliques, accuracy
from bfviz.views.widgets import parts
from bfviz.views.widgets.table import SCIENTIFIC, Table

ANALYSIS = Slot[Outcome[Analysis]]("snp analysis")
_WELCOME = (
    "<b>From genotypes to findings and a validated prediction.</b>"
    "<span>Press Analyse. Each SNP is tested, allowing for ancestry and relatives. The strongest form a network with "
    "the trait, and their predictions are tested by cross-validation.</span>"
)
_DECIMALS: dict[str, int | str] = {
    "p": SCIENTIFIC,
    "log BF": 1,
    "Edge": 2,
    "Z": 1,
    "Z given it": 1,
    "Odds ratio": 2,
    "Kinship": 2,
}
_MOST_SHOWN = 500


class Findings(View):
    """Clicking a SNP in a table shows its chromosome, and the SNPs that it explains away."""

    watches = ("kept", "dark")

    def build(self) -> Viewable:
        self._shown: tuple = ()
        self._focus: str | None = None
        self._title, self._figures, self._verdict = parts.text(kind="title"), parts.text(), parts.text()
        self._legend, self._ancestry_legend, self._effects, self._notes = (parts.text(kind="muted") for _ in range(4))
        self._manhattan, self._qq, self._ancestry, self._numbers = (
            parts.column(sizing_mode="stretch_both") for _ in range(4)
        )
        self._whole = parts.button("Whole genome", partial(self._pick, None), variant="text")
        self._strongest, self._selected = (Listing(Table(_DECIMALS, self._pick)) for _ in range(2))
        self._explained, self._relatives = Listing(Table(_DECIMALS)), Listing(Table(_DECIMALS))
        self._gain, self._filters = Listing(Table({"AUC": 3, "Error, %": 1, "R²": 3})), Listing(Table())
        self._cliques, self._cards = PredictiveCliques(), AssessmentCards()
        self._for_disease = _band(300, self._cards.layout)
        self._for_number = _band(300, parts.card("Observed against predicted", self._numbers))
        network = parts.button("Show the network", self.safely(self._show_network), variant="text")
        tools = [network, self.download("Tables and report", "snp-analysis.zip", self._archive)]
        about_qq = parts.text("In a sound study, only the last few SNPs leave the band.", "muted")
        self._body = parts.column(
            parts.card(self._title, self._figures, self._verdict, tools=tools, sizing_mode="stretch_width"),
            _band(300, parts.card("Association", self._manhattan, self._legend, tools=[self._whole])),
            _band(290, parts.card("Strongest SNPs", self._strongest.layout, self._effects)),
            _band(
                300,
                parts.card("QQ plot", self._qq, about_qq),
                parts.card("Ancestry", self._ancestry, self._ancestry_legend),
            ),
            _band(
                260,
                parts.card("Selected SNPs", self._selected.layout),
                parts.card("Explained away", self._explained.layout),
            ),
            self._for_disease,
            self._for_number,
            _band(
                200,
                parts.card("What the SNPs add", self._gain.layout),
                parts.card("Predictive cliques", self._cliques.layout),
            ),
            _band(
                210,
                parts.card("SNPs left after each step", self._filters.layout),
                parts.card("Close relatives", self._relatives.layout),
            ),
            parts.card("Notes", self._notes, sizing_mode="stretch_width"),
        )
        self._hint = parts.text(_WELCOME, "empty", height=260)
        return parts.column(self._body, self._hint, styles={"gap": "0", "flex": "none"})

    def refresh(self, changed: set[str]) -> None:
        analysis, dark = self._analysis if self.store.get(ANALYSIS) else None, self.store.dark
        self._body.visible, self._hint.visible = bool(analysis), not analysis
        if not analysis or self._shown == (analysis, dark, self._focus):
            return
        if self._shown[:1] != (analysis,):
            self._focus = None
        if self._shown[:2] != (analysis, dark):
            self._show_verdict(analysis)
            self._show_plots(analysis, dark)
        self._shown, self._whole.visible = (analysis, dark, self._focus), bool(self._focus)
        self._manhattan.objects = [parts.plot_pane(plots.manhattan(analysis, dark, self._focus))]
        self._show_snps(analysis, self._focus)

    @property
    def _analysis(self) -> Analysis:
        outcome = self.store.get(ANALYSIS)
        assert outcome
        return outcome.value

    def _pick(self, snp: str | None) -> None:
        self._focus = snp if (self._analysis.tested.snp == snp).any() else None
        self.redraw()

    def _show_network(self) -> None:
        self.store.adopt(self._analysis.result)
        self.store.page = "Network"

    def _archive(self) -> bytes:
        from bfviz.export.report import report_html

        analysis, content = self._analysis, io.BytesIO()
        network = {"edges.csv": analysis.result.edges, "cliques.csv": analysis.result.cliques}
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, table in (analysis.tables() | network | {"scan.csv": analysis.snps}).items():
                archive.writestr(name, csv_bytes(table))
            archive.writestr("summary.txt", f"{analysis.summary}\n")
            archive.writestr("report.html", report_html(analysis.result, sections=sections(analysis)))
        return content.getvalue()

    def _show_verdict(self, analysis: Analysis) -> None:
        tone = "warn" if analysis.weak else "good"
        self._title.object = f'<div class="{tone}" style="white-space: normal">{parts.escape(analysis.headline)}</div>'
        self._verdict.object = parts.escape(analysis.verdict.removeprefix(analysis.headline))
        figures = {
            "SNPs tested": f"{len(analysis.tested):,}",
            "significant loci": f"{analysis.selected.significant.sum()}",
            "inflation factor": f"{analysis.inflation:.2f}",
            "components": f"{analysis.ancestry}",
        }
        if analysis.assessment:
            figures |= accuracy(analysis.assessment)
        else:
            figures["variance explained"] = f"{max(analysis.gain.r_squared.iloc[-1], 0):.1%}"
        self._figures.object = parts.figures(figures)
        self._gain.show(analysis.gain.rename(columns=GAIN_TITLES), "")
        self._cliques.rank(analysis.predictive_cliques)
        self._filters.show(analysis.filters.rename(columns=str.capitalize), "")
        relatives = analysis.relatives.head(_MOST_SHOWN).rename(columns=str.capitalize)
        self._relatives.show(relatives, "None were found." if analysis.population.sought else "They were not sought.")
        self._notes.object = parts.bullets(map(words.worded, analysis.result.notes))

    def _show_plots(self, analysis: Analysis, dark: bool) -> None:
        colours = palette.theme(dark)
        self._legend.object = (
            f'<span class="key"><span style="color:{colours.signs[-1]}">◆</span> Selected and significant</span> '
            f'<span class="key"><span style="color:{colours.signs[-1]}">○</span> Selected, not significant</span> '
            + parts.swatch(colours.signs[1], "Explained away by the SNP it is joined to", "dot")
            + parts.swatch(colours.muted, "Significance", "dashed")
        )
        self._qq.objects = [parts.plot_pane(plots.qq(analysis, dark))]
        if analysis.population.components:
            self._ancestry.objects = [parts.plot_pane(plots.components(analysis, dark))]
            groups = plots.trait_groups(analysis, dark)
            self._ancestry_legend.object = " ".join(parts.swatch(groups[name][0], name, "dot") for name in groups)
        else:
            why = (
                "The published analysis does not look at ancestry."
                if analysis.rules.published
                else "Too few SNPs to tell."
            )
            self._ancestry.objects, self._ancestry_legend.object = [parts.empty(why)], ""
        self._for_disease.visible, self._for_number.visible = analysis.cohort.binary, not analysis.cohort.binary
        if analysis.assessment:
            self._cards.show(analysis.assessment, dark)
        else:
            self._numbers.objects = [parts.plot_pane(plots.predicted_numbers(analysis.held_out, dark))]

    def _show_snps(self, analysis: Analysis, focus: str | None) -> None:
        effect, low, high = effect_columns(analysis.cohort.binary, ("",))
        kind = "Odds ratio" if analysis.cohort.binary else "Effect"
        titles = {"chromosome": "Chr.", "position": "Position", "counted": "Allele", effect: kind}
        strongest = analysis.strongest.head(_MOST_SHOWN)
        ends = zip(strongest[low], strongest[high], strict=True)
        intervals = ["" if pd.isna(first) else f"{first:#.3g} to {last:#.3g}" for first, last in ends]
        titles |= {"interval": "95% interval", "p": "p", "explained_by": "Explained by"}
        explainers = strongest.explained_by.astype(object).fillna("")
        _list_snps(self._strongest, strongest.assign(interval=intervals, explained_by=explainers), titles, focus)
        self._effects.object = parts.escape(f"◆ is significant. {analysis.about_effects}")
        titles = {"chromosome": "Chr.", "p": "p", "log_bf": "log BF", "probability": "Edge"}
        _list_snps(self._selected, analysis.selected, titles, focus)
        table = analysis.explained
        table = table[(table.explained_by == focus) | (table.snp == focus)] if focus else table
        table = table[["snp", "explained_by", "z", "z_given"]].set_axis(["SNP", "By", "Z", "Z given it"], axis=1)
        hint = (
            f"{parts.escape(focus)} explains no associated SNP away." if focus else "No association needs explaining."
        )
        self._explained.show(table.head(_MOST_SHOWN), hint)


def _list_snps(listing: Listing, snps: pd.DataFrame, titles: dict[str, str], focus: str | None) -> None:
    """Show the columns that have `titles`, with each row under its SNP's name for a click to give back."""
    table = snps[list(titles)].rename(columns=titles).set_axis(snps.snp.tolist())
    table.insert(
        0, "SNP", [name + " ◆" * significant for name, significant in zip(snps.snp, snps.significant, strict=True)]
    )
    listing.show(table, "", snps.index[snps.snp == focus])


def _band(height: int, *cards: Viewable) -> Viewable:
    """Cards side by side, in a page that scrolls."""
    return parts.column(parts.row(*cards, sizing_mode="stretch_both"), height=height, styles={"flex": "none"})
