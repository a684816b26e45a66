"""A Dataset as one matrix of numbers, in which text is held as the codes of its levels."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bfviz.data import scales
from bfviz.io.cleaning import factorized, is_number, number_of, text_of, years_of
from bfviz.io.dataset import listed
from bfviz.io.declared import Declared
from bfviz.io.genotypes import allele_pairs, commonest_first
from bfviz.notes import Note

FEW_DATES = 10  # No more dates than this are batches, and keep their levels.
_MANY_NAMES = 10_000
_TIME_OF_DAY = re.compile(r"\d+:\d+")


@dataclass
class Columns:
    """The table that the steps of preparation work on, in place. They name a column by its place in `names`."""

    names: list[str]
    values: np.ndarray  # (columns, rows) floats, with NaN for a missing cell
    index: pd.Index  # the rows' names
    labels: dict[int, list[str]] = field(default_factory=dict)  # of text columns, by code
    unordered: set[int] = field(default_factory=set)  # columns whose levels have no direction
    declared: dict[int, Declared] = field(default_factory=dict)  # what the file or the user has stated
    dates: set[int] = field(default_factory=set)  # columns of dates, held as years
    serial: set[int] = field(default_factory=set)  # those of the dates that are held as a spreadsheet's days instead
    timed: set[int] = field(default_factory=set)  # those of the dates that also give a time of day
    unanswered: dict[int, list[float | str]] = field(default_factory=dict)  # what stood for no answer, and is now NaN
    protected: set[int] = field(default_factory=set)  # columns that an option names, which no guess may remove
    aside: dict[int, str] = field(default_factory=dict)  # columns that cannot be variables, and why
    clock: np.ndarray | None = None  # each row's time, if times are evenly spaced or show a series
    subjects: np.ndarray | None = None  # each row's subject, if subjects have several rows
    subjects_source: str = ""  # the column that names those subjects

    @classmethod
    def of(cls, frame: pd.DataFrame, notes: list[Note]) -> "Columns":
        """A copy of a cleaned frame."""
        numeric = is_number(frame)
        if numeric.all() and len(frame) < 10_000:  # At once is quicker for many short columns, but may copy twice.
            return cls(list(frame.columns), np.array(frame.to_numpy().T, float, order="C"), frame.index)
        self = cls(list(frame.columns), np.empty(frame.shape[::-1]), frame.index)
        merged = []
        for i, (name, cells) in enumerate(frame.items()):
            if numeric[i]:
                self.values[i] = cells.to_numpy()
            elif getattr(cells.dtype, "ordered", False):
                self.values[i] = cells.cat.codes.where(cells.notna())
                self.labels[i] = [text_of(level) for level in cells.cat.categories]
                self.declared[i] = Declared("ordinal")
            elif self._add_text(i, cells):
                merged.append(name)
        if merged:
            fact = f"Spellings of one level, such as Yes and yes or AG and GA, were merged in {listed(merged)}."
            notes.append(Note("spellings", fact, merged))
        return self

    @property
    def rows(self) -> int:
        return self.values.shape[1]

    def named(self, places: Iterable[int]) -> list[str]:
        """The names of the columns at these places."""
        return [self.names[i] for i in places]

    def kind(self, i: int) -> str:
        """The column's stated type, or "" if none is stated."""
        return self.declared[i].kind if i in self.declared else ""

    def unclaimed(self, places: Iterable[int]) -> list[int]:
        """Those of these columns that a guess may still remove or replace."""
        return [i for i in places if i not in self.protected and i not in self.aside]

    def keep_rows(self, kept: np.ndarray) -> None:
        """Drop the rows where the mask `kept` is false."""
        self.values, self.index = self.values.compress(kept, axis=1), self.index[kept]
        self.clock = None if self.clock is None else self.clock[kept]
        self.subjects = None if self.subjects is None else self.subjects[kept]

    def keep_levels(self, i: int, codes: Sequence[int]) -> None:
        """Give a text column these of its levels, in this order. The cells of any other become missing."""
        new_codes = np.full(len(self.labels[i]) + 1, np.nan)
        new_codes[list(codes)] = range(len(codes))
        self.values[i] = new_codes[self.codes(i)]
        self.labels[i] = [self.labels[i][code] for code in codes]

    def codes(self, i: int) -> np.ndarray:
        """A text column as integers, with -1 for a missing cell."""
        return np.nan_to_num(self.values[i], nan=-1).astype(int)

    def as_text(self, i: int) -> tuple[list[str], np.ndarray]:
        """Any column as its distinct texts, and each cell's place among them or -1."""
        if i in self.labels:
            return self.labels[i], self.codes(i)
        codes, numbers = pd.factorize(self.values[i], sort=True)
        return [text_of(number) for number in numbers], codes

    def order_by_wording(self, i: int) -> None:
        """Put the levels of an unordered text column in order, if their labels show one."""
        if i in self.unordered and (order := scales.order_of([word_key(label) for label in self.labels[i]])):
            self.keep_levels(i, order)
            self.unordered.remove(i)

    def extend(self, names: Sequence[str], values: np.ndarray) -> range:
        """Add columns, and give their places."""
        self.names = [*self.names, *names]
        self.values = np.vstack([self.values, values])
        return range(len(self.names) - len(names), len(self.names))

    def _add_text(self, i: int, cells: pd.Series) -> bool:
        """Code a column of text, and say whether any spellings were merged."""
        codes, distinct = factorized(cells)
        texts = [str(text) for text in distinct]
        if len(texts) > FEW_DATES and (years := years_of(texts)) is not None:
            self.values[i] = np.append(years, np.nan)[codes]
            self.dates.add(i)
            if len({time[0] for text in texts[:1000] if (time := _TIME_OF_DAY.search(text))}) > FEW_DATES:
                self.timed.add(i)
            return False
        if len(texts) == len(cells) > _MANY_NAMES:  # These are identifiers or remarks, with no spellings to merge.
            self.values[i], self.labels[i] = codes, texts
            self.unordered.add(i)
            return False
        counts = np.bincount(codes + 1, minlength=len(texts) + 1)[1:].tolist()
        keys = level_keys(texts)
        commonest_last = np.lexsort(([-len(text) for text in texts], counts))
        spelling = {keys[j]: texts[j] for j in commonest_last if keys[j] is not None}
        order = sorted(spelling, key=str)
        pairs = allele_pairs(texts)
        alleles = commonest_first(pairs, counts) if pairs else []
        if len(alleles) == 2:
            order.sort(key=lambda key: -str(key).split("/").count(alleles[0]))
        else:
            self.unordered.add(i)
        code = {key: place for place, key in enumerate(order)}
        self.values[i] = np.array([code.get(key, np.nan) for key in [*keys, None]])[codes]
        self.labels[i] = [spelling[key] for key in order]
        if len(order) <= scales.MOST_LEVELS:
            self.order_by_wording(i)
        return len(order) < len(texts) - keys.count(None)


