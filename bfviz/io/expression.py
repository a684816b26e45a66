"""Formats for expression matrices: GCT with CLS, and GEO series matrix."""

import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from bfviz.errors import InputError
from bfviz.io.annotations import with_annotations
from bfviz.io.cleaning import clean, number_of
from bfviz.io.dataset import Dataset, counted
from bfviz.io.delimited import read_table
from bfviz.io.files import beside, read_lines
from bfviz.io.orientation import transposed
from bfviz.io.splitting import fields


def read_gct(path: Path, lines: list[str], missing: Collection[str], notes: list[str]) -> Dataset:
    sizes = [int(size) for size in re.findall(r"\d{1,12}", "".join(lines[1:2]))]
    if len(sizes) not in (2, 4):
        raise InputError(f"The second line of {path.name} must give the numbers of genes and samples, as GCT has it.")
    genes, samples, details, described = sizes if len(sizes) == 4 else (*sizes, 1, 0)
    table = read_table(["", "", *lines[2:3], *lines[3 + described :]], missing, notes, "\t")
    if len(table) < genes or table.shape[1] != 1 + details + samples:
        raise InputError(
            f"{path.name} announces {genes:,} genes and {samples:,} samples, and holds {len(table):,} and "
            f"{table.shape[1] - 1 - details:,}. It is truncated, or its second line needs correcting."
        )
    data = transposed(table.iloc[:, 1:].set_axis(pd.Index(table.iloc[:, 0])), notes, details)
    rows = [fields(line, "\t") for line in lines[3 : 3 + described] if line.strip()]
    data = _described(data, {row[0]: row[1 + details :] for row in rows}, missing)
    if classes := classes_of(path):
        try:
            data = with_annotations(data, read_cls(classes, samples))
        except InputError as error:
            notes.append(f"Skipped the classes. {error}")
    return data


def classes_of(gct: Path) -> Path | None:
    """The CLS file of the same name, or of its first part, as leukemia.cls is for leukemia_hgu95av2.gct."""
    near = [path for path in gct.parent.glob("*.cls") if gct.name.startswith(f"{path.stem}_")]
    return beside(gct, ".cls") or (near[0] if len(near) == 1 else None)


def read_cls(path: Path, samples: int) -> pd.DataFrame:
    """The classes, or the numeric phenotypes, of so many samples in order."""
    lines = [line.strip() for line in read_lines(path) if line.strip()]
    columns: dict[str, list] = {}
    if lines[0].lower() == "#numeric":
        for title, values in zip(lines[1::2], lines[2::2], strict=False):
            columns[title.lstrip("# ")] = [number_of(value) for value in values.split()]
    elif len(lines) >= 3:
        names, labels = lines[1].lstrip("#").split(), " ".join(lines[2:]).split()
        by_number = {str(i): name for i, name in enumerate(names)}
        # Labels that are neither the names nor their numbers take the names in order of appearance.
        known = by_number if set(labels) <= by_number.keys() else dict(zip(dict.fromkeys(labels), names, strict=False))
        columns["class"] = labels if set(labels) <= set(names) else [known.get(label, label) for label in labels]
    if not columns or any(len(values) != samples for values in columns.values()):
        raise InputError(f"{path.name} does not hold a label for each of the {samples:,} samples.")
    return pd.DataFrame(columns)


def read_geo(path: Path, lines: list[str], missing: Collection[str], notes: list[str]) -> Dataset:
    marks = [i for i, line in enumerate(lines) if line.lstrip('"').startswith("!series_matrix_table_")]
    if len(marks) != 2:
        raise InputError(f"{path.name} ends before its table does, so it is truncated. Download it again.")
    if marks[1] - marks[0] < 3:
        raise InputError(f"{path.name} describes its samples and has no values. GEO keeps them in supplementary files.")
    table = read_table([*[""] * (marks[0] + 1), *lines[marks[0] + 1 : marks[1]], ""], missing, notes, "\t")
    data = transposed(table.iloc[:, 1:].set_axis(pd.Index(table.iloc[:, 0])), notes, 0)
    traits: dict[str, list[str]] = {}
    for line in lines[: marks[0]]:
        if line.lstrip('"').startswith("!Sample_characteristics"):
            for i, cell in enumerate(fields(line, "\t")[1 : 1 + len(data.frame)]):
                key, _, value = cell.partition(":") if ":" in cell else ("characteristics", "", cell)
                if value:  # a line may hold different keys for different samples
                    traits.setdefault(key.strip(), [""] * len(data.frame))[i] = value.strip()
    notes.append(f"Skipped {counted(marks[0], 'line')} that describe the series.")
    return _described(data, traits, missing)


def _described(data: Dataset, traits: dict[str, list[str]], missing: Collection[str]) -> Dataset:
    whole = {name: cells[: len(data.frame)] for name, cells in traits.items() if len(cells) >= len(data.frame)}
    return with_annotations(data, clean(pd.DataFrame(whole), missing, data.notes))
