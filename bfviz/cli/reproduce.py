"""`bfviz reproduce --out DIR`."""

import argparse
from collections.abc import Callable
from functools import partial

from bfviz.cli.options import add_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder(parser)
    parser.add_argument("--west", metavar="FILE", help="the West et al. (2001) matrix, for Tables 4, 6 and 13")
    parser.add_argument("--alarm", metavar="FILE", help="an ALARM sample for Table 15 (default: the 5,000-row example)")
    for name, default, text in (
        ("updates", 10_000_000, "updates in each chain (default: 10 million, as published)"),
        ("runs", 20, "runs for Table 15 (default: 20; the dissertation made 100)"),
        ("cycles", None, "cycles in each of those runs (default: set from the data; the dissertation made 700)"),
        ("seed", 1, "the seed of the simulations and the chains (default: 1)"),
    ):
        parser.add_argument(f"--{name}", type=int, default=default, metavar="N", help=text)


def run(args: argparse.Namespace) -> None:
    from bfviz.cli import output
    from bfviz.data import load
    from bfviz.examples import EXAMPLES
    from bfviz.export.images import images
    from bfviz.export.tables import csv_bytes
    from bfviz.reproduce import figures, tables
    from bfviz.settings import Settings

    # Everything is checked before the first chain starts.
    options = {name: getattr(args, name) for name in ("updates", "runs", "cycles", "seed")}
    Settings(published=True, **options)
    alarm = tables.alarm_data(load(args.alarm or EXAMPLES["alarm5000"].path))
    makers: dict[int, Callable] = {3: tables.table3, 11: tables.table11, 12: tables.table12}
    makers[15] = partial(tables.table15, data=alarm)
    if args.west:
        west = load(args.west)
        genes, fewer = tables.west_data(west), tables.west_data(west, without=("GSTP1", "AR"))
        makers |= {4: partial(tables.table4, data=genes), 6: partial(tables.table6, data=fewer)}
        makers[13] = partial(tables.table13, data=genes)
        output.print_notes(genes.notes)
    folder = output.Folder(args.out, args.west, args.alarm)
    run = repr((options, args.west, args.alarm))

    with output.progress_bar() as show:
        effort = tables.Effort(**options, progress=lambda run: show(run.fraction, run.stage))
        for number, make in sorted(makers.items()):
            folder.write({f"table{number}.csv": csv_bytes(make(effort))}, run)
        for number, figure in {1: figures.figure1(), 2: figures.figure2(), 5: figures.figure5(effort)}.items():
            folder.write(images(f"figure{number}", figure), run)
    if not args.west:
        output.say("Tables 4, 6 and 13 need the breast cancer data: give it with --west.")
