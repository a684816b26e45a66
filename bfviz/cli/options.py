"""Command-line options, made from the fields of `Settings`, and the way back from options to words."""

import argparse
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields
from typing import Any

from bfviz.settings import Settings

_NAME = re.compile(r' *"((?:[^"]|"")*)"|([^,\t\r\n]+)')
_YES_NO = {"yes": True, "true": True, "no": False, "false": False}
_METAVARS = {int: "N", float: "X", bool: "yes|no", tuple: "A,B", list: "N|A,B,...", dict: "NAME=TYPE", str: "NAME"}
_METAVARS |= {Sequence: "A,B,...", Mapping: "NAME=A,B,..."}
_KINDS = {spec.name: spec.metadata["kind"] for spec in fields(Settings)}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def add_settings(parser: argparse.ArgumentParser, skip: Collection[str] = ()) -> None:
    group = parser.add_argument_group("model, preparation and budget")
    for spec in fields(Settings):
        if spec.name in skip:
            continue
        kind, words, text = (spec.metadata[key] for key in ("kind", "words", "help"))
        if spec.default is False:
            group.add_argument(flag(spec.name), action="store_const", const=True, help=text)
            continue
        repeats = kind in (tuple, dict, Mapping)
        text += "; may be repeated" if repeats else "" if spec.default in (None, ()) else f" (default: {spec.default})"
        group.add_argument(
            flag(spec.name),
            type=_READERS[kind],
            action="append" if repeats else "store",
            metavar="|".join([*words, *[_METAVARS[kind]] * (kind is not str or not words)]),
            help=text.replace("%", "%%"),
        )


def settings_options(args: argparse.Namespace) -> dict[str, Any]:
    """The options of `Settings` that were given."""
    given = {name: value for name in _KINDS if (value := getattr(args, name, None)) is not None}
    return {name: dict(value) if _KINDS[name] in (dict, Mapping) else value for name, value in given.items()}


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
    text = "the folder to write to" + f" (default: {default})" * bool(default)
    group.add_argument("--out", required=not default, metavar="DIR", help=text)
    return group


def add_output(parser: argparse.ArgumentParser, default: str = "", graphml: bool = True) -> None:
    group = add_folder(parser, default)
    group.add_argument("--figures", action="store_true", help="write the figure as SVG and PNG too")
    if graphml:
        group.add_argument("--graphml", action="store_true", help="write network.graphml too, for Cytoscape")
    text = "the probability at which an edge counts as present (default: 0.5)"
    group.add_argument("--threshold", type=_probability, default=0.5, metavar="P", help=text)


def add_patience(parser: argparse.ArgumentParser, default: float) -> None:
    text = f"with no budget, how long each run may take to converge (default: {default:g})"
    parser.add_argument("--patience", type=number, default=default, metavar="SECONDS", help=text)


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scheduler", metavar="ADDRESS", help="spread the work over this Dask cluster")


def words_for(options: Mapping[str, Any]) -> list[str]:
    """The command-line words that give these options of `load` and `Settings`."""
    words = []
    for name, value in options.items():
        if value is True and name in _KINDS and getattr(Settings, name) is False:
            words.append(flag(name))
            continue
        if isinstance(value, Mapping):
            texts = [f"{column}={_text(item)}" for column, item in value.items()]
        else:
            texts = [_text(item) for item in (value if _KINDS.get(name) is tuple else [value])]
        for text in texts:
            words += [f"{flag(name)}={text}"] if text.startswith("-") else [flag(name), text]
    return words


def names(text: str) -> list[str]:
    """Names between commas, tabs or line ends. One in quotes, as in CSV, is taken exactly."""
    found = (quoted.replace('""', '"') or bare.strip() for quoted, bare in _NAME.findall(text.lstrip("\ufeff")))
    return [name for name in found if name]


def number(text: str) -> int | float | str:
    """A number if it is one. Anything else is left for the option's own check, which knows what it takes."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, tuple | list):
        return str(value)
    return ",".join(name if name.isidentifier() else '"' + name.replace('"', '""') + '"' for name in map(str, value))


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
    list: lambda text: int(text) if text.isdecimal() else names(text),
    dict: _assignment,
    Sequence: names,
    Mapping: _column_values,
}
_LOAD: dict[str, tuple[str, Any, str]] = {
    "samples": ("rows|columns", str, "where the samples are, if the file does not make it clear"),
    "annotations": ("FILE", str, "a second file of sample annotations, joined by sample name"),
    "counts": ("NAME", str, "the column that says how many times each row occurs, or none"),
    "sheet": ("NAME", str, "the sheet of a workbook to read"),
    "missing_values": ("A,B,...", names, "the cell values that mean missing, in place of the usual ones; '' for none"),
}
