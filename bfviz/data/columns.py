"""A Dataset as one matrix of numbers, in which text is held as the codes of its levels."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bfviz.data.cleaning import is_number, number_of, text_of
from bfviz.data.dataset import listed
from bfviz.data.genotypes import allele_pairs, commonest_first

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+)?")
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
        if numeric.all():
            return cls(list(frame.columns), np.array(frame.to_numpy().T, float, order="C"))
        self = cls(list(frame.columns), np.empty(frame.shape[::-1]))
        self.values[numeric] = frame.loc[:, numeric].to_numpy().T
        texts, merged = frame.loc[:, ~numeric], []
        for i, dtype, cells in zip(
            np.flatnonzero(~numeric).tolist(), texts.dtypes, texts.to_numpy(object).T, strict=True
        ):
            if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
                codes = frame.iloc[:, i].cat.codes.to_numpy()
                self.values[i], self.labels[i] = np.where(codes < 0, np.nan, codes), [*map(text_of, dtype.categories)]
            elif self._add_text(i, cells):
                merged.append(self.names[i])
        if merged:
            notes.append(f"Spellings of one level, such as Yes and yes or AG and GA, were merged in {listed(merged)}.")
        return self

    def _add_text(self, i: int, cells: np.ndarray) -> bool:
        """Code a column of text, and say whether any spellings were merged."""
        codes, distinct = pd.factorize(cells)
        texts = [str(text) for text in distinct]
        if texts and all(_ISO_DATE.fullmatch(text) for text in texts):
            days = (pd.to_datetime(texts, format="ISO8601", errors="coerce") - pd.Timestamp(0)) / pd.Timedelta(days=1)
            self.values[i] = np.append(1970 + days.to_numpy() / 365.2425, np.nan)[codes]
            return False
        counts = np.bincount(codes[codes >= 0], minlength=len(texts)).tolist()
        keys = level_keys(texts)
        spelling = {keys[j]: texts[j] for j in np.argsort(counts, kind="stable") if keys[j] is not None}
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
    plain = text[:1] in "0123456789+-." and text[-1:] in "0123456789."
    return text_of(number) if plain and np.isfinite(number := number_of(text)) else text.casefold()
