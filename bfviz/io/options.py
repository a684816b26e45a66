"""The options of `bfviz.load`, as the readers take them."""

from collections.abc import Collection
from dataclasses import dataclass

from bfviz.errors import InputError
from bfviz.io.cleaning import MISSING
from bfviz.io.decimals import Decimal


@dataclass(frozen=True)
class ReadOptions:
    """None leaves the matter to the file."""

    samples: str | None = None
    missing: Collection[str] = MISSING
    decimal: str | None = None
    sheet: str | None = None
    only: Collection[str] | None = None  # of a bed or VCF file, the SNPs to read
    known_samples: Collection[str] = ()  # for annotations: names that must stay as they are written

    def __post_init__(self) -> None:
        if self.samples not in (None, "rows", "columns"):
            raise InputError(f'samples cannot be {self.samples!r}. Use "rows" or "columns".')
        if self.decimal not in (None, ".", ","):
            raise InputError(f'decimal cannot be {self.decimal!r}. Use "." or ",".')

    @property
    def stated_decimal(self) -> Decimal:
        """The user's decimal mark, or a point that the cells may overrule."""
        return Decimal(self.decimal or ".", self.decimal is not None)
