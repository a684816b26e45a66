"""Formats for expression matrices: GCT with CLS, and GEO series matrix."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import count
from pathlib import Path

import pandas as pd

from bfviz.errors import InputError
from bfviz.io.annotations import with_annotations
from bfviz.io.cleaning import clean, number_of
from bfviz.io.dataset import Dataset, counted
from bfviz.io.delimited import read_table
from bfviz.io.files import beside, read_lines
from bfviz.io.options import ReadOptions
from bfviz.io.orientation import transposed
from bfviz.io.splitting import fields
from bfviz.notes import Level, Note

_TAGGED = re.compile(r"([^:]*[^\W\d][^:]*?) ?: ?(.*)")  # A time or a ratio, such as 12:30, has no tag.


def read_gct(path: Path, lines: list[str], options: ReadOptions, notes: list[Note]) -> Dataset:
    sizes = [int(size) for size in re.findall(r"\d{1,12}", "".join(lines[1:2]))]
    if len(sizes) not in (2, 4):
        raise InputError(f"The second line of {path.name} must give the numbers of genes and samples, as GCT has it.")
    genes, samples, details, described = sizes if len(sizes) == 4 else (*sizes, 1, 0)
    table = read_table(["", "", *lines[2:3], *lines[3 + described :]], options, notes, "\t").frame
    if len(table) < genes or table.shape[1] != 1 + details + samples:
        raise InputError(
            f"{path.name} announces {genes:,} genes and {samples:,} samples, and holds {len(table):,} and "
            f"{table.shape[1] - 1 - details:,}. It is truncated, or its second line needs correcting."
        )
    data = transposed(table.iloc[:, 1:].set_axis(pd.Index(table.iloc[:, 0])), notes, details)
    rows = [fields(line, "\t") for line in lines[3 : 3 + described] if line.strip()]
    data = _described(data, {row[0]: row[1 + details :] for row in rows}, options.missing)
    if classes := classes_of(path):
        try:
            data = with_annotations(data, read_cls(classes, samples, notes))
        except InputError as error:
            notes.append(Note("classes_skipped", f"Skipped the classes. {error}", (), Level.FINDING))
    return data


def classes_of(gct: Path) -> Path | None:
    """The CLS file of the same name, or of its first part, as leukemia.cls is for leukemia_hgu95av2.gct."""
    near = [path for path in gct.parent.glob("*.cls") if gct.name.startswith(f"{path.stem}_")]
    return beside(gct, ".cls") or (near[0] if len(near) == 1 else None)


def read_cls(path: Path, samples: int, notes: list[Note]) -> pd.DataFrame:
    """The classes, or the numeric phenotypes, of so many samples in order."""
    lines = [line.strip() for line in read_lines(path) if line.strip()]
    columns: dict[str, list] = {}
    if lines[0].lower() == "#numeric":
        for title, values in zip(lines[1::2], lines[2::2], strict=False):
            columns[title.lstrip("# ")] = [number_of(value) for value in values.split()]
    elif len(lines) >= 3:
        names, labels = lines[1].lstrip("#").split(), " ".join(lines[2:]).split()
        columns["class"] = labels if set(labels) <= set(names) else _class_names(labels, names, notes)
    if not columns or any(len(values) != samples for values in columns.values()):
        raise InputError(f"{path.name} does not hold a label for each of the {samples:,} samples.")
    return pd.DataFrame(columns)


def _class_names(labels: list[str], names: list[str], notes: list[Note]) -> list[str]:
    """GenePattern takes label 0 for the first name. GSEA gives that name to whichever label comes first."""
    by_number = {str(i): name for i, name in enumerate(names)}
    by_appearance = dict(zip(dict.fromkeys(labels), names, strict=False))
    known = by_number if set(labels) <= by_number.keys() else by_appearance
    if disputed := [label for label, name in by_appearance.items() if known[label] != name]:
        label = disputed[0]
        fact = (
            f"In the CLS file, {label} is read as {known[label]}, as GenePattern does. GSEA would read it as "
            f"{by_appearance[label]}. To leave no doubt, write the classes' names in place of their numbers."
        )
        notes.append(Note("class_order", fact, ["class"], Level.FINDING))
    return [known.get(label, label) for label in labels]


def read_geo(path: Path, lines: list[str], options: ReadOptions, notes: list[Note]) -> Dataset:
    marks = [i for i, line in enumerate(lines) if line.lstrip('"').startswith("!series_matrix_table_")]
    if len(marks) != 2:
        raise InputError(f"{path.name} ends before its table does, so it is truncated. Download it again.")
    if marks[1] - marks[0] < 3:
        raise InputError(f"{path.name} describes its samples and has no values. GEO keeps them in supplementary files.")
    table = read_table([*[""] * (marks[0] + 1), *lines[marks[0] + 1 : marks[1]], ""], options, notes, "\t").frame
    data = transposed(table.iloc[:, 1:].set_axis(pd.Index(table.iloc[:, 0])), notes, 0)
    notes.append(Note("skipped_lines", f"Skipped {counted(marks[0], 'line')} that describe the series."))
    return _described(data, _characteristics(lines[: marks[0]], len(data.frame)), options.missing)


def _characteristics(lines: list[str], samples: int) -> dict[str, list[str]]:
    """The cells, such as "tissue: liver", by their tags. A line may hold different tags for different samples.

    A second channel's tags end in its name. Untagged lines, and a tag that a sample has twice, are numbered.
    """
    traits: dict[str, list[str]] = {}
    untagged: Counter[str] = Counter()
    for line in lines:
        if not (match := re.match(r'"?!Sample_characteristics(?:_ch1|_(ch\d))?', line)):
            continue
        channel = f" ({match[1]})" if match[1] else ""
        cells = fields(line, "\t")[1 : 1 + samples]
        tagged = [_TAGGED.fullmatch(cell) for cell in cells]
        untagged[channel] += any(cell and not parts for cell, parts in zip(cells, tagged, strict=True))
        for i, (cell, parts) in enumerate(zip(cells, tagged, strict=True)):
            tag, value = parts.groups() if parts else ("characteristics", cell)
            names = (f"{tag}{f' {n}' * (n > 1)}{channel}" for n in count(1 if parts else untagged[channel]))
            if value:
                name = next(name for name in names if name not in traits or not traits[name][i])
                traits.setdefault(name, [""] * samples)[i] = value
    return traits


def _described(data: Dataset, traits: dict[str, list[str]], missing: Collection[str]) -> Dataset:
    whole = {name: cells[: len(data.frame)] for name, cells in traits.items() if len(cells) >= len(data.frame)}
    return with_annotations(data, clean(pd.DataFrame(whole), missing, data.notes))
