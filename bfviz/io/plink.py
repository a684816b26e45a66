"""PLINK's bed, ped and raw files, as counts of one allele."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from bfviz.errors import InputError
from bfviz.io import limits
from bfviz.io.annotations import with_annotations
from bfviz.io.cleaning import number_of, text_of
from bfviz.io.dataset import Dataset, listed
from bfviz.io.files import companion, read_lines, reading
from bfviz.io.genotypes import NO_ALLELE

_BED_START = b"\x6c\x1b\x01"


def read_fam(path: Path) -> pd.DataFrame:
    """sex and phenotype by sample name. A case-control phenotype reads "case" and "control"."""
    return _people(_rows(path, 6))


def read_bim(path: Path) -> pd.DataFrame:
    """chromosome, name, position, and the counted and other allele of each SNP."""
    import pyarrow as pa
    from pyarrow import csv

    word = pa.dictionary(pa.int32(), pa.string())
    kinds = {
        "chromosome": word,
        "name": pa.string(),
        "cM": word,
        "position": pa.int64(),
        "counted": word,
        "other": word,
    }
    with reading(path, "a PLINK bim file"):
        limits.check_bytes(path.stat().st_size)
        text = path.read_bytes()
        if b" " in text:
            text = b"\n".join(b"\t".join(line.split()) for line in text.splitlines())
        table = csv.read_csv(
            pa.py_buffer(text),
            csv.ReadOptions(column_names=list(kinds)),
            csv.ParseOptions(delimiter="\t", quote_char=False),
            csv.ConvertOptions(column_types=kinds, null_values=[], include_columns=[k for k in kinds if k != "cM"]),
        )
    snps = table.to_pandas(types_mapper={pa.string(): pd.StringDtype("pyarrow")}.get)
    if (unnamed := snps["name"] == ".").any():
        snps["name"] = snps["name"].mask(unnamed, snps["chromosome"].astype(str) + ":" + snps["position"].astype(str))
    return snps


def check_bed(path: Path, people: int, snps: int) -> None:
    """Refuse a file that is not a SNP-major bed of this shape."""
    with reading(path), path.open("rb") as file:
        if file.read(3) != _BED_START:
            raise InputError(f"{path.name} is not a SNP-major PLINK bed file. Write it again with plink --make-bed.")
    if (size := path.stat().st_size) != (expected := 3 + snps * -(-people // 4)):
        raise InputError(
            f"{path.name} has {size:,} bytes, where {people:,} people and {snps:,} SNPs need {expected:,}. "
            "It is truncated, or its .bim and .fam belong to another file."
        )


def read_bed(path: Path, notes: list[str], only: Collection[str] | None = None) -> Dataset:
    from bed_reader import open_bed

    people, every = read_fam(companion(path, ".fam")), read_bim(companion(path, ".bim"))
    snps = every if only is None else every[every["name"].isin(only)]
    limits.check_shape(len(people), len(snps))
    check_bed(path, len(people), len(every))
    with reading(path, "a PLINK bed file"), open_bed(path, len(people), len(every), num_threads=1) as bed:
        counts = bed.read(snps.index.to_numpy(), dtype="float32")
    notes.append("Genotypes are counts of the .bim file's first allele.")
    return _dataset(
        counts, people, snps["name"].tolist(), list(zip(snps["counted"], snps["other"], strict=True)), notes
    )


def read_ped(path: Path, notes: list[str]) -> Dataset:
    sites = _rows(companion(path, ".map"))
    if len(sites[0]) < 3:
        raise InputError(f"The .map file of {path.name} needs a chromosome, a name and a position on each line.")
    lines = [line for line in read_lines(path) if line.strip() and line[0] != "#"]
    limits.check_shape(len(lines), len(sites))
    people, codes = [], dict.fromkeys(NO_ALLELE, 0)
    calls = np.empty((len(lines), 2 * len(sites)), np.int32)
    for row, line in enumerate(lines):
        cells = line.split()
        people.append(cells[:6])
        alleles = list("".join(cells[6:])) if len(cells) == 6 + len(sites) else cells[6:]  # AG, or A G
        if len(alleles) != 2 * len(sites):
            raise InputError(
                f"Line {row + 1} of {path.name} has {len(cells):,} fields, where its .map file calls for "
                f"{6 + 2 * len(sites):,}. It is truncated, or the .map belongs to another file."
            )
        for allele in sorted(set(alleles) - codes.keys()):
            codes[allele] = len(codes)
        calls[row] = [codes[allele] for allele in alleles]
    letters, counts = list(codes), np.empty((len(lines), len(sites)), np.float32, order="F")
    pairs, many = [], []
    for j, pair in enumerate(calls.reshape(len(lines), len(sites), 2).swapaxes(0, 1)):
        called = pair.all(axis=1)
        found, totals = np.unique(pair[called], return_counts=True)
        major, minor, *_ = [*found[np.argsort(-totals, kind="stable")], 0, 0]
        counts[:, j] = np.where(called, (pair != major).sum(axis=1), np.nan)
        pairs.append((letters[minor], letters[major]))
        many += [sites[j][1]] * (len(found) > 2)
    notes.append("Genotypes are counts of the rarer allele.")
    if many:
        notes.append(f"At SNPs with more than two alleles, all but the commonest are counted: {listed(many)}.")
    return _dataset(counts, _people(people), [site[1] for site in sites], pairs, notes)


def from_raw(table: pd.DataFrame, notes: list[str]) -> Dataset:
    """From the table that `plink --recode A` writes."""
    counts = table.iloc[:, 6:]
    counts = counts.loc[:, [not name.endswith("_HET") for name in counts.columns]]
    if not all(dtype.kind in "fiu" for dtype in counts.dtypes):
        raise InputError("The genotypes of a PLINK raw file must be numbers. Write it again with plink --recode A.")
    parts = [name.rpartition("_") for name in counts.columns]
    notes.append("Genotypes are counts of the allele that ends each column's name, which was dropped from it.")
    values = counts.to_numpy(np.float32)
    return _dataset(
        np.where(values < 0, np.nan, values),
        _people([[text_of(cell) for cell in row] for row in table.iloc[:, :6].to_numpy(object)]),
        [name or allele for name, _, allele in parts],
        [(allele.partition("(")[0], "") for _, _, allele in parts],
        notes,
    )


def phenotype_of(values: pd.Series) -> pd.Series:
    """A column of PLINK phenotypes: -9 is missing, and 1 and 2 are control and case."""
    values = values.where(values != -9)
    if not values.dropna().isin([0, 1, 2]).all():
        return values
    # PLINK's 0 is unknown, but a column of only 0 and 1 has been coded the usual way.
    return values.map({0: "control", 1: "case"} if set(values.dropna()) == {0, 1} else {1: "control", 2: "case"})


def _rows(path: Path, width: int | None = None) -> list[list[str]]:
    rows = [line.split() for line in read_lines(path) if line.strip() and line[0] != "#"]
    for number, row in enumerate(rows or [[]], 1):
        if not row or len(row) != (width or len(rows[0])):
            raise InputError(f"Line {number} of {path.name} has {len(row)} fields, so it is truncated or not PLINK's.")
    return rows


def _people(rows: list[list[str]]) -> pd.DataFrame:
    if not rows:
        raise InputError("The PLINK file lists no people.")
    family, person, _, _, sex, phenotype = zip(*rows, strict=True)
    names = person if len(set(person)) == len(person) else [f"{a}_{b}" for a, b in zip(family, person, strict=True)]
    trait = phenotype_of(pd.Series([number_of(cell) for cell in phenotype]))
    people = pd.DataFrame({"sex": pd.Series(sex).map({"1": "male", "2": "female"}), "phenotype": trait})
    return people.set_axis(list(names)).dropna(axis=1, how="all")


def _dataset(
    counts: np.ndarray, people: pd.DataFrame, names: list[str], alleles: list[tuple[str, str]], notes: list[str]
) -> Dataset:
    frame = pd.DataFrame(counts, people.index, names, copy=False)
    return with_annotations(Dataset(frame, notes, alleles=dict(zip(names, alleles, strict=True))), people)
