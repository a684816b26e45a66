"""What the dashboard calls each option and its values. Controls, notes and advice all take their words from here."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bfviz.data import COLUMN_TYPES
from bfviz.errors import InputError, OptionError
from bfviz.models import MODELS
from bfviz.notes import Note
from bfviz.settings import PRIOR_NAMES

# An option that is not listed is called by its keyword, as in "Graph prior" for `graph_prior`.
_LABELS = {
    "model": "Kind of network",
    "delta": "Degrees of freedom δ",
    "tau": "Scale τ",
    "epsilon": "Averaging window ε",
    "theta": "Ewens θ",
    "max_clique": "Largest clique",
    "max_parents": "Most parents",
    "published": "As published",
    "required": "Required edges",
    "forbidden": "Forbidden edges",
    "known": "Known edges",
    "seconds": "Budget in seconds",
    "updates": "Budget in updates",
    "variables": "Variables to use",
    "columns": "Treat as",
    "order": "Order of levels",
    "where": "Keep rows where",
    "group": "Subject column",
    "repeats": "Rows of one subject",
    "series": "Rows follow in time",
    "outliers": "Extreme rows",
    "missing": "Missing values",
    "maf": "MAF",
    "phenotype": "Trait",
    "samples": "Samples are in",
    "counts": "Count column",
    "missing_values": "Words that mean missing",
    "decimal": "Decimal mark",
    "join_on": "Join annotations on",
    "start": "Edges to begin with",
    "tiers": "Tiers in time",
    "sample_weights": "Survey weights",
    "rank_samples": "Rank within samples",
}
_VALUES: dict[str, Mapping[str, str]] = {
    "model": {name: model.title for name, model in MODELS.items()},
    "prior": PRIOR_NAMES,
    "data_type": {"categorical": "Tables of levels", "gaussian": "Regression"},
    "columns": {kind: kind.capitalize() for kind in COLUMN_TYPES} | {"ignore": "Leave out"},
    "group": {"none": "None"},
    "samples": {"rows": "Rows", "columns": "Columns"},
    "repeats": {"merge": "Merge them", "within": "Use changes within subjects", "both": "Use means and changes"},
    "missing": {"impute": "Estimate them", "level": "Make them a level", "drop": "Drop their rows"},
}
_MOST_LISTED = 4


def label(option: str) -> str:
    """The label of an option's control."""
    return _LABELS.get(option, option.replace("_", " ").capitalize())


def value_in_words(option: str, value: Any) -> str:
    """A value as its control shows it."""
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, str) and option == "known":
        return Path(value).name
    if isinstance(value, str):
        return "Automatic" if value == "auto" else _VALUES.get(option, {}).get(value, value)
    if isinstance(value, Mapping):
        value = [f"{column}: {value_in_words(option, each)}" for column, each in value.items()]
    if isinstance(value, list | tuple):
        items = [" – ".join(item) if isinstance(item, list | tuple) else str(item) for item in value[:_MOST_LISTED]]
        more = f" and {len(value) - _MOST_LISTED:,} more" if len(value) > _MOST_LISTED else ""
        return ", ".join(items) + more or "none"
    return "its default" if value is None else f"{value:.3g}" if isinstance(value, float) else str(value)


def spelled(option: str, value: Any) -> str:
    """An option with its value, to follow the word "set" in a note."""
    return f"“{label(option)}” to {value_in_words(option, value)}"


def worded(note: str) -> str:
    """A note in the dashboard's words. Those of older saved runs are plain sentences."""
    return note.worded(spelled) if isinstance(note, Note) else note


def refusal(error: InputError) -> str:
    """An error in the dashboard's words."""
    return f"{label(error.option)} {error.complaint}" if isinstance(error, OptionError) else str(error)


def action(note: Note) -> str:
    """The label of a button that takes a note's advice."""
    return note.purpose[3].upper() + note.purpose[4:] if note.purpose.startswith("To ") else "Set it"
