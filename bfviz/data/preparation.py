"""From a table to variables. Each step here stops a way of getting false edges, or of losing true ones."""

import math

import numpy as np

from bfviz.data import choosing, coding, covariates, outliers, ranking, refining, remarks, rows, sparse, subjects
from bfviz.data.brightness import Brightness
from bfviz.data.coder import Coder
from bfviz.data.coding import Coding
from bfviz.data.columns import Columns
from bfviz.data.depth import Depth
from bfviz.data.droplets import without_empty_droplets
from bfviz.data.independence import Rows, make_independent, one_sided
from bfviz.data.numbered import mark_numbered_groups
from bfviz.data.prepared import Prepared, Recorded
from bfviz.data.roles import Roles, assign_roles
from bfviz.data.row_order import allow_for_batches_of_subjects, allow_for_order
from bfviz.data.straight_lining import drop_straight_liners
from bfviz.data.weights import drop_unweighted, weights_of
from bfviz.errors import InputError
from bfviz.io.dataset import Dataset, counted, listed
from bfviz.io.loading import Source, load
from bfviz.notes import Level, Note
from bfviz.settings import Settings


def prepare(data: Dataset | Source, settings: Settings) -> Prepared:
    """The variables that a run with these settings works on.

    Parameters
    ----------
    data
        A file's path, a DataFrame, or what `bfviz.load` returned.
    settings
        The run's options. docs/preparation.md says what each step does, and which option undoes it.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"pain": ["none", "mild", "severe"] * 4, "dose": [1, 2, 99, 2] * 3})
    >>> prepare(frame, Settings()).labels
    [['none', 'mild', 'severe'], ['1', '2']]
    """
    _check_options(settings)
    given = data if isinstance(data, Dataset) else load(data)
    if settings.outliers == "drop":
        given = without_empty_droplets(given)
    data, settings, thinned = sparse.narrowed(given, settings)
    notes = list(data.notes)
    table = Columns.of(data.frame, notes)
    roles = assign_roles(table, data, settings, notes)
    coder = Coder(table, settings)
    ranked, depth = _make_samples_comparable(coder, data, roles, notes)
    subject_column, merged = subjects.settle(table, settings, notes)
    roles.leave_out(subject_column)
    genes = data.expression or bool(data.alleles)
    if settings.gaussian and not genes and table.subjects is None:
        mark_numbered_groups(table, roles.candidates, notes)
    rows.fill_within_subjects(table, roles.held if roles.weights is None else [*roles.held, roles.weights])
    if roles.weights is not None:
        drop_unweighted(table, roles.weights, notes)
    rows.drop_lacking(table, roles.held, "a covariate", notes)
    narrowed = data is not given and not isinstance(settings.variables, tuple)
    passed_over = len(given.frame.columns.difference(data.frame.columns)) if narrowed else 0
    codings = _drop_rows(coder, _choose(coder, roles, passed_over, notes), data, notes)

    values = coder.values(codings)
    adjustments, held = covariates.held_fixed(table, roles.held, coder.kinds, values)
    if not settings.gaussian and settings.levels == "auto":
        refining.refine(coder, codings, values, notes)
    _check_enough(codings, coder, notes)
    notes += remarks.remarks(table, codings, values)
    weights = None if roles.weights is None else weights_of(table, roles.weights, notes)
    by_order = settings.gaussian and settings.series == "auto" and not data.alleles
    final = Rows(values, held, weights)
    if by_order and table.subjects is not None and settings.repeats != "within":
        final = allow_for_batches_of_subjects(table, codings, final, adjustments, notes)
    final, transformed = make_independent(coder, codings, final, genes, notes)
    if by_order and not transformed:
        final = allow_for_order(table, codings, final, adjustments, data.expression, notes)
    varying = _still_varying(coder, codings, final)
    codings = {i: each for (i, each), varies in zip(codings.items(), varying, strict=True) if varies}
    _check_enough(codings, coder, notes)
    names = table.named(codings)
    values = final.values if varying.all() else final.values[varying]
    return Prepared(
        names=names,
        values=values,
        codings=list(codings.values()),
        notes=[*notes, *coder.notes()],
        source=data.name,
        load_options=data.options,
        ranking=ranked or thinned,
        alleles={name: list(data.alleles[name]) for name in names if name in data.alleles},
        set_aside={table.names[i]: reason for i, reason in sorted((table.aside | coder.unusable).items())},
        merged=merged,
        edge_weight=1.0 if settings.gaussian else coding.edge_weight(list(codings.values()), table.rows),
        covariates=final.covariates,
        weights=final.weights,
        transformed=transformed,
        one_sided=[names[v] for v in one_sided(values, table.subjects)] if transformed == "both" else [],
        adjustments=adjustments,
        depth=depth,
        recipes=roles.recipes,
        shares=roles.shares,
        recorded=Recorded(coder.values(codings), held, weights, table.subjects) if transformed else None,
    )


