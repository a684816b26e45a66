"""The Data page: what was read, what was done to it, and every option of reading and preparing."""

from dataclasses import replace
from typing import Any

import pandas as pd
import panel_material_ui as pmui
from panel.viewable import Viewable

from bfviz.data import COLUMN_TYPES
from bfviz.errors import InputError
from bfviz.examples import EXAMPLES
from bfviz.views.base import View
from bfviz.views.options import OptionFields, as_lines, pasted_names
from bfviz.views.widgets import parts
from bfviz.views.widgets.field import typed_number
from bfviz.views.widgets.parts import escape
from bfviz.views.widgets.table import Table
from bfviz.views.widgets.upload import Upload, UploadedFiles

MAX_ROWS = 1_000
_AUTOMATIC = "automatic"
_CHOICES = {
    "All": "all",
    "The most variable": "most",
    "Those most associated with one": "near",
    "A pasted list": "list",
}


class DataPage(View):
    def build(self) -> Viewable:
        store = self.store
        left = parts.column(self.add(Summary(store)), self.add(ColumnTable(store)), sizing_mode="stretch_both")
        preparation = OptionFields(
            store,
            lambda s: (
                ["data_type"] * s.model_spec.takes_tables
                + ["levels"] * (not s.gaussian)
                + ["rank_samples", "missing", "group"]
            ),
        )
        options = parts.card(
            "Options",
            parts.column(
                parts.text("Variables", "heading"),
                self.add(VariableChooser(store)),
                parts.text("Preparation", "heading"),
                self.add(preparation),
                parts.text("Reading the file", "heading"),
                self.add(Reading(store)),
            ),
            sizing_mode="stretch_height",
            width=330,
        )
        return parts.row(left, options, sizing_mode="stretch_both")


class Summary(View):
    watches = ("data",)

    def build(self) -> Viewable:
        self._title, self._facts = parts.text(kind="title"), parts.text()
        self._notes = parts.text(styles={"max-height": "24vh", "overflow-y": "auto"})
        return parts.card(self._title, self._facts, self._notes, sizing_mode="stretch_width", styles={"gap": "8px"})

    def refresh(self, changed: set[str]) -> None:
        store, data = self.store, self.store.data
        if not data:
            self._title.object, self._facts.object = "No data", "Choose an example, or upload a file."
            return
        example = EXAMPLES.get(store.source.example) if store.source else None
        self._title.object = escape(example.title if example else data.source or "Your data")
        facts = {"samples": f"{data.n:,}", "variables in use": f"{data.p:,}"}
        if store.dataset:
            facts["columns read"] = f"{store.dataset.frame.shape[1]:,}"
            facts["hold the samples"] = store.dataset.samples.capitalize()
        about = (
            f'<p>{escape(example.description)} <span class="muted">{escape(example.credit)}</span></p>'
            if example
            else ""
        )
        self._facts.object = about + parts.figures(facts)
        notes = data.notes or ["Nothing was skipped, renamed or assumed."]
        saved = ["This is a saved run, so the data are as they were prepared for it."] * (store.dataset is None)
        self._notes.object = parts.bullets(notes + saved)


class ColumnTable(View):
    """A row for each column. Clicking one offers to override its type or levels."""

    watches = ("data", "message")

    def build(self) -> Viewable:
        self._described: tuple[Any, pd.DataFrame] = (None, pd.DataFrame())
        self._chosen: str | None = None
        self._table = Table({"Missing, %": 1}, self._pick)
        self._search = parts.field(pmui.TextInput, "", placeholder="Search columns", width=180, sx=parts.SLIM)
        self.on(self._search, self.redraw, "value_input")
        options = {word: word for word in (_AUTOMATIC, *COLUMN_TYPES)} | {f"{n} levels": n for n in range(2, 11)}
        self._type = self.on(parts.field(pmui.Select, "Treat as", options=options, width=170), self._override)
        self._caption = parts.text(kind="muted")
        footer = parts.row(self._caption, self._type, margin=(4, 0, 0, 0))
        return parts.card("Columns", self._table, footer, tools=[self._search])

    def _pick(self, name: str) -> None:
        self._chosen = name
        self.redraw()

    def _override(self, kind: str | int) -> None:
        others = {name: value for name, value in (self.store.settings.columns or {}).items() if name != self._chosen}
        self.store.configure(columns=others | ({} if kind == _AUTOMATIC else {self._chosen: kind}) or None)

    def _rows(self) -> pd.DataFrame:
        data = self.store.data
        if self._described[0] is not data:
            used = data.describe()
            used = used.assign(
                labels=used.labels.map(tuple), missing=100 * used.missing, levels=used.levels.where(used.levels > 0)
            )
            aside = [
                {"variable": name, "type": "set aside", "labels": why, "histogram": []}
                for name, why in data.set_aside.items()
            ]
            rows = pd.DataFrame(used.to_dict("records") + aside).set_index("variable", drop=False)
            rows.columns = ["Column", "Type", "Levels", "Values", "Histogram", "Missing, %"]
            self._described = (data, rows)
        return self._described[1]

    def refresh(self, changed: set[str]) -> None:
        if not self.store.data:
            return
        every = self._rows()
        rows = every[every.Column.str.contains((self._search.value_input or "").strip(), case=False, regex=False)]
        rows, chosen = rows.head(MAX_ROWS), self._chosen if self._chosen in every.index else None
        self._table.show(rows, [i for i, name in enumerate(rows.Column) if name == chosen])
        editable = self.store.dataset is not None
        self._type.visible = editable and chosen is not None
        self._type.value = (self.store.settings.columns or {}).get(chosen, _AUTOMATIC)
        advice = (
            f"Selected: <b>{escape(chosen)}</b>" if chosen else "Click one to change its type or levels." * editable
        )
        self._caption.object = f"{len(rows):,} of {len(every):,} columns. {advice}"


