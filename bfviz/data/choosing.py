"""Choosing variables: by name, by variability, or by association with one of them."""

import difflib
import re
import warnings
from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri

from bfviz.data.coding import blocks
from bfviz.data.columns import Columns, distinct_values
from bfviz.data.contingency import cross, g_squared
from bfviz.data.covariates import residuals
from bfviz.errors import InputError
from bfviz.io.dataset import counted, listed
from bfviz.notes import Level, Note

ASSOCIATED = 50  # how many variables associated_with keeps, unless told
_FALSE_DISCOVERIES = 0.05
_MILD_CHOICE = 2  # Choosing from no more than this many times as many hardly changes the odds of an edge.
_TEMPTING = 2  # A pair with a smaller normal deviate gets no edge anyway.
CONTROL = re.compile(r"AFFX|ERCC-\d|__[a-z]|N_(unmapped|multimapping|noFeature|ambiguous)")


def find(names: list[str], wanted: Sequence[str], notes: list[Note]) -> list[int]:
    """The places of the wanted names. Case is forgiven, and a gene's symbol finds its probes, as in GATA3|X58072_at."""
    exact = {name: [i] for i, name in enumerate(names)}
    loose: dict[str, list[int]] = {}
    if not exact.keys() >= set(wanted):
        for i, name in enumerate(names):
            for part in {name, *re.split(r"\|| ?/// ?", name)}:
                loose.setdefault(part.casefold(), []).append(i)
    found = {name: exact.get(name) or loose.get(name.strip().casefold(), []) for name in wanted if name.strip()}
    places = list(dict.fromkeys(i for matches in found.values() for i in matches))
    if absent := [name for name, matches in found.items() if not matches]:
        if len(places) < 2:
            raise InputError(f"The data have no variable named {listed(absent)}. {_hint(absent[0], names)}")
        notes.append(Note("absent", f"Not in the data, so left out: {listed(absent, 20)}.", absent, Level.FINDING))
    return places


def place_of(names: list[str], name: str, option: str) -> int:
    """The place of the column that an option names, or an error that suggests the nearest name."""
    if name not in names:
        raise InputError(f"{option} names {name!r}, which is not a column. {_hint(name, names)}")
    return names.index(name)


def _hint(name: str, names: list[str]) -> str:
    near = difflib.get_close_matches(name, names[:50_000], n=1)
    return f"Did you mean {near[0]!r}?" if near else f"The columns are {listed(names)}."