def _check_options(settings: Settings) -> None:
    if settings.gaussian and settings.missing == "level":
        raise InputError('Gaussian variables have no levels. Set missing to "impute" or "drop".')
    for_regression = {
        "adjust_for": settings.adjust_for,
        "sample_weights": settings.sample_weights,
        "repeats": settings.repeats in ("within", "both"),
        "series": settings.series is True,
    }
    if not settings.gaussian and (given := [name for name, value in for_regression.items() if value]):
        raise InputError(
            f"Tables of levels count every row once and as it is, so they cannot honour {listed(given)}. "
            'Set data_type to "auto", and leave out any option that is for tables, such as levels.'
        )


def _check_enough(codings: dict[int, Coding], coder: Coder, notes: list[Note]) -> None:
    if len(codings) < 2:
        removed = set(coder.table.named(coder.table.aside))
        causes = [note for note in notes if note.kind == "merged" or removed & {*note.columns}]
        problem = f"A network needs two variables that vary, and the data have {len(codings)}."
        if coder.table.subjects is not None:
            problem += f' {coder.table.subjects_source} names the subjects. To use it as a variable, set group="none".'
        raise InputError(" ".join([problem, *causes, *coder.notes()]))


def _make_samples_comparable(
    coder: Coder, data: Dataset, roles: Roles, notes: list[Note]
) -> tuple[ranking.Ranking | None, Depth | Brightness | None]:
    """Rank within samples, or hold their depth fixed, if that is asked for or suits the data."""
    table, settings, asked = coder.table, coder.settings, coder.settings.rank_samples
    if not asked or asked == "auto" and (data.alleles or roles.shares):
        return None, None
    others = {
        *table.labels,
        *table.unordered,
        *table.aside,
        *(i for i, kind in coder.kinds.items() if kind == "ignore"),
    }
    genes = np.array([i for i in roles.measured if i not in others and table.names[i] != settings.group], int)
    if asked is True or ranking.suits(table, genes, data.expression, notes):
        if len(genes) < 2:
            raise InputError("rank_samples needs several columns of numbers. Leave it out for these data.")
        coder.ranked = set(genes.tolist())
        thinned = ranking.thin_if_sparse(table, genes, notes) if asked == "auto" else None
        return thinned or ranking.rank(table, genes, notes), None
    if settings.gaussian and (depth := Depth.of(table, genes, data.expression)):
        roles.held.append(depth.add_to(table))
        fact = "These are counts that rise and fall together, so every test holds the sample's depth fixed."
        notes.append(Note("depth", fact, (), Level.FINDING, "If what they share is real", {"rank_samples": False}))
        return None, depth
    if settings.gaussian and data.expression and (brightness := Brightness.of(table, genes)):
        roles.held.append(brightness.add_to(table))
        fact = "All genes rise and fall by the same factor, so every test holds the sample's brightness fixed."
        notes.append(Note("depth", fact, (), Level.FINDING, "If what they share is real", {"rank_samples": False}))
        return None, brightness
    if data.expression:
        ranking.point_out_brightness(table, genes, notes)
    return None, None


