"""The covariates that a user names, as the columns of a regression. A number is a straight line, if that fits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from bfviz.data.choosing import place_of
from bfviz.data.columns import Columns, matching_codes, whole
from bfviz.data.covariates import residuals
from bfviz.errors import InputError
from bfviz.io.cleaning import number_of
from bfviz.io.dataset import counted, listed
from bfviz.io.limits import MAX_LEVELS
from bfviz.notes import Note
from bfviz.snp.study import Study

_PEOPLE_FOR_A_COLUMN = 5
_MOST_COLUMNS = 200
_MOST_BATCHES, _PEOPLE_FOR_A_BATCH = 12, 20  # So few whole numbers may be codes, so each is a level of its own.
_KNOTS = 4
_MISFIT = 0.01  # the p-value under which the trait shows that a covariate needs more columns


@dataclass(frozen=True, eq=False)
class Covariate:
    """A number, standardised and with a hinge at each of any `knots`, or an indicator for each level but the first."""

    name: str
    levels: list[str]  # none for a number
    centres: np.ndarray
    spread: float = 1.0
    knots: tuple[float, ...] = ()

    @classmethod
    def of(cls, cells: pd.Series, trait: np.ndarray | None = None) -> "Covariate":
        """Where a line leaves some of a number's effect on the `trait`, it bends, or whole numbers become levels."""
        table = Columns.of(cells.to_frame(), [])
        known = table.values[0][np.isfinite(table.values[0])]
        if not len(known):
            raise InputError(f"adjust_for names {cells.name}, which is known for nobody in the study. Leave it out.")
        distinct = len(np.unique(known))
        batches = whole(known) and 2 < distinct <= min(MAX_LEVELS, len(known) // _PEOPLE_FOR_A_BATCH)
        if table.labels.get(0) or batches and distinct <= _MOST_BATCHES:
            return cls._of_levels(table)
        chosen = cls(table.names[0], [], known.mean(keepdims=True), known.std() or 1.0)
        if trait is None:
            return chosen
        knots = np.unique(np.quantile(known, np.arange(1, _KNOTS + 1) / (_KNOTS + 1)))
        knots = knots[(known.min() < knots) & (knots < known.max())]
        curve = replace(chosen, centres=_hinged(known[None], knots).mean(axis=1), knots=tuple(knots))
        for wider in [curve, cls._of_levels(table)] if batches else [curve]:
            if _fits_better(wider.columns(cells), chosen.columns(cells), trait):
                chosen = wider
        return chosen

    @classmethod
    def _of_levels(cls, table: Columns) -> "Covariate":
        levels, codes = table.as_text(0)
        return cls(table.names[0], levels, np.bincount(codes[codes >= 0], minlength=len(levels))[1:] / sum(codes >= 0))

    def columns(self, cells: pd.Series) -> np.ndarray:
        """(width, people), with NaN for a missing cell or a level that the study did not have."""
        table = Columns.of(cells.to_frame(), [])
        if self.levels:
            texts, codes = table.as_text(0)
            level = np.array([*(next(iter(matching_codes(self.levels, text)), -1) for text in texts), -1])[codes]
            values = np.where(level < 0, np.nan, level == np.arange(1, len(self.levels))[:, None])
        elif labels := table.labels.get(0):
            values = np.array([*map(number_of, labels), np.nan])[table.codes(0)][None]
        else:
            values = table.values
        values = _hinged(np.where(np.isinf(values), np.nan, values), np.array(self.knots))
        return (values - self.centres[:, None]) / self.spread


def _hinged(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    return np.vstack([values, *(np.maximum(values - knot, 0) for knot in knots)])


def _fits_better(wide: np.ndarray, narrow: np.ndarray, trait: np.ndarray) -> bool:
    """Whether the `wide` columns explain more of the trait than the `narrow` ones do, by an F test."""
    known = ~np.isnan(trait + narrow[0])
    added, free = len(wide) - len(narrow), known.sum() - len(wide) - 1
    if added < 1 or known.sum() < _PEOPLE_FOR_A_BATCH * len(wide) or not np.ptp(trait[known]):
        return False
    before, after = ((residuals(trait[None, known], each[:, known]) ** 2).sum() for each in (narrow, wide))
    return bool(
        fdtrc(added, free, max(before - after, 0) / added / max(after / free, 1e-12 * trait[known].var())) < _MISFIT
    )


def covariate_table(study: Study, names: Sequence[str]) -> pd.DataFrame:
    """The named columns, by person. A name may also be a SNP's, to look for signals beyond it."""
    table = pd.DataFrame(index=study.people.index)
    for name in names:
        if name == study.trait.name:
            raise InputError(f"{name} is the trait, so adjust_for cannot name it.")
        if name not in study.people.columns and len(rows := np.flatnonzero(study.snps.snp == name)):
            table[name] = study.part(rows[:1]).read().counts()[0]
        elif study.people.columns.empty:
            raise InputError(f"adjust_for names {name!r}, which is not a column. Give annotations that hold it.")
        else:
            place_of(list(study.people.columns), name, "adjust_for")
            table[name] = study.people[name].array
    return table


def covariate_columns(covariates: Sequence[Covariate], table: pd.DataFrame) -> np.ndarray:
    """(k, people). A covariate that the table lacks is NaN."""
    cells = table.reindex(columns=[each.name for each in covariates])
    return np.vstack([np.empty((0, len(table))), *(each.columns(cells[each.name]) for each in covariates)])


def check_width(covariates: Sequence[Covariate], people: int) -> None:
    """Refuse covariates that leave too little to test, such as a name for each person."""
    if sum(len(each.centres) for each in covariates) > min(people / _PEOPLE_FOR_A_COLUMN, _MOST_COLUMNS):
        widest = max(covariates, key=lambda each: len(each.centres))
        cause = f"{widest.name} is text with {len(widest.levels):,} levels ({listed(widest.levels, 3)}). "
        raise InputError(
            f"The covariates are too many for {people:,} people. {cause * (len(widest.levels) > 2)}"
            "Name fewer in adjust_for, merge levels, or correct any text among numbers."
        )


def covariate_notes(study: Study, table: pd.DataFrame, lacking: int) -> list[Note]:
    """Who was left out for want of a covariate, and which columns played no part."""
    notes = []
    if lacking:
        gaps = list(table.columns[table.isna().any()])
        fact = f"Left out {counted(lacking, 'sample')} with a covariate unknown ({listed(gaps)})."
        notes.append(Note("unknown_covariates", fact, gaps))
    if ignored := [name for name in study.idle_columns if name not in table.columns]:
        fact = f"Ignored these columns, which are neither SNPs nor chosen as covariates: {listed(ignored, 30)}."
        notes.append(Note("ignored_columns", fact, ignored))
    return notes