def by_variability(table: Columns, places: list[int], notes: list[Note]) -> list[int]:
    """`places` from the most variable down, without control probes."""
    if controls := [i for i in places if CONTROL.match(table.names[i])]:
        names = table.named(controls)
        notes.append(
            Note("control_probes", f"Left out {counted(len(names), 'control probe')}: {listed(names)}.", names)
        )
        places = sorted(set(places) - set(controls))
    numbers = np.array([i for i in places if i not in table.unordered], int)
    some = table.values[numbers[:: max(1, len(numbers) // 2000)], :2000]
    some = some[~np.isnan(some)]
    # Intensities and counts have a long right tail. Logged values stay small, and centred ones are half negative.
    logged = len(some) and some.max() > 50 and (some < 0).mean() < 0.4
    floor = float(np.median(-some[some < 0])) if logged and some.min() < 0 else 0.0  # the size of background noise
    spread = np.zeros(len(table.names))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        for block in blocks(len(numbers), table.values.shape[1]):
            values = table.values[numbers[block]]
            spread[numbers[block]] = np.nanvar(np.log1p(np.maximum(values, floor)) if logged else values, axis=1)
    for i in table.unordered:
        counts = np.unique(table.values[i][~np.isnan(table.values[i])], return_counts=True)[1]
        spread[i] = 1 - ((counts / counts.sum()) ** 2).sum()
    if logged:
        notes.append(Note("log_variability", "Variability is measured on the log scale."))
    return [places[j] for j in np.argsort(-spread[places], kind="stable")]


def association(
    values: np.ndarray,
    target: np.ndarray,
    ordered: np.ndarray | None = None,
    target_ordered: bool = True,
    covariates: np.ndarray | None = None,
) -> np.ndarray:
    """The evidence, as a normal deviate, that each row of `values` depends on the target.

    The values are those of `Prepared`. Under the regression score, `ordered` and `target_ordered` say which variables
    are not unordered levels, and `covariates` are held fixed.
    """
    z, df = np.zeros(len(values)), np.ones(len(values))
    if values.dtype.kind != "f":
        for block in blocks(*values.shape):
            z[block] = g_squared(cross(values[block], target))
            df[block] = np.maximum(1, values[block].max(axis=1).astype(int) * int(target.max()))
    else:
        known = ~np.isnan(target)
        held = np.empty((0, known.sum())) if covariates is None else covariates[:, known]
        aim = _basis(target[known], target_ordered, held)
        df *= max(len(aim), 1)
        for block in blocks(*values.shape):
            part = values[block][:, known]
            left = residuals(part, held)
            shares = ((left @ aim.T) ** 2).sum(axis=1) / (left**2).sum(axis=1).clip(1e-12)
            freedom = ((~np.isnan(part)).sum(axis=1) - len(held) - 2 - len(aim) / 2).clip(0)
            z[block] = -freedom * np.log1p(-shares.clip(max=1 - 1e-12))  # Bartlett's form of Wilks' test
        for v in np.flatnonzero(~ordered) if ordered is not None else ():
            own = _basis(values[v, known], False, held)
            z[v], df[v] = (~np.isnan(values[v, known])).sum() * ((own @ aim.T) ** 2).sum(), df[v] * max(len(own), 1)
    exact = -ndtri(chdtrc(df, z.clip(1e-12)).clip(1e-300, 1 - 1e-12))
    return exact + np.where(exact > 37, np.cbrt(z / df) * np.sqrt(4.5 * df), 0)  # Past that, the tail is rounded to 0.


def by_chance(evidence: np.ndarray, searched: int) -> np.ndarray:
    """A mask of the chosen variables whose `association` chance could give, as the best of so many `searched`.

    A network knows only the variables in it, so it would take these for findings. The test is Benjamini and Hochberg's.
    """
    if searched <= _MILD_CHOICE * len(evidence):
        return np.zeros(len(evidence), bool)
    best_first = np.sort(evidence)[::-1]
    passing = ndtr(-best_first) <= _FALSE_DISCOVERIES * np.arange(1, len(evidence) + 1) / searched
    return evidence < best_first[passing].min(initial=np.inf)


def barred_pairs(
    values: np.ndarray, ordered: np.ndarray, target: int, doubtful: np.ndarray, covariates: np.ndarray
) -> np.ndarray:
    """(m, 2) places of the pairs that get no edge, as chance may be why the `doubtful` go with the target."""
    if not len(doubtful):
        return np.empty((0, 2), int)
    values = values if values.dtype.kind == "f" else np.where(values < 0, np.nan, values)
    alike = _alike_by_choice(values, values[target], doubtful, covariates)
    return np.unique(np.sort([*([target, v] for v in doubtful), *alike[ordered[alike].all(axis=1)]]), axis=0)


def _alike_by_choice(
    values: np.ndarray, target: np.ndarray, doubtful: np.ndarray, covariates: np.ndarray
) -> np.ndarray:
    """(m, 2) pairs of a `doubtful` row of `values` and any other, which look linked only as both go with the target.

    Variables that were chosen for a chance likeness to one variable are somewhat like each other, but not given it.
    """

    def deviates(held: np.ndarray) -> np.ndarray:
        left = residuals(values, held)
        left /= np.linalg.norm(left, axis=1, keepdims=True).clip(1e-12)
        return np.abs(left[doubtful] @ left.T) * np.sqrt(values.shape[1])

    alone, given = deviates(covariates), deviates(np.vstack([covariates, residuals(target[None], covariates)]))
    needed = -ndtri(_FALSE_DISCOVERIES / alone.size)
    first, second = np.nonzero((alone > _TEMPTING) & (given < np.minimum(alone, needed)))
    return np.column_stack([doubtful[first], second])


def _basis(values: np.ndarray, ordered: bool, covariates: np.ndarray) -> np.ndarray:
    """Orthonormal rows that span what the covariates leave of one variable."""
    columns = values[None]
    if not ordered:
        columns = np.where(np.isnan(values), np.nan, values == distinct_values(values)[1:, None])
    _, sizes, directions = np.linalg.svd(residuals(columns, covariates), full_matrices=False)
    return directions[sizes > 1e-6]
