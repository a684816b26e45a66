"""Choosing variables: by name, by variability, or by association with one of them."""

import difflib
import re
import warnings
from collections.abc import Sequence

import numpy as np

from bfviz.analysis.contingency import cross, g_squared
from bfviz.data.coding import blocks
from bfviz.data.columns import Columns
from bfviz.errors import InputError
from bfviz.io.dataset import counted, listed

_CONTROL = re.compile(r"AFFX|ERCC-\d|__[a-z]|N_(unmapped|multimapping|noFeature|ambiguous)")


def find(names: list[str], wanted: Sequence[str], notes: list[str]) -> list[int]:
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
        notes.append(f"Not in the data, so left out: {listed(absent, 20)}.")
    return places


def place_of(names: list[str], name: str, option: str) -> int:
    if name not in names:
        raise InputError(f"{option} names {name!r}, which is not a column. {_hint(name, names)}")
    return names.index(name)


def _hint(name: str, names: list[str]) -> str:
    near = difflib.get_close_matches(name, names[:50_000], n=1)
    return f"Did you mean {near[0]!r}?" if near else f"The columns are {listed(names)}."


def by_variability(table: Columns, places: list[int], notes: list[str]) -> list[int]:
    """`places` from the most variable down, without control probes."""
    if controls := [i for i in places if _CONTROL.match(table.names[i])]:
        notes.append(f"Left out {counted(len(controls), 'control probe')}: {listed(table.names[i] for i in controls)}.")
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
        notes.append("Variability is measured on the log scale.")
    return [places[j] for j in np.argsort(-spread[places], kind="stable")]


def association(values: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The evidence, as a normal deviate, that each row of codes or of normal scores depends on the target."""
    evidence = np.zeros(len(values))
    for block in blocks(*values.shape):
        z, df = (_correlation if values.dtype.kind == "f" else _g_squared)(values[block], target)
        evidence[block] = (np.cbrt(z / df) - 1 + 2 / (9 * df)) / np.sqrt(2 / (9 * df))  # Wilson and Hilferty
    return evidence


def _correlation(values: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    products = values * target
    return np.nansum(products, axis=1) ** 2 / np.maximum(1, np.isfinite(products).sum(axis=1)), np.ones(len(values))


def _g_squared(values: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return g_squared(cross(values, target)), np.maximum(1, values.max(axis=1).astype(int) * int(target.max()))
