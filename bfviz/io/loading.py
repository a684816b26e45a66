"""`bfviz.load`: from a file of any supported format to a Dataset."""

import os
import re
import zipfile
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from bfviz.errors import InputError
from bfviz.io import expression, h5ad, limits, plink, plink_people, sheets, vcf
from bfviz.io.annotations import align, with_annotations
from bfviz.io.cleaning import MISSING, clean, text_of, titled, unique_names
from bfviz.io.dataset import Dataset, counted, listed
from bfviz.io.declared import declared_by_types
from bfviz.io.delimited import read_table
from bfviz.io.files import companion, read_lines, reading, stem_and_suffix, unpacked
from bfviz.io.frequencies import expand, find_counts
from bfviz.io.genotypes import without_missing_codes
from bfviz.io.orientation import names_samples, orient

Source: TypeAlias = str | os.PathLike | pd.DataFrame

_MAIN_OF = {".bim": ".bed", ".fam": ".bed", ".map": ".ped", ".cls": ".gct"}
_STARTS = {b"\x89HDF\r": "h5ad", b"PAR1\x15": "parquet", b"\xd0\xcf\x11\xe0\xa1": "sheet"}


def load(
    path: Source,
    *,
    samples: str | None = None,
    annotations: Source | None = None,
    counts: str | None = None,
    missing_values: Iterable[str | float] | str | float | None = None,
    sheet: str | None = None,
) -> Dataset:
    """Read a file, or clean a DataFrame, into a table with a row for each sample.

    samples: "rows" or "columns", where the file does not tell.
    annotations: a second file that describes the samples, joined by their names.
    counts: the column that says how many samples each row stands for, or "none" to look for no such column.
    missing_values: the cells that mean missing, in place of NA and its like. An empty cell always does.
    sheet: the sheet of a workbook, by default the largest.
    """
    data = read(path, samples, annotations, counts, missing_values, sheet)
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
) -> Dataset:
    """`load` for a table of any size, such as one new sample. Of a bed or VCF file, `only` these SNPs are read."""
    if samples not in (None, "rows", "columns"):
        raise InputError(f'samples cannot be {samples!r}. Use "rows" or "columns".')
    given = [missing_values] if isinstance(missing_values, str | int | float) else missing_values
    missing = MISSING if given is None else [text_of(value) for value in given]
    notes: list[str] = []
    if isinstance(path, pd.DataFrame):
        frame = path.T if samples == "columns" else path
        limits.check_shape(*frame.shape)
        declared = declared_by_types(frame)
        frame = clean(frame.copy(), missing, notes)
        data = Dataset(frame, notes, samples=samples or "rows", expression=samples == "columns", declared=declared)
    else:
        data = _read_file(_as_path(path), samples, sheet, missing, notes, only)
        data.name = Path(path).name
    if annotations is not None:
        _annotate(data, annotations, missing)
    _tidy(data, missing)
    found = counts if counts is not None or data.expression or data.alleles else find_counts(data.frame, notes)
    if found and (found != "none" or found in data.frame.columns):
        data.frame = expand(data.frame, found, notes)
    options = {
        "samples": samples,
        "counts": counts,
        "missing_values": None if given is None else missing,
        "sheet": sheet,
    }
    if isinstance(annotations, str | os.PathLike):
        options["annotations"] = Path(annotations).name
    data.options = {name: value for name, value in options.items() if value is not None}
    return data


def main_file(paths: Sequence[str | os.PathLike]) -> tuple[Path, Path | None]:
    """Among files given together, the one to load and the one to pass as its annotations, if any."""
    files = sorted(map(Path, paths), key=lambda path: (_format(path) == "text", -path.stat().st_size))
    tables = [path for path in files if stem_and_suffix(path)[1] not in _MAIN_OF]
    if len(tables) > 2:
        raise InputError(
            f"Give one data file, and at most one of annotations, and not {listed(p.name for p in tables)}."
        )
    describing = (".cls", ".fam") if tables and _format(tables[0]) == "vcf" else (".cls",)
    main, *others = tables + [path for path in files if path.suffix.lower() in describing] or files[:1]
    if others and others[0].suffix.lower() == ".cls" and stem_and_suffix(main)[1] == ".gct":
        others = [] if expression.classes_of(main) else others
    return main, next(iter(others), None)


def _as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"The data must be a file's path or a pandas DataFrame, and not {type(path).__name__}.")
    return Path(path).expanduser()


