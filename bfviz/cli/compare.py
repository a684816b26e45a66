"""`bfviz compare FILE --out DIR` for the three priors or, with `--by`, for groups; and for two saved runs."""

import argparse

from bfviz.cli import fit, groups, options
from bfviz.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a table, to fit under each prior; or the first of two saved runs")
    parser.add_argument("second", metavar="RUN", nargs="?", help="the second saved run")
    parser.add_argument("--by", metavar="COLUMN", help="compare the groups of samples in this column, and not priors")
    options.add_patience(parser, 20)
    options.add_output(parser, graphml=False)
    fit.add_fitting(parser)


def run(args: argparse.Namespace) -> int:
    if args.by is not None:
        return groups.run(args)

    from bfviz.cli import output
    from bfviz.export.tables import csv_bytes
    from bfviz.fitting import open_run
    from bfviz.io.dataset import counted
    from bfviz.tuning.comparison import compare_priors, compare_runs

    if args.second:
        if given := options.settings_options(args) | options.load_options(args):
            raise InputError(f"Saved runs are compared as they are. Leave out {options.flag(next(iter(given)))}.")
        comparison = compare_runs(open_run(args.file), open_run(args.second))
        folder = output.Folder(args.out)
    else:
        data, settings, folder = fit.prepared(args)
        with output.interruption() as stopped, output.cluster(args) as executor, output.progress_bar() as show:
            comparison = compare_priors(
                data, patience=args.patience, executor=executor, progress=show, stop=stopped, **settings.changed()
            )

    output.print_comparison(comparison, args.threshold)
    differences = comparison.differences(args.threshold)
    kinds = ", ".join(f"{count} {change}" for change, count in differences["change"].value_counts().items())
    output.say(
        f"The runs differ on {counted(len(differences), 'edge')}{f' ({kinds})' if args.second and kinds else ''}."
    )
    tables = {"edges.csv": comparison.edges, "cliques.csv": comparison.cliques, "differences.csv": differences}
    files = {name: csv_bytes(table) for name, table in tables.items()}
    if args.figures:
        from bfviz.export.images import images
        from bfviz.export.network_figure import comparison_figure

        files |= images("comparison", comparison_figure(comparison.results, args.threshold))
    folder.write(files, output.identity(*comparison.results.values()))
    return output.INTERRUPTED if comparison.unfinished else 0
