"""`bfviz fit FILE --out DIR`."""

import argparse
from typing import TYPE_CHECKING

from bfviz.cli import options
from bfviz.errors import InputError
from bfviz.settings import Settings

if TYPE_CHECKING:
    from bfviz.cli.folder import Folder
    from bfviz.data import Prepared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the table")
    options.add_output(parser)
    add_fitting(parser)


def add_fitting(parser: argparse.ArgumentParser, skip: tuple[str, ...] = ()) -> None:
    options.add_load_options(parser)
    options.add_settings(parser, skip)
    options.add_scheduler(parser)


def prepared(args: argparse.Namespace) -> tuple["Prepared", Settings, "Folder"]:
    """Check the options and the output folder, then read the table and print what was done to it."""
    settings = Settings.of(options.settings_options(args))
    if args.file.lower().endswith(".bfviz"):
        raise InputError(f"{args.file} is a saved run, not a table. Resume or export it, or compare it with another.")

    from bfviz.cli import output
    from bfviz.data import load, prepare

    data = prepare(load(args.file, **options.load_options(args)), settings)
    folder = output.Folder(
        args.out, args.file, args.annotations, settings.known if isinstance(settings.known, str) else None
    )
    output.print_notes(data.notes)
    return data, settings, folder


def run(args: argparse.Namespace) -> int:
    data, settings, folder = prepared(args)

    from bfviz.cli import output
    from bfviz.result import Run

    with output.cluster(args) as executor:
        return output.complete(Run(data, settings, executor), folder, args)
