"""Opening a file: what is asked of the user, what joins the open data, and which settings carry over."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any

from bfviz.data import OrientationError, load, prepare
from bfviz.errors import InputError
from bfviz.examples import EXAMPLES
from bfviz.session import words
from bfviz.session.origin import Origin
from bfviz.session.sources import Source
from bfviz.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

    from bfviz.data import Dataset, Prepared

# The options that say how a table becomes variables.
PREPARATION = (
    *("data_type", "levels", "rank_samples", "variables", "associated_with", "columns", "group", "missing"),
    *("adjust_for", "where", "sample_weights", "order", "missing_codes", "repeats", "series", "outliers"),
)
_EFFORT = ("seconds", "updates", "chains")  # These change how exact a result is, and not what it is a result of.
_WORDS = {spec.name: spec.metadata["words"] for spec in fields(Settings)}


@dataclass(frozen=True, eq=False)
class OpenData:
    """A table from its file to its variables. A saved run has only the `data`."""

    source: Source | None = None
    dataset: Dataset | None = None
    data: Prepared | None = None
    settings: Settings = field(default_factory=Settings)
    remark: str = ""  # for the user, on what the opening did unasked

    def origin(self, settings: Settings, ignoring: Collection[str] = ()) -> Origin:
        """These data under `settings`, less the options that a result does not depend on."""
        options = {"model": settings.model, "prior": settings.prior} | settings.changed()
        options = {name: value for name, value in options.items() if name not in (*ignoring, *_EFFORT)}
        if self.source and self.source.example:
            return Origin(self.source, EXAMPLES[self.source.example].title, options)
        return Origin(self.source or self.data, self.data and self.data.source or "Your data", options)

    @property
    def columns(self) -> set[str]:
        if self.dataset:
            return set(map(str, self.dataset.frame.columns))
        return set(self.data.names if self.data else ())


@dataclass(frozen=True, eq=False)
class Question:
    """What only the user can say about a file. Each answer is the label of a button and the source that it opens."""

    text: str
    answers: Mapping[str, Source]
    preview: pd.DataFrame | None = None


def open_table(
    source: Source, before: OpenData, settings: Settings | None, report: Callable[[str], None]
) -> OpenData | Question:
    """Read and prepare a file, with `settings` or else with those of `before` that suit it."""
    try:
        dataset = load(source.path, **source.options)
    except OrientationError as error:
        answers = {f"Each {way} is a sample": source.with_options(samples=f"{way}s") for way in ("row", "column")}
        return Question(f"Where are the samples in {source.path.name}? Here is its corner.", answers, error.preview)
    report("preparing the variables")
    opened = OpenData(source, dataset)
    if settings:
        return replace(opened, data=prepare(dataset, settings), settings=settings)
    wishes, unsuited = _wishes(before, opened)
    try:
        return _prepared(opened, wishes, unsuited)
    except InputError:
        # A choice made for other data must not keep a new file from opening.
        for_table = [option for option in wishes if option in PREPARATION]
        if not for_table or _same_file(before, opened):
            raise
        others = {option: value for option, value in wishes.items() if option not in for_table}
        return _prepared(opened, others, unsuited + for_table)


def open_upload(source: Source, before: OpenData, report: Callable[[str], None]) -> OpenData | Question:
    """As `open_table`, but a file that describes the samples of the open data may join them as their annotations."""
    if not (before.source and before.dataset) or "annotations" in source.options:
        return open_table(source, before, None, report)
    joined, name = before.source.annotated(source), source.path.name
    try:
        alone = open_table(source, before, None, report)
    except InputError as error:
        try:
            opened = open_table(joined, before, None, report)
        except InputError as second:
            either = f" Nor could it join the open samples. {second}"
            either *= _names_samples(before.dataset) and str(second) != str(error)
            raise InputError(f"{error}{either}") from None
        remark = f"{name} describes the samples that were open, so it has joined them."
        return replace(opened, remark=remark) if isinstance(opened, OpenData) else opened
    if isinstance(alone, OpenData) and _describes(alone, before):
        answers = {"Add it to them": joined, "Open it by itself": replace(source, may_annotate=False)}
        return Question(f"{name} has other columns for the samples that are open.", answers)
    return alone


def _describes(new: OpenData, old: OpenData) -> bool:
    """Whether a table names most of another's samples, and has none of its columns."""
    assert new.dataset and old.dataset
    shared = old.dataset.frame.index.isin(new.dataset.frame.index).mean()
    return _names_samples(old.dataset) and shared > 0.5 and new.columns.isdisjoint(old.columns)


def _names_samples(dataset: Dataset) -> bool:
    """Rows without names have numbers, which any two tables share."""
    return dataset.frame.index.dtype.kind not in "iu"


def _same_file(before: OpenData, after: OpenData) -> bool:
    return bool(before.source and after.source and before.source.path == after.source.path)


def _example_options(source: Source | None) -> Mapping[str, Any]:
    return EXAMPLES[source.example].options if source and source.example else {}


def _wishes(before: OpenData, after: OpenData) -> tuple[dict[str, Any], list[str]]:
    """What the user has set that carries over, and the options that have lost some or all of their columns.

    The preparation of one table carries over only to the same file, or to a table with most of the same columns.
    """
    gone = before.columns - after.columns
    related = _same_file(before, after) or 2 * len(gone) <= len(before.columns)
    from_example = {} if _same_file(before, after) else _example_options(before.source)
    wishes, unsuited = {}, []
    for option, value in before.settings.changed().items():
        if from_example.get(option) == value or (option in PREPARATION and not related):
            continue
        if option == "scale" and value is None and option in from_example:
            continue  # The example's scale has only followed a change of prior.
        left = value if value in _WORDS[option] else _without(value, gone)
        if left is not None:
            wishes[option] = left
        if left != value:
            unsuited.append(option)
    return wishes, unsuited


def _without(value: Any, gone: Collection[str]) -> Any:
    """An option's value less the columns that are gone, and less any pair with one. None if nothing is left."""
    if isinstance(value, str):
        return None if value in gone else value
    if isinstance(value, Mapping):
        return {column: each for column, each in value.items() if column not in gone} or None
    if isinstance(value, tuple):
        return tuple(item for item in value if _without(item, gone) == item) or None
    return value


def _prepared(opened: OpenData, wishes: Mapping[str, Any], unsuited: list[str]) -> OpenData:
    """An example's own options give way to the user's, and are left out altogether if the two do not go together."""
    own = dict(_example_options(opened.source))
    if "scale" in own and "prior" in wishes:
        own["scale"] = None  # A number for one prior's scale means nothing under another.
    try:
        settings = Settings.of(own | dict(wishes))
    except InputError:
        settings = Settings.of(wishes)
    remarks = []
    if labels := ", ".join(f"“{words.label(option)}”" for option in dict.fromkeys(unsuited)):
        remarks.append(f"What did not suit these data was taken out of {labels}.")
    if overruled := [words.spelled(name, value) for name, value in own.items() if getattr(settings, name) != value]:
        remarks.append(f"Your settings were kept. To see the example as it was meant, set {' and '.join(overruled)}.")
    remark = " ".join(remarks)
    return replace(opened, data=prepare(opened.dataset, settings), settings=settings, remark=remark)
