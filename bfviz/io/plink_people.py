"""What PLINK's files say of people: their names, their sex and their phenotypes."""

import re
from pathlib import Path

import pandas as pd

from bfviz.errors import InputError
from bfviz.io.cleaning import number_of
from bfviz.io.files import read_lines
from bfviz.notes import Level, Note

PEDIGREE_FIELDS = 6  # family, person, father, mother, sex and phenotype
UNKNOWN = -9
_SEXES = {"1": "male", "M": "male", "2": "female", "F": "female"}
_PHENOTYPE_NAME = re.compile(r"pheno(type)?\d*", re.I)


def read_fam(path: Path, notes: list[Note]) -> pd.DataFrame:
    """The sex and phenotype in a .fam file, by sample name. A column that is unknown for everyone is left out."""
    return named_people(fam_table(path, notes))


def fam_table(path: Path, notes: list[Note]) -> pd.DataFrame:
    """A .fam file as a table of annotations: FID, IID, and what it knows of sex and phenotype."""
    return pedigree(split_lines(path, PEDIGREE_FIELDS), notes)


def pedigree(rows: list[list[str]], notes: list[Note]) -> pd.DataFrame:
    """The six fields that open each line of a .fam, .ped or .raw file, as `fam_table` gives them."""
    if not rows:
        raise InputError("The PLINK file lists no people.")
    family, person, _, _, sex, phenotype = zip(*rows, strict=True)
    values = pd.Series([number_of(cell) for cell in phenotype], name="phenotype")
    columns = {"FID": family, "IID": person, "sex": pd.Series(sex).str.upper().map(_SEXES)}
    return pd.DataFrame(columns | {"phenotype": _phenotype(values, notes)}).dropna(axis=1, how="all")


def named_people(table: pd.DataFrame) -> pd.DataFrame:
    """A pedigree by sample name: the IID, or FID_IID if several families use the same IID."""
    names = table["IID"] if table["IID"].is_unique else table["FID"] + "_" + table["IID"]
    return table.drop(columns=["FID", "IID"]).set_axis(names.tolist())


def read_phenotypes(columns: pd.DataFrame, suffix: str, notes: list[Note]) -> pd.DataFrame:
    """The columns of a PLINK phenotype or covariate file with this suffix, by PLINK's codes.

    In all of them -9 is unknown. In a phenotype so is 0, beside 1 for a control and 2 for a case. Covariates keep their
    zeros, so a column counts as a phenotype only by its name or the file's, or if it is alone and no covariate file.
    """
    columns = columns.mask(columns == UNKNOWN)
    all_phenotypes = suffix.startswith(".phe") or (columns.shape[1] == 1 and not suffix.startswith(".cov"))
    for name, values in columns.items():
        named = _PHENOTYPE_NAME.fullmatch(str(name))
        if values.dtype.kind not in "fiu" or str(name).lower() == "sex":
            continue
        if named or (all_phenotypes and (values == 2).any()):
            columns[name] = _phenotype(values, notes)
    return columns


def split_lines(path: Path, width: int | None = None) -> list[list[str]]:
    """The fields of each line of one of PLINK's text files. All lines must have `width`, or as many as the first."""
    rows = [line.split() for line in read_lines(path) if line.strip() and line[0] != "#"]
    for number, row in enumerate(rows or [[]], 1):
        if not row or len(row) != (width or len(rows[0])):
            raise InputError(f"Line {number} of {path.name} has {len(row)} fields, so it is truncated or not PLINK's.")
    return rows


def _phenotype(values: pd.Series, notes: list[Note]) -> pd.Series:
    """A case-control phenotype as "case" and "control". Any other stays a number."""
    values = values.where(values != UNKNOWN)
    found = set(values.dropna())
    if not found <= {0, 1, 2}:
        return values
    zeros, ones = (int((values == code).sum()) for code in (0, 1))
    if found == {0, 1}:
        fact = (
            f"{values.name} holds only 0 and 1, which were read as {zeros:,} controls and {ones:,} cases. PLINK reads "
            f"them as {ones:,} controls and {zeros:,} missing, unless it is run with --1."
        )
        notes.append(Note("phenotype_zero_one", fact, [str(values.name)], Level.FINDING))
        return values.map({0: "control", 1: "case"})
    if zeros and len(found) > 1:
        fact = f"In {values.name}, 0 counts as unknown, as it does for PLINK."
        notes.append(Note("phenotype_zero", fact, [str(values.name)]))
    return values.map({1: "control", 2: "case"})
