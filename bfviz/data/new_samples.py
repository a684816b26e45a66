"""New samples, treated as the fitted ones were: for prediction."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from bfviz.data import alleles, answers, reshaping, sparse
from bfviz.data.coding import Coding, absent
from bfviz.data.columns import Columns, level_keys, matching_codes
from bfviz.engine.joint import with_terms
from bfviz.errors import InputError
from bfviz.io.cleaning import number_of, years_of
from bfviz.io.dataset import Dataset, counted, listed
from bfviz.io.loading import Source, read
from bfviz.notes import Level, Note

if TYPE_CHECKING:
    from bfviz.data.prepared import Prepared


def read_new(fitted: Prepared, rows: Source) -> Dataset:
    """A file in whichever orientation shows the fitted variables: a few new samples give little else to go by."""
    wanted = _columns_of(fitted)
    options: dict[str, Any] = {"missing_values": fitted.load_options.get("missing_values"), "only": wanted}
    options["counts"] = "none"  # Each row gets one prediction, even if it stands for several samples.
    data = read(rows, samples="rows", **options)
    turned = not data.alleles and wanted.isdisjoint(_known_as(wanted, list(data.frame.columns)))
    return read(rows, samples="columns", **options) if turned else data


def encode(fitted: Prepared, data: Dataset) -> tuple[np.ndarray, list[Note]]:
    """(p, m) values like `fitted.values`, and notes."""
    data = alleles.matched(data, alleles.variants_of(fitted))
    notes = list(data.notes)
    table = _as_table(fitted, data, notes)
    places = {name: i for i, name in enumerate(table.names)}
    lacking = [name for name in fitted.names if name not in places]
    if len(lacking) == fitted.p:
        raise InputError(f"The new samples have none of the network's variables, such as {listed(fitted.names, 3)}.")
    if fitted.ranking:
        fitted.ranking.apply(table)
    values = np.full((fitted.p, table.rows), np.nan if fitted.gaussian else -1, fitted.values.dtype)
    unseen = []
    for row, (name, coding) in enumerate(zip(fitted.names, fitted.codings, strict=True)):
        if (i := places.get(name)) is None:
            continue
        if coding.unanswered:
            answers.blank(table, i, coding.unanswered)
        cells = _as_fitted(table, i, coding)
        values[row] = coding.score(cells) if fitted.gaussian else coding.encode(cells)
        if (absent(values[row]) & ~np.isnan(table.values[i])).any():
            unseen.append(name)
    if lacking:
        fact = f"The new samples lack {counted(len(lacking), 'variable')}: {listed(lacking)}."
        notes.append(Note("lacking_variables", fact, lacking))
    if unseen:
        fact = f"Levels that the network has not seen count as missing, in {listed(unseen)}."
        notes.append(Note("unseen_levels", fact, unseen, Level.FINDING))
    return values, notes


def encode_covariates(fitted: Prepared, data: Dataset) -> np.ndarray:
    """(k, m) values like `fitted.covariates`. What the new samples lack is 0, the fitted samples' mean."""
    if fitted.transformed or not fitted.adjustments:  # Changes within a subject say nothing of one new row.
        return np.zeros((len(fitted.covariates), len(data.frame)))
    table = _as_table(fitted, data, [])
    if fitted.depth:
        fitted.depth.add_to(table)
    if fitted.ranking:
        fitted.ranking.apply(table)
    columns = np.empty((0, table.rows))
    for covariate in fitted.adjustments:
        cells = np.full(table.rows, np.nan)
        if covariate.name in table.names:
            answers.blank(table, i := table.names.index(covariate.name), covariate.coding.unanswered)
            cells = _as_fitted(table, i, covariate.coding)
        columns = with_terms(covariate.joint, np.vstack([columns, covariate.columns(cells)]))
    return columns


def _columns_of(fitted: Prepared) -> set[str]:
    """The names of the columns that new samples should have."""
    sources = [name for recipe in fitted.recipes for name in recipe.sources]
    return {*fitted.names, *fitted.adjusted_for, *sources, *(fitted.shares.measures if fitted.shares else ())}


def _as_table(fitted: Prepared, data: Dataset, notes: list[Note]) -> Columns:
    data = sparse.for_new_samples(data, _columns_of(fitted), every_gene=fitted.ranking is not None)
    table = Columns.of(data.frame, notes)
    table.names = _known_as(_columns_of(fitted), table.names)
    reshaping.follow(table, fitted.recipes)
    if fitted.shares:
        fitted.shares.apply(table)
    return table


def _known_as(own: set[str], names: list[str]) -> list[str]:
    """New columns' names, in the letter case of the fitted ones."""
    unmatched = {name.casefold(): name for name in sorted(own - set(names))}
    return [name if name in own else unmatched.pop(name.casefold(), name) for name in names]


def _as_fitted(table: Columns, i: int, coding: Coding) -> np.ndarray:
    """A new column's cells as the numbers that `coding` expects. Infinity stands for a level that it never saw."""
    if i not in table.labels and not coding.is_text:
        return table.values[i]
    texts, codes = table.as_text(i)
    if coding.is_text:
        numbers = [_level_of(text, coding) for text in texts]
    else:
        years = years_of(texts)
        numbers = [number_of(text) for text in texts] if years is None else years.tolist()
    return np.array([*numbers, np.nan])[codes]


def _level_of(text: str, coding: Coding) -> float:
    """Texts are looked up one at a time, or a stray word would stop AG from being read as a genotype."""
    points = coding.points if coding.kind == "text" else range(len(coding.labels))
    labels = coding.labels[: len(points)]
    if codes := matching_codes(labels, text):
        return points[codes[0]]
    failed_call = level_keys([*labels, text])[-1] is None
    return np.inf if coding.kind == "text" and not failed_call else np.nan
