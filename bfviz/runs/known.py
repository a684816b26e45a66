"""Known edges: from pairs of names, or a file of them, to places among the variables."""

import csv
import gzip
import io
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes

from bfviz.engine.problem import no_pairs
from bfviz.errors import InputError
from bfviz.io.dataset import counted, listed
from bfviz.notes import Level, Note
from bfviz.settings import Pairs

MOST_BYTES = 2**28  # unpacked
MOST_PAIRS = 10**7  # before repeats are dropped


def known_pairs(known: Pairs | str, names: list[str]) -> tuple[np.ndarray, list[Note]]:
    """The distinct pairs of these variables that `known` lists, smaller end first, and notes on what was skipped."""
    if not known:
        return no_pairs(), []
    place_of = {name.casefold(): v for v, name in enumerate(names)} | {name: v for v, name in enumerate(names)}
    codes: list[int] = []
    lacking: dict[str, None] = {}
    for group in _groups_in(Path(known), place_of) if isinstance(known, str) else known:
        found = {name: place_of.get(name, place_of.get(name.casefold())) for name in group if name}
        lacking |= {name: None for name, place in found.items() if place is None}
        places = sorted({place for place in found.values() if place is not None})
        if len(codes) + len(places) ** 2 // 2 > MOST_PAIRS:
            raise InputError(f"known lists over {MOST_PAIRS:,} pairs. Leave out its largest sets.")
        codes += [a * len(names) + b for i, a in enumerate(places) for b in places[i + 1 :]]
    pairs = np.column_stack(np.divmod(np.unique(np.array(codes, np.int64)), len(names)))
    notes = []
    if lacking:
        fact = f"Skipped {counted(len(lacking), 'name')} in the known edges that the data lack: {listed(lacking)}."
        notes.append(Note("known_names", fact))
    if not len(pairs):
        fact = "None of the known edges joins two variables of this run, so they had no effect."
        notes.append(Note("no_known_edges", fact, level=Level.FINDING))
    return pairs, notes


def _groups_in(path: Path, place_of: dict[str, int]) -> Iterator[Sequence[str]]:
    """Lists of names in which every pair is a known edge."""
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    for number, cells in enumerate(_rows(path, ending)):
        if ending == ".gmt":  # a set's name, its description, and its members
            yield cells[2:]
        elif ending == ".sif":  # a source, the kind of link, and any number of targets
            yield from ((cells[0], target) for target in cells[2:])
        elif number or any(cell.casefold() in place_of for cell in cells[:2]):  # Otherwise the line is a header.
            yield cells[:2]


def _rows(path: Path, ending: str) -> list[list[str]]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read the known edges in {path}: {cause}. Check the path and the file.") from error
    if len(content) > MOST_BYTES:
        raise InputError(f"{path.name} is over the limit of {MOST_BYTES >> 20} MiB. Keep the edges that you need.")
    if (text := from_bytes(content).best()) is None:
        raise InputError(f"{path.name} is not text. Give the known edges as a CSV, TSV, SIF or GMT file.")
    lines = [line for line in io.StringIO(str(text), newline=None) if line.strip() and not line.startswith("#")]
    marks = "\t" if ending in (".gmt", ".sif") else "\t;,"
    delimiter = next((mark for mark in marks if any(mark in line for line in lines[:2])), " ")
    try:
        return [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True)]
    except csv.Error as error:
        raise InputError(f"Cannot read the known edges in {path.name}: {error}. Check its quotes.") from error
