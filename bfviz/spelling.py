"""Options as the words of a command, and typed words as values."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from bfviz.settings import NameLists, PairsOrFile, Settings

KINDS = {spec.name: spec.metadata["kind"] for spec in fields(Settings)}
LISTS_OF_LISTS = (tuple, PairsOrFile, NameLists)  # the kinds of option whose flag is repeated for each inner list
_NAME = re.compile(r' *"((?:[^"]|"")*)"|([^,\t\r\n]+)')


def flag(name: str) -> str:
    """An option's name on the command line."""
    return "--" + name.replace("_", "-")


def as_flags(option: str, value: Any) -> str:
    """An option with its value, as a note tells a user of the command line to type it."""
    return shlex.join(words_for({option: value})) or f"no {flag(option)}"


def words_for(options: Mapping[str, Any]) -> list[str]:
    """The command-line words that give these options of `load` and `Settings`."""
    words = []
    for name, value in options.items():
        if name in KINDS and getattr(Settings, name) is False:
            words += [flag(name)] if value else []
            continue
        if isinstance(value, Mapping):
            texts = [f"{column}={_text(item)}" for column, item in value.items()]
        elif KINDS.get(name) in LISTS_OF_LISTS and not isinstance(value, str):
            texts = [_text(item) for item in value]
        else:
            texts = [_text(value)]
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
