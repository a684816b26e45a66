"""Reading a second file, or a DataFrame, that describes the samples."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from bfviz.errors import InputError
from bfviz.io import (
    expression,
    plink_people,
)
from bfviz.io.annotations import align, are_row_numbers, with_annotations
from bfviz.io.cleaning import clean, text_of, titled
from bfviz.io.dataset import Dataset
from bfviz.io.declared import declared_by_types
from bfviz.io.delimited import read_table
from bfviz.io.files import read_lines, stem_and_suffix
from bfviz.io.formats import format_of
from bfviz.io.options import ReadOptions
from bfviz.io.orientation import names_samples
from bfviz.io.tables import Source, as_path, plain_table
from bfviz.notes import Note


def annotate(data: Dataset, source: Source, options: ReadOptions, join_on: str | None) -> None:
    """Add the source's columns to `data`."""
    names = data.frame.index if str(source).lower().endswith(".cls") else _sample_names(data, join_on)
    added = annotations_for(source, names, ReadOptions(missing=options.missing), join_on, data.notes)
    if again := [name for name in data.annotations if name in added.frame.columns]:  # the user's file has the last word
        data.frame = data.frame.drop(columns=again)
        data.annotations = [name for name in data.annotations if name not in again]
    own = set(data.frame.columns)
    data.declared = {name: each for name, each in data.declared.items() if name not in again}
    data.declared |= {name: each for name, each in added.declared.items() if name not in own}
    with_annotations(data, added.frame)


def annotations_for(
    source: Source, names: pd.Index, options: ReadOptions, join_on: str | None, notes: list[Note]
) -> Dataset:
    """The source's columns, with a row for each of these samples, and what it declares about them."""
    known = set(map(text_of, names))
    options = replace(options, known_samples=known)
    suffix = "" if isinstance(source, pd.DataFrame) else stem_and_suffix(path := as_path(source))[1]
    if isinstance(source, pd.DataFrame):
        table = _annotation_frame(source, options, notes)
    elif suffix == ".cls":
        return Dataset(expression.read_cls(path, len(names), notes))
    elif suffix == ".fam":
        return Dataset(align(names, plink_people.fam_table(path, notes), notes))
    else:
        table = _annotation_file(path, options, notes)
    columns = align(names, table.frame, notes, join_on, names.name)
    if {"IID", "#IID"} & set(table.frame.columns):
        columns = plink_people.read_phenotypes(columns, suffix, notes)
    return Dataset(columns, declared=table.declared)


def _annotation_frame(source: pd.DataFrame, options: ReadOptions, notes: list[Note]) -> Dataset:
    frame = source.reset_index(drop=isinstance(source.index, pd.RangeIndex), allow_duplicates=True)
    frame = titled(frame, map(text_of, frame.columns))
    cleaned = clean(frame, options.missing, notes)
    for i, (_, cells) in enumerate(frame.items()):  # Cleaning would make the number 12.1 of the name 12.10.
        if cells.dtype.kind == "O" and cells.isin(options.known_samples).sum() > cleaned.iloc[:, i].nunique() / 2 > 5:
            cleaned.isetitem(i, cells)
    return Dataset(cleaned, declared=declared_by_types(frame))


def _annotation_file(path: Path, options: ReadOptions, notes: list[Note]) -> Dataset:
    kind, own = format_of(path), list[Note]()
    table = plain_table(path, kind, options, own)
    titles = list(table.frame.columns[:2])
    if sum(title in options.known_samples for title in table.frame.columns if not title.isdecimal()) > 2:
        raise InputError(f"{path.name} has a column for each sample. Annotations need a row for each.")
    if kind == "text" and any(title in options.known_samples for title in (*titles, "_".join(titles))):
        table = read_table(read_lines(path), options, own := [], headed=False)
    notes += own
    frame = table.frame
    headless = frame.shape[1] > 2 and list(frame.columns[:2]) == ["V1", "V2"]
    if headless and any({*map(text_of, names)} & {*options.known_samples} for names in _plink_names(frame)):
        several = [f"phenotype{i}" for i in range(1, frame.shape[1] - 1)]
        frame.columns = ["FID", "IID", *(several if len(several) > 1 else ["phenotype"])]
    return table


def _plink_names(frame: pd.DataFrame) -> list[pd.Series]:
    """The samples' names, if this is a phenotype file of PLINK's with no header, and so starts with FID and IID."""
    family, person = (frame[title].map(text_of) for title in ("V1", "V2"))
    return [person if person.is_unique else person[:0], family + "_" + person]


def _sample_names(data: Dataset, join_on: str | None) -> pd.Index:
    """The row names, or a column of identifiers if the rows are only numbered. The index's name is their title."""
    names, titles = data.frame.index, [text_of(title) for title in data.frame.columns]
    unnamed = isinstance(names, pd.RangeIndex)
    if data.expression and not unnamed or data.alleles:
        return names
    if join_on in titles:
        return pd.Index(data.frame.iloc[:, titles.index(join_on)], name=join_on)
    if unnamed or are_row_numbers(text_of(names.name), names):
        places = [i for i, title in enumerate(titles) if names_samples(title) and data.frame.iloc[:, i].nunique() > 2]
        if places:
            place = max(places, key=lambda i: (bool(titles[i]), data.frame.iloc[:, i].nunique()))
            return pd.Index(data.frame.iloc[:, place], name=titles[place])
    if unnamed:
        raise InputError("The data have no sample names to join the annotations by. Put them in the first column.")
    return names.rename(text_of(names.name))
