"""Columns that describe the samples, such as a phenotype, joined by sample name."""

import re
from collections.abc import Callable, Iterable

import pandas as pd

from bfviz.errors import InputError
from bfviz.io.cleaning import text_of
from bfviz.io.dataset import Dataset, counted, listed, quoting


def _loosely(name: str) -> str:
    """A name without what tools do to it: a folder and .bam, R's X prefix and dots, case, and lost zeros."""
    name = re.sub(r"^.*/|(\.sorted)?\.(bam|cel|sam)(\.gz)?$", "", name.casefold())
    return re.sub(r"[\W_]", ".", re.sub(r"^x?0*(?=\d)", "", name))


def align(names: Iterable[object], table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """The rows of `table` for these samples, in their order, by whichever of its columns names the most of them."""
    samples = [text_of(name) for name in names]
    spellings: list[Callable[[str], str]] = [str, _loosely]
    found, place, spelling = max(
        (
            (
                len({*map(spelling, samples)} & {spelling(text_of(cell)) for cell in table.iloc[:, place]} - {""}),
                place,
                spelling,
            )
            for spelling in spellings
            for place in range(min(table.shape[1], 50))
        ),
        key=lambda match: (match[0], table.columns[match[1]] == "IID"),
    )
    if not found:
        raise InputError(
            f"The annotations name none of the samples ({listed(samples, 3)}). Give them a column with these names."
        )
    keys = pd.Index([spelling(text_of(cell)) for cell in table.iloc[:, place]])
    wanted = pd.Index([spelling(name) for name in samples])
    rest = table.iloc[:, [i for i, name in enumerate(table.columns) if i != place and name != "FID"]].set_axis(keys)
    rest = rest[
        keys.isin(wanted)
        & (keys != "")
        & ~rest.set_axis(range(rest.shape[1]), axis=1).reset_index().duplicated().to_numpy()
    ]
    if rest.index.has_duplicates:
        twice = rest.index[rest.index.duplicated()].unique()
        raise InputError(f"The annotations have differing rows for {listed(twice)}. Keep one row for each sample.")
    if lacking := [name for name, key in zip(samples, wanted, strict=True) if key not in rest.index]:
        notes.append(f"The annotations lack {counted(len(lacking), 'sample')}.{quoting(lacking)}")
    if spare := len(set(keys)) - found:
        notes.append(f"Skipped the annotations of {counted(spare, 'sample')} that the data do not have.")
    return rest.reindex(wanted).set_axis(samples)


def with_annotations(data: Dataset, columns: pd.DataFrame) -> Dataset:
    """`data` with these columns, whose rows are in the same order, added at its right."""
    if columns.shape[1]:
        data.frame = pd.concat([data.frame, columns.set_axis(data.frame.index)], axis=1)
        data.annotations += list(columns.columns)
        data.notes.append(f"Added what is known of the samples: {listed(columns.columns, 10)}.")
    return data