def _format(path: Path) -> str:
    """By the first bytes, since files are often misnamed."""
    with reading(path), path.open("rb") as file:
        start = file.read(5)
        if not start:
            raise InputError(f"{path.name} is empty. Copy or export it again.")
        if start[:4] == b"PK\x03\x04" and {"[Content_Types].xml", "content.xml"} & set(
            zipfile.ZipFile(file).namelist()
        ):
            return "sheet"
    if start in _STARTS:
        return _STARTS[start]
    with unpacked(path) as inner:
        if inner.read(16).startswith((b"##fileformat=VCF", b"BCF\x02")):
            return "vcf"
    return {".ped": "ped", ".bed": "bed", ".vcf": "vcf"}.get(stem_and_suffix(path)[1], "text")


def _read_file(
    path: Path,
    samples: str | None,
    sheet: str | None,
    missing: Collection[str],
    notes: list[str],
    only: Collection[str] | None,
) -> Dataset:
    if (suffix := stem_and_suffix(path)[1]) in _MAIN_OF and path.exists():
        path = companion(path, _MAIN_OF[suffix])
    kind = _format(path)
    if kind in ("bed", "vcf"):
        return (plink.read_bed if kind == "bed" else vcf.read_vcf)(path, notes, only)
    if kind == "ped":
        return plink.read_ped(path, notes)
    if kind == "h5ad":
        return h5ad.read_h5ad(path, missing, notes)
    if kind == "text":
        lines = read_lines(path)
        if re.fullmatch(r"#1\.[23]\s*", lines[0]):
            return expression.read_gct(path, lines, missing, notes)
        if any(line.lstrip('"').startswith(("!Series_title", "!series_matrix_table_begin")) for line in lines[:200]):
            return expression.read_geo(path, lines, missing, notes)
        table = read_table(lines, missing, notes)
    else:
        table = _plain_table(path, sheet, missing, notes)
    return plink.from_table(table, notes) or orient(table, samples, notes)


def _plain_table(path: Path, sheet: str | None, missing: Collection[str], notes: list[str]) -> pd.DataFrame:
    kind = _format(path)
    if kind == "sheet":
        return sheets.read_sheet(path, sheet, missing, notes)
    if kind == "parquet":
        return sheets.read_parquet(path, missing, notes)
    return read_table(read_lines(path), missing, notes)


def read_annotations(
    source: Source, names: Sequence[object], notes: list[str], missing: Collection[str] = MISSING
) -> pd.DataFrame:
    """The columns of an annotation file, with a row for each of these samples."""
    if isinstance(source, pd.DataFrame):
        unnamed = isinstance(source.index, pd.RangeIndex)
        table = clean(source.reset_index(drop=unnamed, allow_duplicates=True), missing, notes)
    elif (path := _as_path(source)).suffix.lower() == ".cls":
        return expression.read_cls(path, len(names))
    elif stem_and_suffix(path)[1] == ".fam":
        return align(names, plink_people.read_fam(path, notes).reset_index(), notes)
    else:
        table = _plain_table(path, None, missing, notes)
        if _format(path) == "text" and not set(table.columns[:2]).isdisjoint(map(text_of, names)):
            table = read_table(read_lines(path), missing, [], headed=False)
        if (
            list(table.columns) == ["V1", "V2", "V3"] and table["V2"].map(text_of).isin(map(text_of, names)).any()
        ):  # PLINK's phenotype file
            table.columns = ["FID", "IID", "phenotype"]
    columns = align(names, table, notes)
    if "IID" in table.columns:
        suffix = "" if isinstance(source, pd.DataFrame) else stem_and_suffix(path)[1]
        columns = plink_people.read_phenotypes(columns, suffix, notes)
    return columns


def _annotate(data: Dataset, source: Source, missing: Collection[str]) -> None:
    names = data.frame.index
    if isinstance(names, pd.RangeIndex) and not str(source).lower().endswith(".cls"):
        if not data.frame.shape[1] or not names_samples(text_of(data.frame.columns[0])):
            raise InputError("The data have no sample names to join the annotations by. Put them in the first column.")
        names = pd.Index(data.frame.iloc[:, 0])
    columns = read_annotations(source, list(names), data.notes, missing)
    if again := [name for name in data.annotations if name in columns.columns]:  # the user's file has the last word
        data.frame = data.frame.drop(columns=again)
        data.annotations = [name for name in data.annotations if name not in again]
    with_annotations(data, columns)


def _tidy(data: Dataset, missing: Collection[str]) -> None:
    """Give the variables unique names, and say what is missing."""
    frame, notes = data.frame, data.notes
    names = unique_names(frame.columns, notes)
    data.annotations = names[len(names) - len(data.annotations) :]
    frame = titled(frame, names)
    data.frame = frame if data.alleles else without_missing_codes(frame, notes)
    if absent := int(data.frame.isna().to_numpy().sum()):
        words = f"empty cells{' and ' * bool(missing)}{listed(missing, 3)}"
        cause = "failed calls" if data.alleles else f"{words} count as missing; missing_values changes that"
        notes.append(f"The data have {counted(absent, 'missing cell')} ({cause}).")
