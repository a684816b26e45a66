"""A table as it was read."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bfviz.display import card
from bfviz.errors import InputError
from bfviz.notes import Note

if TYPE_CHECKING:
    from bfviz.io.declared import Declared


@dataclass(eq=False)
class Dataset:
    """What `bfviz.load` returns."""

    frame: pd.DataFrame = field(repr=False)  # samples x variables
    notes: list[Note] = field(default_factory=list)
    name: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    samples: str = "rows"  # where the file had them
    expression: bool = False  # an expression format, or a table with samples in columns
    annotations: list[str] = field(default_factory=list)  # columns that describe the samples, such as a phenotype
    alleles: dict[str, tuple[str, str]] = field(default_factory=dict, repr=False)  # SNP -> (counted, other)
    sites: pd.DataFrame | None = field(default=None, repr=False)  # chromosome and position, in the order of `alleles`
    declared: dict[str, "Declared"] = field(default_factory=dict, repr=False)  # by column, where the source says
    # Each sample's place under the file's header, from 1, counting blank and skipped rows. None if it is not a row.
    row_numbers: np.ndarray | None = field(default=None, repr=False)

    def _repr_html_(self) -> str:
        rows, columns = self.frame.shape
        heading = f"{self.name or 'A table'}: {counted(rows, 'sample')}, {counted(columns, 'column')}"
        return card(heading, self.notes, self.frame.iloc[:5, :12].astype(object))


class OrientationError(InputError):
    """Nothing in the file tells whether its samples are rows or columns. `preview` is its top left corner."""

    def __init__(self, message: str, preview: pd.DataFrame | None = None) -> None:
        super().__init__(message)
        self.preview = preview


def listed(names: Iterable[object], most: int = 5) -> str:
    """The first few names, for a note."""
    items = list(names)
    text = ", ".join(str(name)[:60] for name in items[:most])
    return text if len(items) <= most else f"{text} and {len(items) - most:,} more"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
