"""Finding the trait: who is a case and who is a control, or each person's number."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from bfviz.data.choosing import place_of
from bfviz.data.columns import Columns
from bfviz.errors import InputError
from bfviz.io.cleaning import text_of
from bfviz.io.dataset import counted, listed
from bfviz.io.plink_people import UNKNOWN
from bfviz.notes import Note

TRAIT_NAME = re.compile(
    r"(pheno(type)?|trait|case.?control|case|disease|affect(ed|ion)|outcome|status)(.?status)?", re.I
)
SEX_NAME = re.compile(r"sex|gender|male|female", re.I)
_CONTROL = re.compile(
    r"controls?|ctrl|healthy|normal|unaffected|n|false|negative|absent|non.*|(no|not)([\W_].*)?", re.I
)
_CASE = re.compile(r"cases?|patients?|affected|diseased?|ill|sick", re.I)
LEAST_IN_GROUP = 5
_LEAST_NUMBERS = 5  # Fewer distinct numbers are more likely codes, such as 9 for unknown, than a measure.


def choose_trait(given: pd.DataFrame, own: pd.DataFrame, covariates: Collection[str]) -> str:
    """The only column that can be meant, among the annotations that were `given` and the study's `own` columns."""
    ours, theirs = (
        [name for name in table.columns if name not in covariates and not SEX_NAME.fullmatch(name)]
        for table in (own, given)
    )
    if theirs and (named := _named(ours)) and not _named(theirs):
        # Annotations replace the study's own phenotype, unless they look like a file of covariates.
        several_measures = len(theirs) > 1 and not _two_valued(given, theirs)
        if several_measures or any(name in given.columns for name in covariates):
            return named[0]
    table, others = (given, theirs) if theirs else (own, ours)
    for candidates in (_named(others), _two_valued(table, others), others):
        if len(candidates) == 1:
            return candidates[0]
    if not others:
        raise InputError(
            "The study does not say who is a case. Give annotations: a table of sample names and their phenotype."
        )
    raise InputError(
        f"Several columns could be the trait: {listed(_two_valued(table, others) or others, 10)}. "
        "Name one as phenotype."
    )


def read_trait(people: pd.DataFrame, name: str, notes: list[Note]) -> pd.Series:
    """The column `name`: as two ordered categories, control then case, or as numbers."""
    place_of(list(people.columns), name, "phenotype")
    coded = Columns.of(people[[name]], notes)
    values, labels = coded.values[0], coded.labels.get(0)
    if labels is None:
        _blank_unknown(values, name, notes)
    found = np.unique(values[~np.isnan(values)])
    words = [labels[int(value)] if labels else text_of(value) for value in found[:100]]
    if labels is None and len(found) >= _LEAST_NUMBERS:
        trait = pd.Series(values, people.index, name=name)
    elif len(found) == 2:
        if _CONTROL.fullmatch(words[1]) and not _CONTROL.fullmatch(words[0]) or _CASE.fullmatch(words[0]):
            found, words = found[::-1], words[::-1]
        codes = np.select([values == found[0], values == found[1]], [0, 1], -1)
        trait = pd.Series(pd.Categorical.from_codes(codes, words, ordered=True), people.index, name=name)
    else:
        raise InputError(
            f"{name} has {counted(len(found), 'distinct value')} ({listed(words) or 'none'}). A disease needs two, and "
            f"a measure at least {_LEAST_NUMBERS} numbers. Recode it, or name another column as the phenotype."
        )
    if unknown := int(trait.isna().sum()):
        notes.append(Note("unknown_trait", f"Left out {counted(unknown, 'sample')} whose {name} is unknown.", [name]))
    return trait


def is_disease(trait: pd.Series) -> bool:
    """Whether a trait is cases and controls, and not a number."""
    return isinstance(trait.dtype, pd.CategoricalDtype)


def as_numbers(trait: pd.Series) -> np.ndarray:
    """1 for a case and 0 for a control, or the measure itself. NaN is unknown."""
    return (trait.cat.codes.where(trait.notna()) if is_disease(trait) else trait).to_numpy(float)


def describe(trait: pd.Series) -> str:
    """Who was studied, as in "640 cases (yes) and 560 controls (no)"."""
    if not is_disease(trait):
        return f"a number for {trait.count():,} people, from {trait.min():.3g} to {trait.max():.3g}"
    (control, controls), (case, cases) = trait.value_counts(sort=False).items()
    return " and ".join(
        counted(int(size), noun) + f" ({level})" * (level != noun)
        for size, noun, level in ((cases, "case", case), (controls, "control", control))
    )


def check_enough(trait: pd.Series) -> None:
    """Refuse a study that is too small to test anything."""
    if is_disease(trait):
        enough, needed = trait.value_counts().min() >= LEAST_IN_GROUP, f"{LEAST_IN_GROUP} of each"
    else:
        enough, needed = trait.count() >= 2 * LEAST_IN_GROUP and trait.nunique() > 1, f"{2 * LEAST_IN_GROUP} who differ"
    if not enough:
        raise InputError(
            f"The study has {describe(trait)}, and needs at least {needed}. Check the column {trait.name}, and that "
            "the covariates are known."
        )


def _blank_unknown(values: np.ndarray, name: str, notes: list[Note]) -> None:
    """PLINK writes -9 for unknown, and 0 too beside its 1 and 2. Among other negative numbers, -9 is a measure."""
    others = values[np.isfinite(values) & (values != UNKNOWN)]
    if (others >= 0).all() or len(np.unique(others)) < _LEAST_NUMBERS:
        values[values == UNKNOWN] = np.nan
    values[np.isinf(values)] = np.nan
    if set(values[~np.isnan(values)]) == {0, 1, 2}:
        values[values == 0] = np.nan
        notes.append(Note("phenotype_zero", f"In {name}, 0 counts as unknown, as it does for PLINK.", [name]))


def _named(names: list[str]) -> list[str]:
    return [name for name in names if TRAIT_NAME.fullmatch(name)]


def _two_valued(table: pd.DataFrame, names: list[str]) -> list[str]:
    return [name for name in names if table[name].nunique() == 2]
