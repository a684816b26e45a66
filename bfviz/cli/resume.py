"""`bfviz resume RUN`."""

import argparse
from dataclasses import fields
from pathlib import Path

from bfviz.cli import options
from bfviz.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("saved", metavar="RUN", help="a saved run; a budget counts from where it stopped")
    options.add_output(parser, default="the saved run's")
    options.add_settings(parser, skip={spec.name for spec in fields(Settings)} - {"seconds", "updates"})
    options.add_scheduler(parser)


def run(args: argparse.Namespace) -> int:
    budget = Settings.of(options.settings_options(args))

    from bfviz.cli import output
    from bfviz.fitting import open_run

    result = open_run(args.saved)
    saved = output.SAVED_RUN if args.out else Path(args.saved).name
    folder = output.Folder(args.out or Path(args.saved).parent)
    output.keep_snp_report(folder, args.saved)
    folder.carry_on(result, args.saved)
    with output.cluster(args) as executor:
        live = result.reopen(executor)
        live.extend(updates=budget.updates, seconds=budget.seconds)
        return output.complete(live, folder, args, saved)
