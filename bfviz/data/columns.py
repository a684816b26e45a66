"""A Dataset as one matrix of numbers, in which text is held as the codes of its levels."""

import unicodedata
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bfviz.io.cleaning import factorized, is_number, number_of, text_of, years_of
from bfviz.io.dataset import listed
from bfviz.io.genotypes import allele_pairs, commonest_first

_FEW_DATES = 10  # no more than this are batches, and keep their levels
# Words whose order is plain. It gives edges a sign, and lets the Gaussian model use the column.
_SCALES = [
    scale.split(", ")
    for scale in (
        "zero, none, very low, low, medium, moderate, normal, high, very high",
        "none, absent, mild, moderate, severe, present",
        "strongly disagree, disagree, somewhat disagree, neutral, somewhat agree, agree, strongly agree",
        "never, rarely, seldom, sometimes, often, usually, always",
        "very poor, poor, fair, good, very good, excellent",
        "small, medium, large",
        "control, case",
        "-, +, ++, +++",
        "i, ii, iii, iv",
    )
]


@dataclass
class Columns:
    names: list[str]
    values: np.ndarray  # (variables, samples) floats, NaN missing; a copy, which the steps of preparation overwrite
    labels: dict[int, list[str]] = field(default_factory=dict)  # of text columns, by code
    unordered: set[int] = field(default_factory=set)  # text columns whose levels have no direction

    @classmethod
    def of(cls, frame: pd.DataFrame, notes: list[str]) -> "Columns":
        """From a cleaned frame."""
        numeric = is_number(frame)
        if numeric.all() and len(frame) < 10_000:  # At once is quicker for many short columns, but may copy twice.
            return cls(list(frame.columns), np.array(frame.to_numpy().T, float, order="C"))
        self = cls(list(frame.columns), np.empty(frame.shape[::-1]))
        merged = []
        for i, (name, cells) in enumerate(frame.items()):
            if numeric[i]:
                self.values[i] = cells.to_numpy()
            elif getattr(cells.dtype, "ordered", False):
                self.values[i] = cells.cat.codes.where(cells.notna())
                self.labels[i] = [text_of(level) for level in cells.cat.categories]
            elif self._add_text(i, cells):
                merged.append(name)
        if merged:
            notes.append(f"Spellings of one level, such as Yes and yes or AG and GA, were merged in {listed(merged)}.")
        return self

    def _add_text(self, i: int, cells: pd.Series) -> bool:
        """Code a column of text, and say whether any spellings were merged."""
        codes, distinct = factorized(cells)
        texts = [str(text) for text in distinct]
        if len(texts) > _FEW_DATES and (years := years_of(texts)) is not None:
            self.values[i] = np.append(years, np.nan)[codes]
            return False
        counts = np.bincount(codes + 1, minlength=len(texts) + 1)[1:].tolist()
        keys = level_keys(texts)
        spelling = {
            keys[j]: texts[j] for j in np.lexsort(([-len(text) for text in texts], counts)) if keys[j] is not None
        }
        order = sorted(spelling, key=str)
        pairs = allele_pairs(texts)
        alleles = commonest_first(pairs, counts) if pairs else []
        if len(alleles) == 2:
            order.sort(key=lambda key: -str(key).split("/").count(alleles[0]))
        elif scale := next((scale for scale in _SCALES if set(order) <= set(scale)), None):
            order.sort(key=lambda key: scale.index(str(key)))
        else:
            self.unordered.add(i)
        code = {key: place for place, key in enumerate(order)}
        self.values[i] = np.array([code.get(key, np.nan) for key in [*keys, None]])[codes]
        self.labels[i] = [spelling[key] for key in order]
        return len(order) < len(texts) - keys.count(None)


def level_keys(texts: list[str]) -> list[str | None]:
    """What each text means as a level, so that spellings of one level are equal. None is a failed genotype call."""
    if len(texts) > 1 and all(len(text) == 2 for text in texts) and len(set("".join(texts).lower())) == 1:
        return ["".join(sorted(text)) for text in texts]  # AA, Aa and aa, in which the case is the allele
    if pairs := allele_pairs(texts):
        return ["/".join(pair) if pair else None for pair in pairs]
    return [_key(text) for text in texts]


def _key(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).removesuffix(".")
    plain = text[:1] in "0123456789+-." and text[-1:] in "0123456789."
    return text_of(number) if plain and np.isfinite(number := number_of(text)) else text.casefold()
