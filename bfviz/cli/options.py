"""Command-line options, made from the fields of `Settings`."""

import argparse
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields
from typing import Any

from bfviz.errors import InputError
from bfviz.settings import NameLists, PairsOrFile, Settings
from bfviz.spelling import KINDS, LISTS_OF_LISTS, flag, names, number

_YES_NO = {"yes": True, "true": True, "no": False, "false": False}
_METAVARS = {int: "N", float: "X", bool: "yes|no", tuple: "A,B", list: "N|A,B,...", dict: "NAME=TYPE", str: "NAME"}
_METAVARS |= {Sequence: "A,B,...", Mapping: "NAME=A,B,...", PairsOrFile: "A,B|FILE", NameLists: "A,B,..."}


def add_settings(parser: argparse.ArgumentParser, skip: Collection[str] = ()) -> None:
    group = parser.add_argument_group("model, preparation and budget")
    for spec in fields(Settings):
        if spec.name in skip:
            continue
        kind, words, text = (spec.metadata[key] for key in ("kind", "words", "help"))
        if spec.default is False:
            group.add_argument(flag(spec.name), action="store_const", const=True, help=text)
            continue
        repeats = kind in (*LISTS_OF_LISTS, dict, Mapping)
        if repeats:
            text += "; may be repeated"
        elif spec.default not in (None, ()):
            text += f" (default: {'yes' if spec.default is True else spec.default})"
        group.add_argument(
            flag(spec.name),
            type=_READERS[kind],
            action="append" if repeats else "store",
            metavar="|".join(words if kind is str and words else [*words, _METAVARS[kind]]),
            help=text.replace("%", "%%"),
        )


def settings_options(args: argparse.Namespace) -> dict[str, Any]:
    """The options of `Settings` that were given."""
    given = {name: value for name in KINDS if (value := getattr(args, name, None)) is not None}
    for name, value in given.items():
        if KINDS[name] in (dict, Mapping):
            given[name] = dict(value)
        elif KINDS[name] is PairsOrFile and any(isinstance(item, str) for item in value):
            if len(value) > 1:
                raise InputError(f"{flag(name)} takes one file, or any number of pairs. Put them all in one file.")
            given[name] = value[0]
    return given


def add_load_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the file")
    for name, (metavar, reader, text) in _LOAD.items():
        group.add_argument(flag(name), metavar=metavar, type=reader, help=text)


def load_options(args: argparse.Namespace) -> dict[str, Any]:
    """The options of `load` that were given."""
    return {name: value for name in _LOAD if (value := getattr(args, name)) is not None}


def add_folder(parser: argparse.ArgumentParser, default: str = "") -> Any:
    """`default` describes the folder used without --out; with none, --out is required. Returns the group."""
    group = parser.add_argument_group("output")
    text = f"the folder to write to (default: {default})" if default else "the folder to write to"
    group.add_argument("--out", required=not default, metavar="DIR", help=text)
    return group


def add_output(parser: argparse.ArgumentParser, default: str = "", graphml: bool = True) -> None:
    group = add_folder(parser, default)
    group.add_argument("--figures", action="store_true", help="write figures too, as SVG and PNG")
    if graphml:
        group.add_argument("--graphml", action="store_true", help="write network.graphml too, for Cytoscape")
        group.add_argument("--pairs", action="store_true", help="write pairs.csv even for over 100 variables")
        _add_picture(parser)
    text = "the probability at which an edge counts as present (default: 0.5)"
    group.add_argument("--threshold", type=_probability, default=0.5, metavar="P", help=text)


def _add_picture(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the network in the report and the figures")
    text = "community, or a CSV file of variables and their groups or colours"
    group.add_argument("--colours", type=lambda v: v if v == "community" else _file(v), metavar="FILE", help=text)
    group.add_argument("--labels", type=_file, metavar="FILE", help="a CSV file of variables and the text to show")
    group.add_argument("--layout", type=_file, metavar="RUN", help="a saved run whose positions to share")
    group.add_argument("--min-effect", type=_probability, default=0.0, metavar="E", help="hide weaker edges")
    group.add_argument("--size", type=float, nargs=2, metavar=("W", "H"), help="of the figure, in inches")


def _file(text: str) -> str:
    if not os.path.isfile(text):
        raise argparse.ArgumentTypeError(f"there is no file {text!r}")
    return text


def add_patience(parser: argparse.ArgumentParser, default: float) -> None:
    text = f"with no budget, how long each run may take to converge (default: {default:g})"
    parser.add_argument("--patience", type=number, default=default, metavar="SECONDS", help=text)


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scheduler", metavar="ADDRESS", help="spread the work over this Dask cluster")


def _assignment(text: str) -> tuple[str, Any]:
    name, _, value = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"{text!r} should look like age=3 or region=categorical")
    return name, number(value)


def _column_values(text: str) -> tuple[str, list[str]]:
    name, equals, values = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"{text!r} should look like country=Spain,Italy")
    return name, names(values)


def _pair(text: str) -> list[str]:
    if len(pair := names(text)) != 2:
        raise argparse.ArgumentTypeError(f"{text!r} should be two names with a comma between them")
    return pair


def _probability(text: str) -> float:
    value = number(text)
    if isinstance(value, str) or not 0 <= value <= 1:
        raise argparse.ArgumentTypeError(f"{text!r} should be a number from 0 to 1")
    return value


_READERS: dict[type, Any] = {
    str: str,
    int: number,
    float: number,
    bool: lambda text: _YES_NO.get(text.lower(), text),
    tuple: _pair,
    PairsOrFile: lambda text: text if os.path.exists(text) or "," not in text else _pair(text),
    NameLists: names,
    list: lambda text: int(text) if text.isdecimal() else names(text),
    dict: _assignment,
    Sequence: names,
    Mapping: _column_values,
}
_LOAD: dict[str, tuple[str, Any, str]] = {
    "samples": ("rows|columns", str, "where the samples are, if the file does not make it clear"),
    "annotations": ("FILE", str, "a second file of sample annotations, joined by sample name"),
    "counts": ("NAME", str, "the column that says how many times each row occurs, or none"),
    "sheet": ("NAME", str, "the sheet of a workbook, or the object in an R file, to read"),
    "join_on": ("COLUMN", str, "the column of the annotations that names the samples, where more than one could"),
    "decimal": ("MARK", str, "the decimal mark, '.' or ',', where the file does not tell"),
    "missing_values": ("A,B,...", names, "the cell values that mean missing, in place of the usual ones; '' for none"),
}