def _choose(coder: Coder, roles: Roles, passed_over: int, notes: list[Note]) -> dict[int, Coding]:
    """The variables to keep, by their places in the table. Of a sparse matrix, some genes were `passed_over` before."""
    settings, table = coder.settings, coder.table
    most = settings.variables if isinstance(settings.variables, int) else None
    if not settings.associated_with:
        chosen = coder.codings(roles.candidates, most or math.inf)
        if most:
            fact = f"Kept the {len(chosen):,} most variable of {len(roles.candidates):,} variables."
            notes.append(Note("most_variable", fact))
            chosen = dict(sorted(chosen.items()))
        return chosen | coder.codings(roles.annotations)
    place = choosing.place_of(table.names, settings.associated_with, "associated_with")
    name, target = table.names[place], coder.codings([place])
    if not target:
        raise InputError(f"{name} is a column {coder.unusable[place]}. Name another in associated_with.")
    pool = target | coder.codings([i for i in roles.candidates if i != place])
    values = coder.values(pool)
    ordered = np.array([each.ordered for each in pool.values()])
    held = covariates.held_fixed(table, roles.held, coder.kinds, values)[1]
    evidence = choosing.association(values[1:], values[0], ordered[1:], ordered[0], held)
    count = (most or choosing.ASSOCIATED) - (place in roles.candidates)
    order, searched = np.argsort(-evidence, kind="stable")[:count], len(evidence) + passed_over
    best = np.array(list(pool)[1:], int)[order]
    fact = f"Kept {name} and the {len(best):,} of {searched:,} variables most associated with it."
    notes.append(Note("most_associated", fact, [name]))
    if doubtful := table.named(best[choosing.by_chance(evidence[order], searched)]):
        fact = (
            f"Of the variables chosen for their association with {name}, {len(doubtful):,} show no more of it than "
            f"chance gives among {searched:,}, so they get no edge to it: {listed(doubtful)}."
        )
        notes.append(Note("by_chance", fact, [name, *doubtful], Level.FINDING))
    annotations = coder.codings([i for i in roles.annotations if i != place])
    return target | {i: pool[i] for i in sorted(best.tolist())} | annotations


def _drop_rows(coder: Coder, codings: dict[int, Coding], data: Dataset, notes: list[Note]) -> dict[int, Coding]:
    """Drop wild, careless and incomplete rows, and code afresh: a level may become rare, or a column constant."""
    table, settings = coder.table, coder.settings
    continuous = [i for i, each in codings.items() if each.kind == "continuous" and table.names[i] not in data.alleles]
    if settings.outliers == "drop" and outliers.drop_wild_rows(table, continuous, notes):
        codings = coder.codings(list(codings))
    recorded = not (data.expression or data.alleles)
    if settings.outliers == "drop" and recorded and drop_straight_liners(table, list(codings), notes):
        codings = coder.codings(list(codings))
    before = table.rows
    while settings.missing == "drop" and (incomplete := coding.absent(coder.values(codings)).any(axis=0)).any():
        if (~incomplete).sum() < rows.LEAST_ROWS:
            raise InputError('Almost every row has a missing cell. Set missing to "impute", or choose fewer variables.')
        table.keep_rows(np.asarray(~incomplete))
        codings = coder.codings(list(codings))
    if dropped := before - table.rows:
        fact = f"Dropped {counted(dropped, 'row')} with missing cells, which leaves {table.rows:,}."
        notes.append(Note("rows_incomplete", fact))
    return codings


def _still_varying(coder: Coder, codings: dict[int, Coding], final: Rows) -> np.ndarray:
    """A mask of the variables that have anything left once subjects and covariates are held fixed."""
    if not len(final.covariates) and coder.table.subjects is None:
        return np.ones(len(codings), bool)
    varying = covariates.unexplained(final.values, final.covariates)
    for i in np.array(list(codings))[~varying].tolist():
        coder.unusable[i] = "with nothing left to vary once the covariates or subjects are held fixed"
    return varying
