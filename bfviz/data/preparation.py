"""From a table to variables: each step here stops a way of getting false edges or losing true ones."""

import math
from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np

from bfviz.data import choosing, coding, ranking, refining
from bfviz.data.codes import blank_codes
from bfviz.data.coding import RARE, Coding, Unusable
from bfviz.data.columns import Columns
from bfviz.data.prepared import Prepared
from bfviz.data.replicates import merge_replicates
from bfviz.errors import InputError
from bfviz.io.cleaning import FEW_VALUES
from bfviz.io.dataset import Dataset, counted, listed
from bfviz.io.loading import Source, load
from bfviz.io.orientation import names_samples
from bfviz.settings import Settings

COLUMN_TYPES = ("categorical", "continuous", "ignore")
_ASSOCIATED = 50  # how many variables associated_with keeps, unless told
_FEW_VARIABLES = 12  # too few for chance matches to snowball


def prepare(data: Dataset | Source, settings: Settings) -> Prepared:
    """The variables that a run with these settings works on."""
    data = data if isinstance(data, Dataset) else load(data)
    if settings.gaussian and settings.missing == "level":
        raise InputError('Gaussian variables have no levels. Set missing to "impute" or "drop".')
    notes = list(data.notes)
    table = Columns.of(data.frame, notes)
    unanswered = {} if "missing_values" in data.options or data.expression else blank_codes(table, notes)
    coder = _Coder(table, settings, _overrides(table, settings))
    extra = [i for i, name in enumerate(table.names) if name in data.annotations]
    measured = sorted(set(range(len(table.names))) - set(extra))
    if isinstance(settings.variables, tuple):
        measured, extra = choosing.find(table.names, settings.variables, notes), []
    elif settings.variables and not settings.associated_with:
        measured = choosing.by_variability(table, measured, notes)
    ranked = _rank(data, coder, notes)
    rows = table.values.shape[1]
    group = merge_replicates(table, data.frame.index, settings.group, notes)
    merged = table.values.shape[1] < rows
    measured, extra = ([i for i in places if i != group] for places in (measured, extra))
    codings = _choose(coder, measured, extra, notes)
    if settings.missing == "drop":
        codings = _drop_incomplete(coder, codings, notes)
    values = coder.values(codings)
    if not settings.gaussian and settings.levels == "auto" and values.shape[1] > refining.LEAST_ROWS:
        _refine(coder, codings, values, notes)
    for reason, names in coder.reasons().items():
        notes.append(f"Set aside {counted(len(names), 'column')} {reason}: {listed(names)}.")
    if len(codings) < 2:
        causes = " ".join(note for note in notes if note.startswith(("Merged", "Set aside")))
        raise InputError(f"A network needs two variables that vary, and the data have {len(codings)}. {causes}".strip())
    notes += _remarks(coder, codings, values)
    names = [table.names[i] for i in codings]
    weight = 1.0 if settings.gaussian else _edge_weight(codings, values.shape[1], notes)
    return Prepared(
        names,
        values,
        [replace(each, unanswered=unanswered[i]) if i in unanswered else each for i, each in codings.items()],
        notes,
        data.name,
        data.options,
        ranking=ranked,
        alleles={name: list(data.alleles[name]) for name in names if name in data.alleles},
        set_aside={table.names[i]: reason for i, reason in coder.aside.items()},
        merged=merged,
        edge_weight=weight,
    )


