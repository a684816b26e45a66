"""A study: its genotypes, kept packed and read a chromosome at a time, its trait, and what else it knows of people."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bfviz.data import Dataset, load
from bfviz.engine.snp import MISSING, Genotypes, to_words
from bfviz.errors import InputError
from bfviz.io.cleaning import text_of, unique_names
from bfviz.io.files import stem_and_suffix
from bfviz.io.loading import Source, read_annotations
from bfviz.notes import Note
from bfviz.snp import sources
from bfviz.snp.phenotype import SEX_NAME, check_enough, choose_trait, read_trait

_BED, _VCF = (".bed", ".bim", ".fam"), (".vcf", ".bcf")
STREAMED = _BED + _VCF  # the suffixes of files that may be of any size
_FOR_ANNOTATIONS = ("missing_values", "decimal", "sheet", "join_on")  # of the options of `load`
_X, _NOT_AUTOSOMES = ("X", "23"), ("X", "Y", "XY", "M", "MT", "PAR1", "PAR2", "23", "24", "25", "26")
_IS_MALE = dict.fromkeys(["m", "male", "males", "man", "men", "1"], 1.0)
_IS_MALE |= dict.fromkeys(["f", "female", "females", "woman", "women", "2"], 0.0)


@dataclass(frozen=True, eq=False)
class Part:
    """What a worker needs to read some SNPs. A .bed file travels as its path, and other formats as their bytes."""

    rows: np.ndarray  # the SNPs' places in the study
    source: Path | np.ndarray
    people: int
    dosages: np.ndarray | None
    male: np.ndarray | None = None  # for the X chromosome alone: 1, 0, or NaN where the study does not say

    def read(self) -> Genotypes:
        packed = self.source
        if isinstance(packed, Path):
            if not packed.is_file():
                raise InputError(f"A worker cannot find {packed}. Put the study on a disk that all workers share.")
            packed = _rows(np.memmap(packed, mode="r", offset=3).reshape(-1, -(-self.people // 4)), self.rows)
        return Genotypes(to_words(packed), self.people, self.dosages)


@dataclass(eq=False)
class Study:
    """What `open_study` returns."""

    name: str
    snps: pd.DataFrame  # snp, chromosome, position, counted, other
    packed: Path | np.ndarray  # a .bed file, or bytes (SNPs, ceil(people / 4)) in its layout
    trait: pd.Series  # by person: the ordered categories control then case, or numbers; missing where unknown
    people: pd.DataFrame  # the other columns that describe them
    options: dict[str, Any]  # of `open_study`
    notes: list[Note] = field(default_factory=list)
    dosages: np.ndarray | None = None
    spellings: dict[str, list[str | None]] = field(default_factory=dict)
    ploidy: int = 2

    def part(self, rows: np.ndarray, male: np.ndarray | None = None) -> Part:
        """The SNPs at these places."""
        source = self.packed if isinstance(self.packed, Path) else _rows(self.packed, rows)
        return Part(rows, source, len(self.trait), None if self.dosages is None else _rows(self.dosages, rows), male)

    def chromosomes(self) -> list[Part]:
        """In the order of the file."""
        codes, names = pd.factorize(self.snps.chromosome)
        places = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
        return [
            self.part(rows, self._male() if _plain(name) in _X else None)
            for name, rows in zip(names, places, strict=True)
        ]

    @property
    def idle_columns(self) -> list[str]:
        """The columns about people that play no part unless they are named as covariates. Sex does, on X."""
        has_x = any(_plain(name) in _X for name in self.snps.chromosome.unique())
        return [name for name in self.people.columns if not (has_x and SEX_NAME.fullmatch(name))]

    def autosomal(self) -> np.ndarray:
        """The places of the SNPs that do not follow sex, along the genome."""
        codes, names = pd.factorize(self.snps.chromosome)
        order = np.lexsort((self.snps.position, codes))
        return order[np.array([_plain(name) not in _NOT_AUTOSOMES for name in names])[codes[order]]]

    def dataset(self, rows: pd.Index, counts: np.ndarray, covariates: pd.DataFrame) -> Dataset:
        """The trait, these SNPs with their (SNPs, people) counts, and the covariates, for everyone."""
        snps, notes = self.snps.loc[rows], list(self.notes)
        described = [self.trait.name, *covariates.columns]
        names = unique_names([*described, *snps.snp], notes)[len(described) :]
        columns, alleles = {self.trait.name: self.trait.array}, {}
        for name, snp, values in zip(names, snps.itertuples(), counts * (self.ploidy / 2), strict=True):
            if spelt := self.spellings.get(snp.snp):
                values = np.array([*spelt, None], object)[np.nan_to_num(values, nan=MISSING).astype(int)]
            elif snp.counted:
                alleles[name] = (snp.counted, snp.other)
            columns[name] = values
        frame = pd.DataFrame(columns | {name: cells.array for name, cells in covariates.items()}, self.trait.index)
        title = f"Selected SNPs of {self.name or 'a table'}"
        return Dataset(frame, notes, title, annotations=described, alleles=alleles)

    def _male(self) -> np.ndarray:
        for name, cells in self.people.items():
            if SEX_NAME.fullmatch(name):
                words = [text_of(cell).casefold() for cell in cells]
                if name.casefold() in ("male", "female") or {*words} - {""} == {"0", "1"}:
                    # Either way round, these part the sexes, which is all that the tests need.
                    return pd.factorize(cells)[0].astype(float) + np.where(cells.isna(), np.nan, 0)
                return np.array([_IS_MALE.get(word, np.nan) for word in words])
        return np.full(len(self.trait), np.nan)


def open_study(
    source: Source | Dataset,
    phenotype: str | None = None,
    annotations: Source | None = None,
    covariates: Sequence[str] = (),
    **reading: Any,
) -> Study:
    """Open PLINK files, a VCF, or any table that `load` reads. The genotypes of a .bed file are left on disk.

    Parameters
    ----------
    phenotype
        The trait's column, which is in the study itself or in the table `annotations`.
    covariates
        Columns that will be held fixed, and so cannot be the trait.
    reading
        The options of `load`.
    """
    notes: list[Note] = []
    named = Path(annotations).name if isinstance(annotations, str | os.PathLike) else None
    given = {"phenotype": phenotype, "annotations": named}
    path = Path(source).expanduser().absolute() if isinstance(source, str | os.PathLike) else Path()
    name, suffix = path.name, stem_and_suffix(path)[1]
    if suffix and not path.is_file():
        raise InputError(f"There is no file {source}. Check the name and the folder.")
    added: list[str] = []  # the columns that came from the annotations
    if suffix in STREAMED:
        contents = (sources.from_bed if suffix in _BED else sources.from_vcf)(path, notes)
    else:
        if isinstance(source, Dataset):
            data = source
        else:
            data, annotations = load(source, annotations=annotations, **reading), None
        name, given = data.name, given | data.options
        added = [column for column in data.annotations if column != "phenotype"]
        notes += data.notes
        contents = sources.from_table(data, [phenotype, *covariates], notes)
    if contents.snps.empty:
        raise InputError(
            f"{name or 'The table'} holds no SNPs. Give PLINK files, a VCF, or a table with a column of "
            "genotypes (such as AG, or 0, 1 and 2) for each SNP."
        )
    people = contents.people
    if annotations is not None:
        reading = {option: reading[option] for option in _FOR_ANNOTATIONS if reading.get(option) is not None}
        columns = read_annotations(annotations, list(people.index), notes, **reading).set_axis(people.index)
        given |= reading
        added = list(columns.columns)
        people = pd.concat([people.drop(columns=added, errors="ignore"), columns], axis=1)
    people = people.set_axis(unique_names(people.columns, notes), axis=1)
    if phenotype is None:
        phenotype = choose_trait(people.loc[:, people.columns.isin(added)], people.drop(columns=added), covariates)
    trait = read_trait(people, phenotype, notes)
    check_enough(trait)
    return Study(
        name=name,
        snps=contents.snps,
        packed=contents.packed,
        trait=trait,
        people=people.drop(columns=phenotype),
        options={option: value for option, value in given.items() if value is not None},
        notes=notes,
        dosages=contents.dosages,
        spellings=contents.spellings,
        ploidy=contents.ploidy,
    )


def _plain(chromosome: object) -> str:
    return str(chromosome).upper().removeprefix("CHR")


def _rows(packed: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A view where the rows are adjacent, as a chromosome's are in a sorted file."""
    return packed[rows[0] : rows[-1] + 1] if len(rows) and (np.diff(rows) == 1).all() else packed[rows]
