"""A file that gives each variable a group or a label."""

import csv
from collections.abc import Sequence
from pathlib import Path

from bfviz.errors import InputError
from bfviz.io.dataset import listed
from bfviz.io.files import read_lines, reading


def read_codebook(path: Path, variables: Sequence[str]) -> dict[str, str]:
    """The second column of a text table, by the variables in its first. Other rows, such as a header, are skipped."""
    known = set(variables)

    def entries(separator: str) -> dict[str, str]:
        rows = ([cell.strip() for cell in row] for row in csv.reader(lines, delimiter=separator, skipinitialspace=True))
        return {row[0]: row[1] for row in rows if len(row) > 1 and row[0] in known and row[1]}

    with reading(path, "a table", csv.Error):
        lines = read_lines(path)
        found = max(map(entries, "\t,;"), key=len)
    if not found:
        raise InputError(
            f"{path.name} names none of the variables. Give a CSV or TSV file with variables, such as "
            f"{listed(variables, 2)}, in its first column, and their groups or labels in its second."
        )
    return found
