"""The Data page: what was read, what was done to it, and every option of reading and preparing."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
import panel_material_ui as pmui
from panel.viewable import Viewable

from bfviz.data import COLUMN_TYPES
from bfviz.examples import EXAMPLES
from bfviz.session import words
from bfviz.session.sources import Source
from bfviz.session.workspace import Slot
from bfviz.settings import Settings
from bfviz.views.base import View
from bfviz.views.options import OptionFields, as_lines, pasted_names
from bfviz.views.widgets import parts
from bfviz.views.widgets.field import Field
from bfviz.views.widgets.parts import escape
from bfviz.views.widgets.table import Table
from bfviz.views.widgets.upload import Upload, UploadedFiles

MAX_ROWS = 1_000
_CHOSEN = Slot[str]("chosen column")
_BY_COLUMN = ("columns", "order", "missing_codes")
_AUTOMATIC = ""  # A menu cannot hold None.


def _scoring(settings: Settings) -> list[str]:
    by_model = ["data_type"] * settings.model_spec.takes_tables + ["levels"] * (not settings.gaussian)
    return [*by_model, "rank_samples", "missing"]


_GROUPS: dict[str, Callable[[Settings], list[str]]] = {
    "Variables": lambda _: ["adjust_for", "variables", "associated_with"],
    "Rows": lambda _: ["where", "sample_weights", "group", "repeats", "series", "outliers"],
    "Values": _scoring,
}


class DataPage(View):
    def build(self) -> Viewable:
        store = self.store
        left = parts.column(self.add(Summary(store)), self.add(ColumnTable(store)), sizing_mode="stretch_both")
        listed = [
            part
            for title, relevant in _GROUPS.items()
            for part in (parts.text(title, "heading"), self.add(OptionFields(store, relevant)))
        ]
        options = parts.card(
            "Options", parts.column(*listed, self.add(Reading(store))), sizing_mode="stretch_height", width=260
        )
        return parts.row(left, options, sizing_mode="stretch_both")


class Summary(View):
    watches = ("data",)

    def build(self) -> Viewable:
        self._title, self._text = parts.text(kind="title"), parts.text(styles={"max-height": "27vh"})
        self._text.styles |= {"overflow-y": "auto"}
        return parts.card(self._title, self._text, sizing_mode="stretch_width", styles={"flex": "none"})

    def refresh(self, changed: set[str]) -> None:
        store, data = self.store, self.store.data
        if not data:
            self._title.object, self._text.object = "No data", "Choose an example, or upload a file."
            return
        facts = f"<b>{data.n:,}</b> samples and <b>{data.p:,}</b> variables are in use"
        if store.dataset:
            facts += f", of {len(store.dataset.frame):,} and {store.dataset.frame.shape[1]:,} that were read. "
            facts += f"The file has a {store.dataset.samples.removesuffix('s')} for each sample."
        else:
            facts += ". This is a saved run, so the data are as they were prepared for it."
        notes = [words.worded(note) for note in data.notes] or ["Nothing was skipped, renamed or assumed."]
        self._title.object, self._text.object = escape(store.origin().name), f"<p>{facts}</p>{parts.bullets(notes)}"
        if example := store.source and EXAMPLES.get(store.source.example or ""):
            about = f'<p>{escape(example.description)} <span class="muted">{escape(example.credit)}</span></p>'
            self._text.object = about + self._text.object


class ColumnTable(View):
    """A row for each column. Clicking one offers to set its type, the order of its levels and its missing codes."""

    watches = ("data", "kept")

    def build(self) -> Viewable:
        self._described: tuple[Any, pd.DataFrame] = (None, pd.DataFrame())
        self._table = Table({"Missing %": 1}, self._pick)
        self._search = parts.field(pmui.TextInput, "", placeholder="Search columns", width=160, sx=parts.SLIM)
        self.on(self._search, self.redraw, "value_input")
        treat = Field(
            self.store,
            "columns",
            words.label("columns"),
            shown=lambda: self._own("columns") or _AUTOMATIC,
            apply=self._treat,
            choices=self._types,
            align=("start", "start"),
        )
        fields = [treat, self._list("order", "low, medium, high"), self._list("missing_codes", "-9, 99")]
        self._form = parts.row(*map(self.add, fields), margin=(6, 0, 0, 0))
        self._caption = parts.text(kind="muted")
        return parts.card("Columns", self._table, self._caption, self._form, tools=[self._search])

    def _list(self, option: str, example: str) -> Field:
        return Field(
            self.store,
            option,
            words.label(option),
            shown=lambda: as_lines([self._own(option) or ()]),
            apply=lambda typed: self._set(option, pasted_names(typed)),
            placeholder=example,
            align=("start", "start"),
        )

    def _pick(self, name: str) -> None:
        self.store.withdraw(_BY_COLUMN)
        self.store.keep(_CHOSEN, name)

    def _own(self, option: str) -> Any:
        return (getattr(self.store.settings, option) or {}).get(self.store.get(_CHOSEN))

    def _set(self, option: str, value: Any, **others: Any) -> None:
        by_column = {**(getattr(self.store.settings, option) or {}), self.store.get(_CHOSEN): value}
        self.store.configure(**{option: {name: each for name, each in by_column.items() if each} or None}, **others)

    def _types(self) -> dict[str, Any]:
        counts = () if self.store.settings.gaussian else range(2, 11)
        types = {"Automatic": _AUTOMATIC} | {words.value_in_words("columns", kind): kind for kind in COLUMN_TYPES}
        return types | {f"{n} levels": n for n in (*counts, self._own("columns")) if isinstance(n, int)}

    def _treat(self, kind: str | int) -> None:
        if kind != "continuous" or self.store.settings.gaussian:
            return self._set("columns", kind)
        self._set("columns", kind, data_type="gaussian")
        self.store.say(
            f"Tables hold no continuous variable, so this also set {words.spelled('data_type', 'gaussian')}."
        )

    def _rows(self) -> pd.DataFrame:
        data = self.store.data
        if data and self._described[0] is not data:
            used = data.describe()
            used = used.assign(labels=used.labels.map(tuple), missing=100 * used.missing).drop(columns="levels")
            others = {name: ("set aside", why) for name, why in data.set_aside.items()}
            others |= dict.fromkeys(data.adjusted_for, ("held fixed", ""))
            unused = [
                {"variable": name, "type": kind, "labels": why, "histogram": []} for name, (kind, why) in others.items()
            ]
            rows = pd.DataFrame(used.to_dict("records") + unused).set_index("variable", drop=False)
            rows.columns = ["Column", "Type", "Levels", "Histogram", "Missing %"]
            self._described = (data, rows)
        return self._described[1]

    def refresh(self, changed: set[str]) -> None:
        every, chosen, editable = self._rows(), self.store.get(_CHOSEN), self.store.dataset is not None
        self._form.visible = editable and chosen in every.index
        if every.empty:
            return
        rows = every[every.Column.str.contains((self._search.value_input or "").strip(), case=False, regex=False)]
        rows = rows.head(MAX_ROWS)
        self._table.show(rows, [i for i, name in enumerate(rows.Column) if name == chosen])
        advice = "Click one to set its type, order or missing codes." * editable
        if self._form.visible:
            advice = f"Selected: <b>{escape(chosen)}</b>"
        self._caption.object = f"{len(rows):,} of {len(every):,} columns. {advice}"


class Reading(View):
    """The options of `bfviz.load`. Changing one reads the file again."""

    watches = ("source", "unread")

    def build(self) -> Viewable:
        usual = "In place of the usual ones. If NA is a real value, list only the others, or a lone comma for none."
        self._fields = {
            "sheet": self._text("sheet", "By default, the largest."),
            "samples": self._menu("samples", {"Rows": "rows", "Columns": "columns"}),
            "decimal": self._menu("decimal", {"A point: 1.5": ".", "A comma: 1,5": ","}),
            "counts": self._text("counts", "For a table of frequencies."),
            "missing_values": self._text("missing_values", usual, pasted_names),
            "join_on": self._text("join_on", "The annotations' column that names the samples."),
        }
        upload = Upload(
            self.store, "Add sample annotations", self._annotate, multiple=False, sizing_mode="stretch_width"
        )
        self._inputs = parts.column(*map(self.add, self._fields.values()), upload, margin=(4, 0, 0, 0))
        self._without_file = parts.text("Open a table's own file to set how it is read.", "muted")
        self._refused = parts.text(kind="muted")
        self._give_up = parts.button("Leave it", self.store.give_up_unread)
        heading = parts.text("Reading the file", "heading")
        return parts.column(heading, self._refused, self._give_up, self._inputs, self._without_file)

    @property
    def _source(self) -> Source | None:
        return self.store.unread or self.store.source

    @property
    def _options(self) -> Mapping[str, Any]:
        return source.options if (source := self._source) else {}

    def _menu(self, option: str, choices: dict[str, str]) -> Field:
        return Field(
            self.store,
            option,
            words.label(option),
            shown=lambda: self._options.get(option, _AUTOMATIC),
            apply=lambda value: self.store.reread(**{option: value or None}),
            choices=lambda: {"Automatic": _AUTOMATIC} | choices,
        )

    def _text(self, option: str, hint: str, read: Callable[[str], Any] = str.strip) -> Field:
        def shown() -> str:
            value = self._options.get(option, "")
            return as_lines([value]) or "," if isinstance(value, list | tuple) else str(value)

        def apply(typed: str) -> None:
            self.store.reread(**{option: read(typed) if typed.strip() else None})

        return Field(self.store, option, words.label(option), shown=shown, apply=apply, hint=hint)

    def _annotate(self, files: UploadedFiles) -> None:
        if source := self._source:
            self.store.open(source.annotated(Source(files[0], uploads=(files,))))

    def refresh(self, changed: set[str]) -> None:
        source, unread = self._source, self.store.unread
        self._refused.visible = self._give_up.visible = bool(unread)
        if unread:
            self._refused.object = f'<b class="warn">For {escape(unread.path.name)}</b>, which could not be opened.'
        self.layout.styles = self.layout.styles | {"order": "-1" if unread else "0"}
        self._inputs.visible, self._without_file.visible = bool(source), not source
        self._fields["sheet"].layout.visible = bool(source and source.has_sheets)
        self._fields["join_on"].layout.visible = "annotations" in self._options
