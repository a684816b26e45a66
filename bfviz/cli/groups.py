"""`bfviz compare FILE --by COLUMN --out DIR`."""

import argparse

from bfviz.cli import options
from bfviz.errors import InputError
from bfviz.settings import Settings


def run(args: argparse.Namespace) -> int:
    given = options.settings_options(args)
    settings = Settings.of(given)
    if args.second or args.file.lower().endswith(".bfviz"):
        raise InputError("--by compares groups within one table. Give the table, and no saved run.")

    from bfviz.cli import output
    from bfviz.data import load
    from bfviz.export.tables import csv_bytes
    from bfviz.groups import compare_groups

    table = load(args.file, **options.load_options(args))
    known = settings.known if isinstance(settings.known, str) else None
    folder = output.Folder(args.out, args.file, args.annotations, known)
    with output.cluster(args) as executor, output.progress_bar() as show:
        groups = compare_groups(table, args.by, patience=args.patience, executor=executor, progress=show, **given)
    output.print_notes(groups.notes)
    output.say(groups.sentence(args.threshold))
    tables = {
        "edges.csv": groups.edges,
        "differences.csv": groups.differences(args.threshold),
        "group_edges.csv": groups.gathered("edges"),
        "group_nodes.csv": groups.gathered("nodes"),
    }
    files = {name: csv_bytes(table) for name, table in tables.items()}
    if args.figures:
        from bfviz.export.images import images
        from bfviz.export.network_figure import comparison_figure

        files |= images("comparison", comparison_figure(groups.titled, args.threshold))
    folder.write(files, output.identity(groups.pooled, *groups.results.values()))
    return 0
