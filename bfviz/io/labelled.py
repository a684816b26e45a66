"""SPSS, Stata and SAS files, with what they declare: labels of variables and values, order, and missing codes."""

import io
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from bfviz.io import limits
from bfviz.io.cleaning import clean, text_of
from bfviz.io.dataset import Dataset, counted, listed
from bfviz.io.declared import Declared, Kind, declared_by_types
from bfviz.io.files import beside, contents, reading
from bfviz.io.isolation import isolated
from bfviz.io.nominal import BATTERY, MOST_CODES, mistaken_for_nominal
from bfviz.io.options import ReadOptions
from bfviz.notes import Level, Note

PROGRAMS = {"sav": "SPSS", "por": "SPSS", "dta": "Stata", "sas7bdat": "SAS", "xport": "SAS"}
_XPORT_RECORD = 80  # bytes


def read_labelled(path: Path, kind: str, options: ReadOptions, notes: list[Note]) -> Dataset:
    """The table in a file of one of the `PROGRAMS`."""
    with reading(path, f"a file from {PROGRAMS[kind]}"):
        catalog = beside(path, ".sas7bcat") if kind == "sas7bdat" else None
        frame, about, labels = isolated(_parts, kind, contents(path), catalog and contents(catalog))
    measures = {name: _kind(measure) for name, measure in about.variable_measure.items()}
    stated = {
        name: Declared(
            kind=measures.get(name, ""),
            label=text_of(about.column_names_to_labels.get(name)),
            value_labels=labels.get(name, {}),
            missing=tuple(map(_range_text, about.missing_ranges.get(name, ()))),
        )
        for name in frame.columns
    }
    if blanked := [name for name, each in stated.items() if each.missing]:
        fact = f"The codes that the file declares to be missing count as missing in {listed(blanked)}."
        notes.append(Note("declared_missing", fact, blanked))
    return with_labels(frame, stated, options, notes)


def with_labels(
    frame: pd.DataFrame, stated: Mapping[str, Declared], options: ReadOptions, notes: list[Note]
) -> Dataset:
    """A cleaned table in which labels stand for codes, wherever every code has one."""
    declared = declared_by_types(frame)
    uses = Counter(tuple(each.value_labels.items()) for each in stated.values())
    worded, unordered, scales = [], {}, mistaken_for_nominal(frame, stated)
    for name, each in stated.items():
        cells = frame[name] = frame[name].infer_objects()
        text = cells.dtype.kind not in "fiu"
        cells = cells.mask(cells.isin(["", *options.missing]) if text else _among(cells, options))
        labels = {code: text_of(label) for code, label in each.value_labels.items() if isinstance(code, str) == text}
        found, kind = set(cells.dropna().unique()), "ordinal" if name in scales else each.kind
        levels = [labels[code] for code in sorted(found & labels.keys())]
        if found and len(set(levels) - {""}) == len(found):
            battery = not kind and uses[tuple(each.value_labels.items())] >= BATTERY and len(found) <= MOST_CODES
            ordered = not text and (battery or kind in ("ordinal", "number"))
            frame[name] = pd.Categorical(cells.map(labels), levels, ordered=ordered)
            each = replace(each, kind="ordinal" if ordered else kind, levels=tuple(levels))
            worded.append(name)
        elif kind == "nominal" and not text and 2 < len(found) <= MOST_CODES and not _label_the_ends(labels, found):
            unordered[name] = [text_of(code) for code in sorted(found)]
        else:
            codes = text and 2 < len(found) <= MOST_CODES and all(str(cell).isdecimal() for cell in found)
            own = declared.get(text_of(name), Declared("nominal" if codes else "ordinal" if kind == "ordinal" else ""))
            each = replace(each, kind=own.kind, levels=own.levels)
        declared[text_of(name)] = replace(each, value_labels={} if text else labels)
    if worded:
        fact = f"The file's labels stand for the codes of {counted(len(worded), 'variable')}: {listed(worded)}."
        notes.append(Note("value_labels", fact, worded))
    if scales:
        fact = (
            f"The file calls {listed(scales)} nominal, but the answers follow the order of their codes, as on a scale."
        )
        undo = {"columns": dict.fromkeys(scales, "categorical")}
        notes.append(Note("nominal_scales", fact, scales, Level.ROUTINE, "To give them no order", undo))
    if unordered:
        fact = f"The file calls {listed(unordered)} nominal, so the numbers there are levels without an order."
        notes.append(
            Note("declared_nominal", fact, unordered, Level.FINDING, "To read them as a scale", {"order": unordered})
        )
    return Dataset(clean(frame, options.missing, notes), notes, declared=declared)


def _parts(kind: str, content: bytes, catalog: bytes | None) -> Iterator[Any]:
    """The table, what the file says about it, and each column's value labels, which SAS keeps in a catalog."""
    import pyreadstat

    if kind == "xport" and len(content) % _XPORT_RECORD:
        raise EOFError("it ends within a record")
    read = getattr(pyreadstat, f"read_{kind}")
    about = read(io.BytesIO(content), metadataonly=True, **{"user_missing": True} if kind == "sav" else {})[1]
    limits.check_shape(about.number_rows or 0, about.number_columns)
    most = min(limits.MAX_ROWS, limits.MAX_VALUES // max(about.number_columns, 1))  # Some do not count their rows.
    frame, whole = read(io.BytesIO(content), **{} if about.number_rows else {"row_limit": most + 1})
    limits.check_shape(*frame.shape)
    labels = whole.variable_value_labels
    if catalog:
        formats = pyreadstat.read_sas7bcat(io.BytesIO(catalog))[1].value_labels
        labels = {name: formats[key] for name, key in whole.variable_to_label.items() if key in formats}
    yield from (frame, SimpleNamespace(**vars(about)), labels)


def _kind(measure: str) -> Kind:
    kinds: dict[str, Kind] = {"nominal": "nominal", "ordinal": "ordinal", "scale": "number"}
    return kinds.get(measure, "")


def _among(cells: pd.Series, options: ReadOptions) -> np.ndarray:
    """Where the user's missing values stand, which must be known before labels take the codes' place."""
    return cells.isin(pd.to_numeric(pd.Series(list(options.missing), dtype=object), errors="coerce")).to_numpy()


def _label_the_ends(labels: Mapping[Any, str], found: set) -> bool:
    """Whether an unlabelled code lies between labelled ones, as on a scale from "never" to "always"."""
    return bool(labels) and any(min(labels) < code < max(labels) for code in found - labels.keys())


def _range_text(bounds: Mapping[str, Any]) -> str:
    return " to ".join(dict.fromkeys(text_of(bounds[end]) for end in ("lo", "hi")))
