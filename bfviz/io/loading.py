"""`bfviz.load`: from a file of any supported format to a Dataset."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import pandas as pd

from bfviz.errors import InputError
from bfviz.io import (
    expression,
    labelled,
    limits,
    matrices,
    matrix_market,
    plink,
    single_cell,
    vcf,
)
from bfviz.io.annotating import annotate, annotations_for
from bfviz.io.annotations import with_annotations
from bfviz.io.cleaning import MISSING, clean, text_of, titled, unique_names
from bfviz.io.dataset import Dataset, counted, listed
from bfviz.io.declared import declared_by_types
from bfviz.io.delimited import read_table
from bfviz.io.files import companion, read_lines, stem_and_suffix
from bfviz.io.formats import MAIN_OF, format_of
from bfviz.io.frequencies import expand, find_counts
from bfviz.io.genotypes import without_missing_codes
from bfviz.io.options import ReadOptions
from bfviz.io.orientation import orient
from bfviz.io.summaries import refuse_correlations
from bfviz.io.tables import TABLE_READERS, Source, as_path, plain_table
from bfviz.notes import Note

_MATRIX_READERS = {"hdf5": single_cell.read_hdf5, "mtx": matrix_market.read_mtx}


def load(
    path: Source,
    *,
    samples: str | None = None,
    annotations: Source | None = None,
    join_on: str | None = None,
    counts: str | None = None,
    missing_values: Iterable[str | float] | str | float | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Dataset:
    """Read a file, or clean a DataFrame, into a table with a row for each sample.

    Parameters
    ----------
    path
        A file in one of the formats of docs/formats.md, a folder of 10x files, or a DataFrame.
    samples
        ``"rows"`` or ``"columns"``, where the file does not tell.
    annotations
        A second file or DataFrame that describes the samples, joined by their names.
    join_on
        The column of the annotations that holds those names, where more than one could.
    counts
        The column that says how many samples each row stands for, or ``"none"`` to look for no such column.
    missing_values
        The cells that mean missing, in place of NA and its like. An empty cell always does.
    decimal
        The decimal mark, ``"."`` or ``","``, where the file does not tell.
    sheet
        The sheet of a workbook, or the object in an R file. By default it is the largest.

    Examples
    --------
    >>> import pandas as pd
    >>> load(pd.DataFrame({"dose": ["1", "2.5", "NA"], "arm": ["a", "b", "a"]})).frame["dose"].tolist()
    [1.0, 2.5, nan]
    """
    data = read(path, samples, annotations, counts, missing_values, sheet, join_on=join_on, decimal=decimal)
    rows, columns = data.frame.shape
    if rows < 2 or columns < 2:
        lack = f"{counted(rows, 'row')} of samples" if rows < 2 else f"{counted(columns, 'column')} of values"
        raise InputError(
            f"{data.name or 'The table'} has only {lack}, and a network needs at least two. "
            "Check that the file is whole, and that commas, tabs or semicolons separate its columns."
        )
    return data


def read(
    path: Source,
    samples: str | None = None,
    annotations: Source | None = None,
    counts: str | None = None,
    missing_values: Iterable[str | float] | str | float | None = None,
    sheet: str | None = None,
    only: Collection[str] | None = None,
    join_on: str | None = None,
    decimal: str | None = None,
) -> Dataset:
    """`load` for a table of any size, such as one new sample. Of a bed or VCF file, `only` these SNPs are read."""
    missing = _missing_words(missing_values)
    options = ReadOptions(samples, missing, decimal, sheet, only)
    notes: list[Note] = []
    if isinstance(path, pd.DataFrame):
        data = _from_frame(path, options, notes)
    else:
        data = _read_file(as_path(path), options, notes)
        data.name = Path(path).name
    if annotations is not None:
        annotate(data, annotations, options, join_on)
    elif join_on is not None:
        raise InputError("join_on names a column of the annotations, and there are none. Give them, or leave it out.")
    _tidy(data, missing)
    found = counts if counts is not None or data.expression or data.alleles else find_counts(data.frame, notes)
    if found and (found != "none" or found in data.frame.columns):
        data.frame, data.row_numbers = expand(data.frame, found, counts is None, notes), None
    used = {
        "samples": samples,
        "counts": counts,
        "missing_values": None if missing_values is None else missing,
        "decimal": decimal,
        "sheet": sheet,
        "annotations": Path(annotations).name if isinstance(annotations, str | os.PathLike) else None,
        "join_on": join_on,
    }
    data.options = {name: value for name, value in used.items() if value is not None}
    return data


def main_file(paths: Sequence[str | os.PathLike]) -> tuple[Path, Path | None]:
    """Among files given together, the one to load and the one to pass as its annotations, if any."""
    kinds = {path: "mtx" if path.is_dir() else _kind_among_others(path) for path in map(Path, paths)}
    plain = ("text", *TABLE_READERS, *labelled.PROGRAMS)  # Any of these may be the annotations.
    files = sorted(kinds, key=lambda path: (kinds[path] in plain, -path.stat().st_size))
    parts = [path for path in files if kinds[files[0]] == "mtx" and matrix_market.names_part_of(files[0], path)]
    tables = [path for path in files if stem_and_suffix(path)[1] not in MAIN_OF and path not in parts]
    if len(tables) > 2:
        raise InputError(
            f"Give one data file, and at most one of annotations, and not {listed(p.name for p in tables)}."
        )
    describing = (".cls", ".fam") if tables and kinds[tables[0]] == "vcf" else (".cls",)
    main, *others = tables + [path for path in files if path.suffix.lower() in describing] or files[:1]
    if others and others[0].suffix.lower() == ".cls" and stem_and_suffix(main)[1] == ".gct":
        others = [] if expression.classes_of(main) else others
    return main, next(iter(others), None)


def read_annotations(
    source: Source,
    names: Sequence[object],
    notes: list[Note],
    missing_values: Iterable[str | float] | str | float | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    join_on: str | None = None,
) -> pd.DataFrame:
    """The columns of an annotation file, with a row for each of these samples. The options are those of `load`."""
    options = ReadOptions(None, _missing_words(missing_values), decimal, sheet)
    return annotations_for(source, pd.Index(names), options, join_on, notes).frame


def _missing_words(missing_values: Iterable[str | float] | str | float | None) -> Collection[str]:
    given = [missing_values] if isinstance(missing_values, str | int | float) else missing_values
    return MISSING if given is None else [text_of(value) for value in given]


def _kind_among_others(path: Path) -> str:
    return "text" if stem_and_suffix(path)[1] in MAIN_OF and path.exists() else format_of(path)


def _from_frame(frame: pd.DataFrame, options: ReadOptions, notes: list[Note]) -> Dataset:
    turned = options.samples == "columns"
    sparse = matrices.sparse_columns(frame)
    if sparse.sum() * len(frame) > matrices.MOST_DENSE and not turned:
        data, frame = Dataset(frame.loc[:, sparse], notes, expression=True), frame.loc[:, ~sparse]
        data.declared = declared_by_types(frame)
        return with_annotations(data, clean(frame.copy(), options.missing, notes))
    limits.check_shape(*frame.shape[:: -1 if turned else 1])
    frame = frame.T if turned else frame
    declared = declared_by_types(frame)
    frame = clean(frame.copy(), options.missing, notes, options.stated_decimal)
    refuse_correlations(frame)
    return Dataset(frame, notes, samples=options.samples or "rows", expression=turned, declared=declared)


def _read_file(path: Path, options: ReadOptions, notes: list[Note]) -> Dataset:
    if path.is_dir():
        path = matrix_market.matrix_in(path)
    elif (suffix := stem_and_suffix(path)[1]) in MAIN_OF and path.exists():
        path = companion(path, MAIN_OF[suffix])
    kind = format_of(path)
    if kind in ("bed", "vcf"):
        return (plink.read_bed if kind == "bed" else vcf.read_vcf)(path, notes, options.only)
    if kind == "ped":
        return plink.read_ped(path, notes)
    if kind in _MATRIX_READERS:
        return _MATRIX_READERS[kind](path, options, notes)
    if kind == "text":
        lines = read_lines(path)
        if re.fullmatch(r'"?#1\.[23]"?\s*', lines[0]):
            return expression.read_gct(path, lines, options, notes)
        if any(line.lstrip('"').startswith(("!Series_title", "!series_matrix_table_begin")) for line in lines[:200]):
            return expression.read_geo(path, lines, options, notes)
        table = read_table(lines, options, notes)
    elif (table := plain_table(path, kind, options, notes)).expression:
        return table
    if table.frame.empty:
        raise InputError(f"{path.name} holds an empty table. Give one with a row for each sample.")
    refuse_correlations(table.frame)
    in_rows = "rows" if kind in ("arff", *labelled.PROGRAMS) else None  # as these formats define
    data = plink.from_table(table.frame, notes) or orient(table.frame, options.samples or in_rows, notes)
    if data.samples == "rows":
        data.declared, data.row_numbers = table.declared, table.row_numbers
    return data


def _tidy(data: Dataset, missing: Collection[str]) -> None:
    """Give the variables unique names, and say what is missing."""
    frame, notes = data.frame, data.notes
    names = unique_names(frame.columns, notes)
    data.annotations = names[len(names) - len(data.annotations) :]
    data.frame = frame = titled(frame, names)
    if matrices.sparse_columns(frame.iloc[:, :1]).any():
        frame = frame[data.annotations]
    elif not data.alleles:
        data.frame = frame = without_missing_codes(frame, notes)
    if absent := int(frame.isna().to_numpy().sum()):
        words = f"empty cells{' and ' * bool(missing)}{listed(missing, 3)}"
        cause = "failed calls" if data.alleles else f"{words} count as missing"
        notes.append(Note("missing_values", f"The data have {counted(absent, 'missing value')} ({cause})."))
