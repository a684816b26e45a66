"""Finding who is a case and who is a control."""

import re

import numpy as np
import pandas as pd

from bfviz.data.choosing import place_of
from bfviz.data.columns import Columns
from bfviz.errors import InputError
from bfviz.io.cleaning import text_of
from bfviz.io.dataset import counted, listed

DISEASE_NAME = re.compile(r"(pheno(type)?|case.?control|case|disease|affect(ed|ion)|outcome|status)(.?status)?", re.I)
SEX_NAME = re.compile(r"sex|gender|male|female", re.I)
_CONTROL = re.compile(r"controls?|ctrl|healthy|normal|unaffected|no|n|false|negative|absent", re.I)
LEAST_IN_GROUP = 5


def find_disease(tables: list[pd.DataFrame], name: str | None, notes: list[str]) -> pd.Series:
    """The column `name`, or the only one that can be meant, from the first table that has it.

    It comes as two ordered categories, control then case.
    """
    columns = [str(column) for table in tables for column in table.columns]
    if name is None:
        name = _only_candidate(next((table for table in tables if table.shape[1]), tables[0]))
    place_of(columns, name, "phenotype")
    table = next(table for table in tables if name in table.columns)
    coded = Columns.of(table[[name]], notes)
    values, labels = coded.values[0], coded.labels.get(0)
    if labels is None:  # PLINK writes -9 for unknown, and 0 too beside its 1 and 2
        values[values == -9] = np.nan
        if set(values[~np.isnan(values)]) == {0, 1, 2}:
            values[values == 0] = np.nan
            notes.append(f"In {name}, 0 counts as unknown, as it does for PLINK.")
    found = np.unique(values[~np.isnan(values)])
    words = [labels[int(value)] if labels else text_of(value) for value in found]
    if len(found) != 2:
        raise InputError(
            f"{name} has {counted(len(found), 'distinct value')} ({listed(words) or 'none'}), and a case-control "
            "study needs two. Recode it, or name another column as the phenotype."
        )
    if _CONTROL.fullmatch(words[1]):
        found, words = found[::-1], words[::-1]
    codes = np.select([values == found[0], values == found[1]], [0, 1], -1)
    controls, cases = np.bincount(codes[codes >= 0]).tolist()
    if min(controls, cases) < LEAST_IN_GROUP:
        raise InputError(
            f"The study has {counted(cases, 'case')} and {counted(controls, 'control')}, and needs at least "
            f"{LEAST_IN_GROUP} of each. Check the column {name}."
        )
    notes.append(f"The disease is {name}: {cases:,} cases ({words[1]}) and {controls:,} controls ({words[0]}).")
    if unknown := len(codes) - cases - controls:
        notes.append(f"Left out {counted(unknown, 'sample')} whose {name} is unknown.")
    return pd.Series(pd.Categorical.from_codes(codes, words, ordered=True), table.index, name=name)


def _only_candidate(table: pd.DataFrame) -> str:
    others = [name for name in table.columns if not SEX_NAME.fullmatch(name)]
    named = [name for name in others if DISEASE_NAME.fullmatch(name)]
    two_valued = [name for name in others if table[name].nunique() == 2]
    for candidates in (named, two_valued, others):
        if len(candidates) == 1:
            return candidates[0]
    if not others:
        raise InputError(
            "The study does not say who is a case. Give annotations: a table of sample names and their phenotype."
        )
    raise InputError(
        f"Several columns could be the disease: {listed(two_valued or others, 10)}. Name one as phenotype."
    )
