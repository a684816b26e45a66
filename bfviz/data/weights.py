"""Survey weights. Who gets into a sample may depend on two variables at once, which would link them."""

import math
import re

import numpy as np
import pandas as pd

from bfviz.data.bookkeeping import set_aside
from bfviz.data.columns import Columns, distinct_values
from bfviz.data.rows import drop_lacking
from bfviz.errors import InputError
from bfviz.io.dataset import listed
from bfviz.notes import Level, Note

_WEIGHT = r"[ _.-]?(weights?|wg?h?t)"
# The last are the names in NHANES, the ESS, IPUMS and the GSS.
_SURE_NAME = re.compile(
    rf"(sampling|survey|svy|design|post[ _.-]?strat\w*|rak(ed?|ing)){_WEIGHT}"
    r"|wt(mec|int)(\dyr|prp)|pspwght|anweight|perwt|wtss(all|nr|ps|nrps)",
    re.I,
)
_LIKELY_NAME = re.compile(rf"(sample|person|final){_WEIGHT}|[dp]weight", re.I)  # These may also be masses.
_POSSIBLE_NAME = re.compile(_WEIGHT, re.I)
_OTHER_WEIGHTS = re.compile(r"weight|wg?h?t|^w[\d_]", re.I)  # such as replicate weights
_SIZE_NAME = re.compile(r"height|length|width|girth|waist|bmi|diameter|volume", re.I)
_WITH_SIZE = 0.3  # a correlation
_NARROW = 0.3  # a standard deviation. That of adults' weights is about 0.2 of their mean.
_FEW_STRATA = 24  # as of sex by age
_SAMPLED_ROWS = 5000
_SCALED = 0.005  # Weights are often scaled to a mean of 1, which a mass has to within this only by chance.
_COVERED = 0.9  # of the rows. Weights that fewer have are for a part of the survey.


def guess_weights(table: Columns, places: list[int], usable: bool, notes: list[Note]) -> int | None:
    """The place of the column that plainly holds survey weights, which is set aside with any others of its kind.

    If there is none, or weights are not `usable`, a column that may hold them gets a question.
    """
    names = (_SURE_NAME, _LIKELY_NAME, _POSSIBLE_NAME)
    named = [i for i in table.unclaimed(places) if any(name.fullmatch(table.names[i]) for name in names)]
    named = [i for i in named if _are_amounts(table, i) and len(distinct_values(table.values[i])) > 1]
    scaled = [i for i in named if _are_scaled(table.values[i])]
    plain = [i for i in named if _SURE_NAME.fullmatch(table.names[i]) or i in scaled and not _is_mass(table, i, named)]
    if plain:  # The ESS has dweight beside its other weights. Alone, it may be a dry weight.
        plain = [i for i in named if i in plain or table.names[i].lower() == "dweight"]
    covering = [i for i in plain if np.mean(table.values[i] > 0) >= _COVERED]
    if usable and covering:
        # Each further adjustment of weights makes them vary more, so those that vary most are the final ones.
        best = min(covering, key=lambda i: _effective_rows(np.nan_to_num(table.values[i])))
        name, table.aside[best] = table.names[best], "of survey weights"
        fact = f"Took {name} for survey weights, as the way in which rows were sampled could otherwise make edges."
        undo = {"columns": dict.fromkeys(table.named(plain), "keep")}
        notes.append(Note("guessed_weights", fact, [name], Level.FINDING, "To count every row alike", undo))
        set_aside(table, set(plain) - {best}, "other_weights", "of other survey weights", notes)
        return best
    for i in [i for i in named if i in plain or i in scaled or _LIKELY_NAME.fullmatch(table.names[i])][:1]:
        name = table.names[i]
        fact = f"{name} is read as a variable. Does it hold survey weights for these rows?"
        notes.append(Note("unused_weights", fact, [name], Level.FINDING, "To weight by it", {"sample_weights": name}))
    return None


def _are_amounts(table: Columns, i: int) -> bool:
    return not (i in table.labels or i in table.dates or (table.values[i] < 0).any())


def _are_scaled(values: np.ndarray) -> bool:
    """Whether these have a mean of 1 that is far closer than their spread would give. Codes 0, 1 and 2 do not count."""
    if np.isnan(values).all():
        return False
    error = abs(np.nanmean(values) - 1)
    return bool(error < min(_SCALED, np.nanstd(values) / np.sqrt(len(values)) / 20) and (values % 1 > 0).any())


def _is_mass(table: Columns, i: int, named: list[int]) -> bool:
    """Whether a column with a mean of 1 is a measurement that was scaled, by the other columns or by its spread.

    Survey weights with so little spread hardly move a correlation, so to mistake them for a mass does little harm.
    """
    sample = table.values[:, :: -(-table.rows // _SAMPLED_ROWS)]
    others = [j for j in range(len(table.names)) if j not in named and j not in table.labels]
    if any(_are_scaled(table.values[j]) and not _OTHER_WEIGHTS.search(table.names[j]) for j in others):
        return True
    sizes = [j for j in others if _SIZE_NAME.search(table.names[j])]
    if (pd.DataFrame(sample[[i, *sizes]].T).corr("spearman").to_numpy()[0, 1:] > _WITH_SIZE).any():
        return True
    return bool(np.nanstd(sample[i]) < _NARROW and len(distinct_values(sample[i])) > _FEW_STRATA)


def _effective_rows(weights: np.ndarray) -> float:
    """Kish's effective sample size."""
    shares = weights / weights.max()
    return float(shares.sum() ** 2 / (shares @ shares))


def drop_unweighted(table: Columns, i: int, notes: list[Note]) -> None:
    """Check a column of survey weights, and drop the rows that have none."""
    if not _are_amounts(table, i):
        held = f"text, such as {listed(table.labels[i], 3)}" if i in table.labels else "negative numbers or dates"
        raise InputError(f"sample_weights names {table.names[i]}, which holds {held}. Weights are numbers from 0 up.")
    table.values[i, table.values[i] == 0] = np.nan
    drop_lacking(table, [i], "a weight", notes)


def weights_of(table: Columns, i: int, notes: list[Note]) -> np.ndarray:
    """A column's survey weights, with a mean of 1."""
    weights = table.values[i] / table.values[i].max()
    effective = _effective_rows(weights)
    fact = f"Weighted by {table.names[i]}, the {table.rows:,} rows count as {math.floor(effective + 0.5):,} in tests."
    level = Level.FINDING if effective < table.rows / 4 else Level.ROUTINE
    notes.append(Note("weights", fact, [table.names[i]], level))
    return weights / weights.mean()