class VariableChooser(View):
    watches = ("settings",)

    def build(self) -> Viewable:
        self._how = self.on(
            parts.field(pmui.Select, "Variables to use", options=_CHOICES), lambda _: self._show_inputs()
        )
        self._count = parts.field(pmui.TextInput, "How many", value="100")
        self._target = parts.field(pmui.TextInput, "Associated with")
        self._list = parts.field(pmui.TextAreaInput, "Names, on lines or between commas", rows=4)
        apply = parts.button("Use these variables", self.safely(self._apply), sizing_mode="stretch_width")
        return parts.column(self._how, self._target, self._count, self._list, apply, margin=(4, 0, 0, 0))

    def _show_inputs(self) -> None:
        how = self._how.value
        self._count.visible, self._target.visible, self._list.visible = (
            how in ("most", "near"),
            how == "near",
            how == "list",
        )

    def _apply(self) -> None:
        how, count = self._how.value, typed_number(self._count.value)
        variables = {"all": None, "most": count, "near": count, "list": pasted_names(self._list.value)}[how]
        target = self._target.value.strip() if how == "near" else None
        if variables == [] or target == "":
            raise InputError("Type the names to use first.")
        self.store.configure(variables=variables, associated_with=target)

    def refresh(self, changed: set[str]) -> None:
        variables, target = self.store.settings.variables, self.store.settings.associated_with
        listed = isinstance(variables, tuple)
        self._how.value = "near" if target else "list" if listed else "most" if variables else "all"
        self._target.value = target or ""
        if listed:
            self._list.value = as_lines([name] for name in variables)
        elif variables:
            self._count.value = str(variables)
        self._show_inputs()


class Reading(View):
    """The options of `bfviz.load`. Changing one reads the file again."""

    watches = ("source", "message")

    def build(self) -> Viewable:
        self._samples = parts.field(pmui.Select, "Samples are in", options=[_AUTOMATIC, "rows", "columns"])
        self._counts = parts.field(pmui.TextInput, "Count column", helper_text="For a table of frequencies.")
        hint = "In place of the usual ones. If NA is a real value, list only the others, or a lone comma for none."
        self._words = parts.field(pmui.TextInput, "Words that mean missing", helper_text=hint)
        self._sheet = parts.field(pmui.TextInput, "Sheet")
        self.on(self._sheet, lambda name: self._reread(sheet=name.strip() or None))
        self.on(self._samples, lambda where: self._reread(samples=None if where == _AUTOMATIC else where))
        self.on(self._counts, lambda name: self._reread(counts=name.strip() or None))
        self.on(self._words, lambda words: self._reread(missing_values=pasted_names(words) if words.strip() else None))
        self._upload = Upload(
            self.store, "Add sample annotations", self._annotate, multiple=False, sizing_mode="stretch_width"
        )
        return parts.column(self._sheet, self._samples, self._counts, self._words, self._upload, margin=(4, 0, 0, 0))

    def _annotate(self, files: UploadedFiles) -> None:
        self._reread(files, annotations=files[0])

    def _reread(self, *uploads: UploadedFiles, **options: Any) -> None:
        source = self.store.source
        given = {name: value for name, value in {**source.options, **options}.items() if value is not None}
        # Names chosen in one sheet or orientation mean nothing in another.
        settings = None if options.keys() & {"samples", "sheet"} else self.store.settings
        self.store.open(replace(source, options=given, uploads=source.uploads + uploads), settings)

    def refresh(self, changed: set[str]) -> None:
        source = self.store.source
        for widget in self.layout:
            widget.disabled = not (source and self.store.dataset)
        options = source.options if source else {}
        words = options.get("missing_values")
        self._sheet.visible = bool(source) and source.path.suffix.lower().startswith((".xls", ".ods"))
        self._sheet.value = str(options.get("sheet", ""))
        self._samples.value = options.get("samples", _AUTOMATIC)
        self._counts.value = options.get("counts", "")
        self._words.value = "" if words is None else as_lines([words]) if words else ","