def level_keys(texts: list[str]) -> list[str | None]:
    """What each text means as a level, so that spellings of one level are equal. None is a failed genotype call."""
    if len(texts) > 1 and all(len(text) == 2 for text in texts) and len(set("".join(texts).lower())) == 1:
        return ["".join(sorted(text)) for text in texts]  # In AA, Aa and aa, the letter case is the allele.
    if pairs := allele_pairs(texts):
        return ["/".join(pair) if pair else None for pair in pairs]
    return [word_key(text) for text in texts]


def word_key(text: str) -> str:
    """Text in lower case with no final full stop, and a number in its shortest form."""
    text = unicodedata.normalize("NFKC", text).removesuffix(".")
    plain = text[:1] in "0123456789+-." and text[-1:] in "0123456789."
    return text_of(number) if plain and np.isfinite(number := number_of(text)) else text.casefold()


def matching_codes(labels: list[str], cell: str | float) -> list[int]:
    """The codes of the levels that a user means by this value: one, or none."""
    text = text_of(cell)
    if text in labels:
        return [labels.index(text)]
    *keys, key = level_keys([*labels, text])
    return [keys.index(key)] if key in keys else []


def whole(values: np.ndarray) -> bool:
    """Whether every cell that is not missing is a whole number."""
    return not (values % 1 > 0).any()


def distinct_values(values: np.ndarray) -> np.ndarray:
    """A column's values in order, once each and without NaN."""
    return np.unique(values[~np.isnan(values)])
