"""What each column of a table is for: a variable, a covariate, weights, or nothing."""

from dataclasses import dataclass

from bfviz.data import answers, batteries, bookkeeping, choosing, reshaping, rows, stated, totals
from bfviz.data.columns import Columns
from bfviz.data.preferences import ranking_questions, to_preferences
from bfviz.data.ranking import LEAST_GENES
from bfviz.data.shares import Shares
from bfviz.data.weights import guess_weights
from bfviz.errors import InputError
from bfviz.io.dataset import Dataset
from bfviz.notes import Note
from bfviz.settings import Settings


@dataclass
class Roles:
    """Places in the table."""

    measured: list[int]  # all the measurements, whether or not they are wanted in the network
    candidates: list[int]  # the columns that `variables` names or chooses from, best first
    annotations: list[int]  # They describe the samples, and come on top of any number of variables.
    held: list[int]  # covariates
    weights: int | None
    recipes: list[reshaping.Recipe]
    shares: Shares | None = None

    def leave_out(self, place: int | None) -> None:
        self.candidates = [i for i in self.candidates if i != place]
        self.annotations = [i for i in self.annotations if i != place]


def assign_roles(table: Columns, data: Dataset, settings: Settings, notes: list[Note]) -> Roles:
    """Read the columns' answers, keep the rows of `where`, and sort the columns by what they are for."""
    table.protected = _places(table, _named_by_options(settings))
    listed = _places(table, set(settings.variables) if isinstance(settings.variables, tuple) else set())
    # Guesses are about what people record. Measurements of genes have no codes or totals, and -1 is a deletion there.
    genes = len(table.names) - len(data.annotations) if data.expression or data.alleles else 0
    recorded = list(range(genes, len(table.names)))
    bookkeeping.mark_serial_dates(table, recorded, notes)
    wanted_rows = rows.matching_rows(table, settings.where, notes) if settings.where else None

    stated.follow_the_file(table, data.declared)
    open_to_guesses = [] if "missing_values" in data.options else recorded
    for options in ranking_questions(table, recorded):
        open_to_guesses = [i for i in open_to_guesses if i not in options]  # Everyone gives a last place.
        if settings.gaussian and not any(name in (settings.columns or ()) for name in table.named(options)):
            to_preferences(table, options, notes)
    stated.read_answers(table, open_to_guesses, settings.missing_codes, settings.order, notes)
    untyped = [i for i in recorded if table.names[i] not in (settings.columns or ())]
    answers.mark_nominal(table, untyped, notes)
    batteries.order_by_answers(table, untyped, notes)
    bookkeeping.set_aside_bookkeeping(table, [i for i in recorded if i not in listed], notes)
    recipes = reshaping.reshape(table, recorded, listed, notes)
    guessed_weights = None
    if not settings.sample_weights:  # Weights have a mean of 1 in the whole file, so this comes before `where`.
        usable = settings.gaussian and settings.model != "hdbcs"
        guessed_weights = guess_weights(table, [i for i in recorded if i not in listed], usable, notes)
    if wanted_rows is not None:
        table.keep_rows(wanted_rows)

    roles = _sorted_roles(table, data, settings, recipes, guessed_weights, notes)
    in_network = [i for i in (*roles.candidates, *roles.annotations) if i >= genes]
    ignored = {name for name, kind in (settings.columns or {}).items() if kind == "ignore"}
    if settings.rank_samples == "auto" and not data.alleles and genes < LEAST_GENES:  # More genes are ranked.
        numbers = [i for i in roles.measured if i not in table.labels and i not in table.unordered]
        roles.shares = Shares.of(table, numbers, notes)
    if roles.shares:  # Before totals are sought, as each share is the whole less the others.
        roles.shares.apply(table)
    totals.set_aside_totals(table, sorted(i for i in in_network if table.names[i] not in ignored), notes)
    for place in list(table.aside):
        roles.leave_out(place)
    return roles


def _places(table: Columns, names: set[str]) -> set[int]:
    return {i for i, name in enumerate(table.names) if name in names}


def _named_by_options(settings: Settings) -> set[str]:
    pairs = (*settings.required, *settings.forbidden, *settings.start)
    single = (settings.sample_weights, settings.group, settings.associated_with)
    return {
        *(settings.columns or ()),
        *settings.adjust_for,
        *(name for pair in pairs for name in pair),
        *(name for name in single if name),
    }


def _sorted_roles(
    table: Columns,
    data: Dataset,
    settings: Settings,
    recipes: list[reshaping.Recipe],
    weights: int | None,
    notes: list[Note],
) -> Roles:
    held = list(dict.fromkeys(choosing.place_of(table.names, name, "adjust_for") for name in settings.adjust_for))
    if settings.sample_weights:
        weights = choosing.place_of(table.names, settings.sample_weights, "sample_weights")
    if settings.associated_with in (*settings.adjust_for, settings.sample_weights or ""):
        raise InputError(f"{settings.associated_with} is outside the network, so associated_with cannot name it.")

    describing = {*data.annotations, *(each.name for each in recipes if each.sources[0] in data.annotations)}
    taken = {*held, weights, *table.aside}
    free = [i for i in range(len(table.names)) if i not in taken]
    measured = [i for i in free if table.names[i] not in describing]
    candidates, annotations = measured, [i for i in free if table.names[i] in describing]
    if isinstance(settings.variables, tuple):
        # A list of ticked options stands for the options, and indicators for the variable that they make.
        names = [
            made
            for name in settings.variables
            for made in [each.name for each in recipes if name in each.sources] or [name]
        ]
        candidates, annotations = [i for i in choosing.find(table.names, names, notes) if i not in taken], []
    elif settings.variables and not settings.associated_with:
        candidates = choosing.by_variability(table, measured, notes)
    return Roles(measured, candidates, annotations, held, weights, recipes)