@dataclass
class _Coder:
    """Decides how each column is coded, and remembers those that cannot be."""

    table: Columns
    settings: Settings
    overrides: dict[int, str | int]
    ranked: set[int] = field(default_factory=set)
    aside: dict[int, str] = field(default_factory=dict)

    def codings(self, places: list[int], most: float = math.inf) -> dict[int, Coding]:
        """The first `most` of these columns that can be used."""
        found: dict[int, Coding] = {}
        for i in places:
            if len(found) >= most:
                break
            try:
                found[i] = self._coding(i)
            except Unusable as reason:
                self.aside[i] = str(reason)
        return found

    def _coding(self, i: int) -> Coding:
        table, asked, labels = self.table, self.overrides.get(i), self.table.labels.get(i)
        if asked == "ignore":
            raise Unusable("as asked")
        rows = table.values.shape[1]
        ordered, starts = coding.runs(table.values[i])
        distinct, gaps = len(starts) - 1, rows - len(ordered)
        gap_level = self.settings.missing == "level" and gaps >= (RARE if distinct > 1 else 1)
        if distinct + gap_level < 2:
            raise Unusable("with a constant value")
        if not asked and distinct == len(ordered) > 2:
            numbered = i not in self.ranked and names_samples(table.names[i]) and not (ordered % 1).any()
            if i in table.unordered or numbered:
                raise Unusable("of identifiers")
        unordered = (i in table.unordered or asked == "categorical") and distinct > 2
        if self.settings.gaussian:
            if unordered:
                result = coding.kept(ordered, starts, labels)
                return replace(result, ordered=len(result.labels) == 2)
            # A handful of rows has few values of any number, so few values count only if they recur.
            few = distinct <= max(2, min(coding.MOST_DISCRETE, len(ordered) // 2))
            discrete = few and asked != "continuous" and i not in self.ranked
            return (coding.every_value if discrete else coding.continuous)(ordered, starts, labels)
        groups = asked if isinstance(asked, int) else self.settings.levels
        groups = groups if isinstance(groups, int) else coding.automatic_levels(rows)
        few = distinct <= (groups if asked or i in self.ranked else max(groups, FEW_VALUES))
        if distinct == 1 or asked == "categorical" or labels or few and i not in self.ranked:
            result = coding.kept(ordered, starts, labels)
        else:
            result = coding.cut(ordered, starts, groups, i in self.ranked)
        if gap_level and len(result.labels) < coding.MAX_LEVELS:
            result.labels.append("(missing)")
            result.missing_level = True
        result.ordered = len(result.labels) == 2 or not (unordered or result.missing_level)
        return result

    def values(self, codings: dict[int, Coding]) -> np.ndarray:
        places, rows = list(codings), self.table.values.shape[1]
        values = np.empty((len(places), rows), float if self.settings.gaussian else np.int8)
        if self.settings.gaussian:
            scored = np.flatnonzero([codings[i].kind == "continuous" for i in places])
            for block in coding.blocks(len(scored), rows):
                columns = [places[row] for row in scored[block]]
                names = [self.table.names[i] for i in columns]
                values[scored[block]] = coding.normal_scores(self.table.values[columns], names)
            for row, i in enumerate(places):
                if codings[i].kind != "continuous":
                    values[row] = codings[i].score(self.table.values[i])
        else:
            for row, i in enumerate(places):
                values[row] = codings[i].encode(self.table.values[i])
        return values

    def reasons(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for i, reason in sorted(self.aside.items()):
            names[reason].append(self.table.names[i])
        return names


def _overrides(table: Columns, settings: Settings) -> dict[int, str | int]:
    overrides = {}
    for name, asked in (settings.columns or {}).items():
        i = choosing.place_of(table.names, name, "columns")
        asked = int(asked) if str(asked).isdecimal() else asked
        if asked not in COLUMN_TYPES and asked not in range(2, coding.MAX_LEVELS + 1):
            raise InputError(
                f"columns cannot make {name} {asked!r}. Use {', '.join(COLUMN_TYPES)} or a number of levels from 2 up."
            )
        if i in table.labels and asked not in ("categorical", "ignore"):
            raise InputError(f"{name} holds text, such as {listed(table.labels[i], 3)}, so it can only be categorical.")
        overrides[i] = asked
    return overrides


def _rank(data: Dataset, coder: _Coder, notes: list[str]) -> ranking.Ranking | None:
    """Rank within samples if that is asked for or suits the data."""
    table, asked = coder.table, coder.settings.rank_samples
    other = {*data.annotations, coder.settings.group}
    places = [i for i, name in enumerate(table.names) if name not in other and i not in table.labels]
    genes = np.array([i for i in places if coder.overrides.get(i) not in ("categorical", "ignore")], int)
    if not asked or asked == "auto" and (data.alleles or not ranking.suits(table, genes, data.expression, notes)):
        return None
    if len(genes) < 2:
        raise InputError("rank_samples needs several columns of numbers. Leave it out for these data.")
    coder.ranked = set(genes.tolist())
    return asked == "auto" and ranking.thin_if_sparse(table, genes, notes) or ranking.rank(table, genes, notes)


def _choose(coder: _Coder, measured: list[int], extra: list[int], notes: list[str]) -> dict[int, Coding]:
    """The variables to keep. Annotations, in `extra`, come on top of any number asked for."""
    settings, names = coder.settings, coder.table.names
    most = settings.variables if isinstance(settings.variables, int) else None
    if not settings.associated_with:
        chosen = coder.codings(measured, most or math.inf)
        if most:
            notes.append(f"Kept the {len(chosen):,} most variable of {len(measured):,} variables.")
            chosen = dict(sorted(chosen.items()))
        return chosen | coder.codings(extra)
    place = choosing.place_of(names, settings.associated_with, "associated_with")
    target = coder.codings([place])
    if not target:
        raise InputError(f"{names[place]} is a column {coder.aside[place]}. Name another in associated_with.")
    others = coder.codings([i for i in measured if i != place])
    evidence = choosing.association(coder.values(others), coder.values(target)[0])
    best = np.array(list(others), int)[
        np.argsort(-evidence, kind="stable")[: (most or _ASSOCIATED) - (place in measured)]
    ]
    notes.append(
        f"Kept {names[place]} and the {len(best):,} of {len(others):,} variables most associated with it. "
        "They were picked for that association, so the probabilities of its own edges are optimistic."
    )
    return target | {i: others[i] for i in sorted(best.tolist())} | coder.codings([i for i in extra if i != place])


def _drop_incomplete(coder: _Coder, codings: dict[int, Coding], notes: list[str]) -> dict[int, Coding]:
    """Drop rows until none has a missing cell: fewer rows can make another level rare, or a column constant."""
    before = coder.table.values.shape[1]
    while (incomplete := coding.absent(coder.values(codings)).any(axis=0)).any():
        if (~incomplete).sum() < 3:
            raise InputError('Almost every row has a missing cell. Set missing to "impute", or choose fewer variables.')
        coder.table.values = coder.table.values[:, ~incomplete]
        codings = coder.codings(list(codings))
    if dropped := before - coder.table.values.shape[1]:
        notes.append(f"Dropped {counted(dropped, 'row')} with missing cells, which leaves {before - dropped:,}.")
    return codings


def _refine(coder: _Coder, codings: dict[int, Coding], values: np.ndarray, notes: list[str]) -> None:
    """Code afresh, in place, the numbers that need more levels."""
    places, rows = list(codings), values.shape[1]
    cut = [row for row, i in enumerate(places) if codings[i].kind == "cut" and i not in coder.overrides]
    if not cut or len(places) < 3:
        return
    sample = refining.sample_of(rows)
    needed = refining.finer_levels([coder.table.values[i, sample] for i in places], values[:, sample], cut, rows)
    for row, groups in needed.items():
        coder.overrides[places[row]] = groups
        codings |= (recoded := coder.codings([places[row]]))
        values[row] = coder.values(recoded)
    if needed:
        names = listed(coder.table.names[places[row]] for row in sorted(needed))
        notes.append(f"These got more than 4 levels, as fewer would make their neighbours look linked: {names}.")


def _edge_weight(codings: dict[int, Coding], rows: int, notes: list[str]) -> float:
    """G² takes a perfect match on few rows for far rarer than it is, and each false edge makes the next more likely."""
    halved = sum(each.kind != "continuous" and len(each.labels) == 2 for each in codings.values())
    if halved <= _FEW_VARIABLES or not (twins := coding.chance_twins(rows, halved)):
        return 1.0
    notes.append(
        f"With only {rows} rows, about {counted(twins, 'pair')} of unrelated variables would match perfectly, so the "
        'sparse prior asks ten times the evidence of an edge. For numbers, data_type "gaussian" has far more power.'
    )
    return 0.1


def _remarks(coder: _Coder, codings: dict[int, Coding], values: np.ndarray) -> list[str]:
    """Notes on what the coding did, and on what it leaves the data unable to show."""
    table, rows, notes = coder.table, values.shape[1], []
    absent = coding.absent(values)
    gaps = dict(zip(codings, absent.sum(axis=1).tolist(), strict=True))
    if coder.settings.gaussian:
        drawn = f" With only {rows} rows they are drawn at random, in the values' order." * (rows <= coding.FEW_ROWS)
        notes.append(f"Numbers with many values were replaced by their normal scores.{drawn}")
    if cut := {table.names[i]: len(c.points) + 1 for i, c in codings.items() if c.kind == "cut"}:
        notes.append(
            f"Cut {counted(len(cut), 'column')} of numbers into up to {max(cut.values())} levels: {listed(cut)}."
        )
    if rare := [table.names[i] for i, count in gaps.items() if count and _lost(table.values[i], codings[i], count)]:
        notes.append(f"Rare levels, with under {RARE} rows, count as missing in {listed(rare)}.")
    if levelled := [table.names[i] for i, c in codings.items() if c.missing_level]:
        notes.append(f"Missing is a level of {listed(levelled)}. Columns that are missing together will be linked.")
    if total := sum(gaps.values()):
        notes.append(f"{counted(total, 'missing cell')} ({total / values.size:.1%}) will be imputed during the run.")
    if strangers := _strangers(absent, [table.names[i] for i in codings]):
        notes.append(f"These pairs are almost never observed together, and get no edge: {strangers}.")
    if thin := [
        table.names[i] for i, c in codings.items() if c.kind != "continuous" and len(c.labels) > max(2, rows / 10)
    ]:
        notes.append(f"With too many levels for {rows:,} rows, these may get no edge: {listed(thin)}.")
    crowded = [table.names[i] for i, c in codings.items() if c.kind != "continuous" and _crowded(len(c.labels), rows)]
    if len(crowded) > 1 and crowded != thin:
        notes.append(f"With too many levels for {rows:,} rows, these may get no edge to each other: {listed(crowded)}.")
    return notes


def _crowded(levels: int, rows: int) -> bool:
    """Whether even a copy of such a column would not pay for the degrees of freedom of their table."""
    return (levels - 1) ** 2 * math.log(rows) > 2 * rows * math.log(levels)


def _lost(raw: np.ndarray, used: Coding, gaps: int) -> bool:
    return used.missing_level or gaps > np.isnan(raw).sum()


def _strangers(absent: np.ndarray, names: list[str]) -> str:
    """The pairs with too few rows in common, if any, from among the variables with the most gaps."""
    gaps = absent.sum(axis=1)
    if not gaps.any() or gaps.max() < absent.shape[1] / 4:
        return ""
    worst = np.sort(np.argsort(-gaps)[: min(2000, 20_000_000 // absent.shape[1])])
    from bfviz.engine.scores.table import least_overlap  # loads numba

    seen = (~absent[worst]).astype(np.float32)
    pairs = worst[np.argwhere(np.triu(seen @ seen.T < least_overlap(absent.shape[1]), 1))]
    shown = listed(f"{names[a]} with {names[b]}" for a, b in pairs[:5])
    return shown + " and others" * (len(pairs) > 5)
