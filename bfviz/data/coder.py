"""Deciding how each column is coded, for tables or for the regression score."""

import math
from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np

from bfviz.data import coding
from bfviz.data.choosing import place_of
from bfviz.data.coding import RARE, Coding, Unusable
from bfviz.data.columns import Columns, whole
from bfviz.errors import InputError
from bfviz.io.cleaning import FEW_VALUES
from bfviz.io.dataset import counted, listed
from bfviz.io.limits import MAX_LEVELS
from bfviz.io.orientation import names_samples
from bfviz.notes import Note
from bfviz.settings import Settings

COLUMN_TYPES = ("categorical", "ordered", "continuous", "keep", "ignore")


@dataclass
class Coder:
    """Codes the columns of a table, and remembers those that cannot be variables."""

    table: Columns
    settings: Settings
    kinds: dict[int, str | int] = field(default_factory=dict)  # what `columns` asks: a type, or a number of levels
    ranked: set[int] = field(default_factory=set)  # columns that hold ranks within each sample
    all_continuous: bool = False  # whether every ordered variable gets normal scores, however few its values
    unusable: dict[int, str] = field(default_factory=dict)  # why columns could not be coded
    gaussian: bool = field(init=False)  # whether the codings are for the regression score

    def __post_init__(self) -> None:
        table, self.gaussian = self.table, self.settings.gaussian
        for name, given in (self.settings.columns or {}).items():
            i = place_of(table.names, name, "columns")
            self.kinds[i] = asked = int(given) if str(given).isdecimal() else given
            if asked not in COLUMN_TYPES and asked not in range(2, MAX_LEVELS + 1):
                raise InputError(
                    f"columns cannot make {name} {asked!r}. "
                    f"Use {', '.join(COLUMN_TYPES)} or a number of levels from 2 up."
                )
            if i in table.labels and (asked == "continuous" or isinstance(asked, int)):
                shown = listed(table.labels[i], 3)
                raise InputError(f"{name} holds text, such as {shown}, so it can only be categorical or ordered.")
            if asked == "categorical":
                table.unordered.add(i)
            elif asked in ("ordered", "continuous"):
                table.unordered.discard(i)

    def codings(self, places: list[int], most: float = math.inf) -> dict[int, Coding]:
        """The first `most` of these columns that can be used."""
        found: dict[int, Coding] = {}
        for i in places:
            if len(found) >= most:
                break
            try:
                found[i] = self._coding(i)
                found[i].unanswered = self.table.unanswered.get(i, [])
            except Unusable as reason:
                self.unusable[i] = str(reason)
        return found

    def values(self, codings: dict[int, Coding]) -> np.ndarray:
        """(p, n): these columns as the engine takes them."""
        table, places = self.table, np.array(list(codings), int)
        values = np.empty((len(places), table.rows), float if self.gaussian else np.int8)
        for row, (i, each) in enumerate(codings.items()):
            if each.kind != "continuous":
                values[row] = (each.score if self.gaussian else each.encode)(table.values[i])
        scored = np.flatnonzero([each.kind == "continuous" for each in codings.values()])
        for block in coding.blocks(len(scored), table.rows):
            columns = places[scored[block]]
            values[scored[block]] = coding.normal_scores(table.values[columns], table.named(columns))
        return values

    def notes(self) -> list[Note]:
        """One for each reason why columns could not be used."""
        by_reason = defaultdict(list)
        for i, reason in sorted(self.unusable.items()):
            by_reason[reason].append(self.table.names[i])
        return [
            Note("set_aside", f"Set aside {counted(len(names), 'column')} {reason}: {listed(names)}.", names)
            for reason, names in by_reason.items()
        ]

    def _coding(self, i: int) -> Coding:
        table, asked = self.table, self.kinds.get(i)
        if asked == "ignore":
            raise Unusable("as asked")
        values, starts = coding.runs(table.values[i])
        distinct, gaps = len(starts) - 1, table.rows - len(values)
        gap_level = self.settings.missing == "level" and gaps >= (RARE if distinct > 1 else 1)
        if distinct + gap_level < 2:
            raise Unusable("with a constant value")
        if not asked and distinct == len(values) > 2:
            numbered = i not in self.ranked and names_samples(table.names[i]) and whole(values)
            if i in table.unordered or numbered:
                raise Unusable("of identifiers")
        result = (self._for_regression if self.gaussian else self._for_tables)(i, values, starts)
        if gap_level and len(result.labels) < MAX_LEVELS:
            result = replace(result, labels=[*result.labels, "(missing)"], missing_level=True)
        result.ordered = len(result.labels) == 2 or not (i in table.unordered and distinct > 2 or result.missing_level)
        return result

    def _for_regression(self, i: int, values: np.ndarray, starts: np.ndarray) -> Coding:
        labels, distinct = self.table.labels.get(i), len(starts) - 1
        if i in self.table.unordered and distinct > 2:
            return coding.common_values(values, starts, labels)
        # A handful of rows has few values of any number, so few values count only if they recur.
        few = distinct <= max(2, min(coding.MOST_DISCRETE, len(values) // 2))
        if (few or labels and distinct <= coding.MOST_DISCRETE) and not self._wants_scores(i):
            return coding.every_value(values, starts, labels)
        return coding.continuous(values, starts, labels)

    def _wants_scores(self, i: int) -> bool:
        return self.all_continuous or i in self.ranked or self.kinds.get(i) == "continuous"

    def _for_tables(self, i: int, values: np.ndarray, starts: np.ndarray) -> Coding:
        labels, distinct, asked = self.table.labels.get(i), len(starts) - 1, self.kinds.get(i)
        groups = asked if isinstance(asked, int) else self.settings.levels
        groups = groups if isinstance(groups, int) else coding.automatic_levels(self.table.rows)
        to_be_cut = asked == "continuous" or isinstance(asked, int)
        few = distinct <= (groups if to_be_cut else max(groups, FEW_VALUES)) and i not in self.ranked
        if distinct == 1 or labels or few or i in self.table.unordered or asked == "ordered":
            return coding.common_values(values, starts, labels)
        return coding.cut(values, starts, groups, ranks=i in self.ranked)
