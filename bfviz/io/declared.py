"""What a file, or a DataFrame, says about its own columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import pandas as pd

from bfviz.io.cleaning import text_of

Kind: TypeAlias = Literal["", "number", "ordinal", "nominal", "text", "date", "options"]


@dataclass(frozen=True)
class Declared:
    """What the source says of one column. It has the last word over any guess, and the user's options over it.

    Attributes
    ----------
    kind
        ``"number"``: a measurement, and not a code. ``"ordinal"``: an ordered pandas category, or numbers.
        ``"nominal"``: levels without an order, even if they are numbers. ``"text"``: words, even if they look like
        numbers. ``"date"``: ISO text. ``"options"``: text that lists ticked options, such as ``1,4``.
        It is empty where the source does not say.
    label
        The variable's longer name, such as the wording of a question.
    levels
        The texts of its levels in the source's order. That order is a scale only if the kind is ``"ordinal"``.
    value_labels
        The label of each numeric code. If every value has one, the cells hold the labels, and otherwise the codes.
    missing
        The codes that the source declares to be missing. Their cells are empty already.
    """

    kind: Kind = ""
    label: str = ""
    levels: tuple[str, ...] = ()
    value_labels: Mapping[float, str] = field(default_factory=dict)
    missing: tuple[str, ...] = ()


def declared_by_types(frame: pd.DataFrame) -> dict[str, Declared]:
    """What the types of a DataFrame's columns declare: categories and dates."""
    declared = {}
    for name, dtype in zip(frame.columns, frame.dtypes, strict=True):
        if isinstance(dtype, pd.CategoricalDtype):
            declared[text_of(name)] = _category(dtype)
        elif dtype.kind == "M":
            declared[text_of(name)] = Declared("date")
    return declared


def _category(dtype: pd.CategoricalDtype) -> Declared:
    levels = tuple(map(text_of, dtype.categories))
    if dtype.ordered:
        return Declared("ordinal", levels=levels)
    # Words become categories unasked, in R and in pandas, and may still be a scale. Numbers do so only on purpose.
    numbered = pd.to_numeric(pd.Series(levels, dtype=object), errors="coerce").notna().all()
    return Declared("nominal" if numbered else "", levels=levels)
