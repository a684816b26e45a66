"""One variable's distribution given the others, in graphs held as parent lists.

Values are (p, rows) level codes with -1 for missing. A missing variable is summed over by variable elimination, for
many rows at once.
"""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

Family = tuple[int, ...]  # a variable's parents, then the variable
Factor = tuple[tuple[int, ...], np.ndarray]  # sorted variables, and logs of shape (*their levels, rows or 1)

MAX_CELLS = 2**16  # in one row's table; past it the sum is approximate
_BATCH_CELLS = 2**22
_FEW_PATTERNS = 4


@dataclass
class Tables:
    """Smoothed conditional tables, counted on the training rows that hold the whole family."""

    values: np.ndarray
    levels: np.ndarray

    def __post_init__(self) -> None:
        self._known: dict[Family, np.ndarray] = {}
        self.exact = True

    def logs(self, family: Family) -> np.ndarray:
        """log P(last | others). Each row has half a count a level added, shared out as the variable's own margin."""
        if family not in self._known:
            shape = tuple(self.levels[list(family)])
            codes = self.values[list(family)]
            cells = np.ravel_multi_index(tuple(codes[:, (codes >= 0).all(axis=0)]), shape)
            counts = np.bincount(cells, minlength=math.prod(shape)).reshape(shape)
            smooth = counts + (np.exp(self.logs(family[-1:])) * shape[-1] / 2 if len(family) > 1 else 0.5)
            self._known[family] = np.log(smooth / smooth.sum(axis=-1, keepdims=True))
        return self._known[family]

    def predict(self, graphs: np.ndarray, rows: np.ndarray, target: int) -> np.ndarray:
        """P(target | the rest), (rows, levels), averaged over `graphs` (samples, p, k). Clears `exact` if it is not."""
        rows = rows.copy()
        rows[target] = -1
        gaps = set(np.flatnonzero((rows < 0).any(axis=1)).tolist())
        total = np.zeros((rows.shape[1], self.levels[target]))
        if len(total):
            for families, times in Counter(_reach(graph, gaps, target) for graph in graphs).items():
                total += times * self._conditional(families, rows, target)
        return total / len(graphs)

    def _conditional(self, families: tuple[Family, ...], rows: np.ndarray, target: int) -> np.ndarray:
        """Rows that need the same variables summed over are handled together."""
        hidden = _hidden(families, rows < 0, target)
        out = np.empty((rows.shape[1], self.levels[target]))
        pattern = np.packbits(hidden[hidden.any(axis=1)], axis=0)
        order = np.lexsort(pattern)
        starts = np.flatnonzero((np.diff(pattern[:, order]) != 0).any(axis=0)) + 1
        waiting = [np.split(order, starts)]
        while waiting:
            groups = waiting.pop()
            batch = np.concatenate(groups)
            summed = set(np.flatnonzero(hidden[:, batch].any(axis=1)).tolist())
            used = _needed(families, summed, rows[:, batch], target)
            steps, widest = _plan(used, summed, target, self.levels)
            if len(groups) > 1 and (len(groups) <= _FEW_PATTERNS or widest * len(batch) > _FEW_PATTERNS * MAX_CELLS):
                waiting += [groups[: len(groups) // 2], groups[len(groups) // 2 :]]
                continue
            for part in np.array_split(batch, 1 + min(widest, MAX_CELLS) * len(batch) // _BATCH_CELLS):
                out[part] = self._eliminate(used, rows[:, part], summed, steps, target)
        return out

    def _eliminate(
        self, families: list[Family], rows: np.ndarray, summed: set[int], steps: list[int], target: int
    ) -> np.ndarray:
        factors = [self._factor(family, rows, summed) for family in families]
        for variable in steps:
            codes = rows[variable]
            allowed = (codes < 0) | (codes == np.arange(self.levels[variable])[:, None])
            bucket = [factor for factor in factors if variable in factor[0]]
            factors = [factor for factor in factors if variable not in factor[0]]
            for part in self._affordable(bucket):
                scope, logs = self._product([*part, ((variable,), np.where(allowed, 0.0, -np.inf))])
                axis = scope.index(variable)
                peak = logs.max(axis=axis, keepdims=True)
                logs = np.log(np.exp(logs - peak).sum(axis=axis)) + peak.squeeze(axis)
                factors.append((scope[:axis] + scope[axis + 1 :], logs))
        logs = self._product([factor for factor in factors if target in factor[0]])[1]
        weights = np.exp(logs - logs.max(axis=0))
        return (weights / weights.sum(axis=0)).T

    def _factor(self, family: Family, rows: np.ndarray, summed: set[int]) -> Factor:
        """The family's table at each row's known values.

        A variable can be missing without being summed over only in rows where this factor cancels, so any level does.
        """
        scope = sorted(summed.intersection(family))
        known = [variable for variable in family if variable not in summed]
        logs = self.logs(family).transpose([family.index(variable) for variable in scope + known])
        return tuple(scope), logs[(..., *rows[known])] if known else logs[..., None]

    def _product(self, factors: list[Factor]) -> Factor:
        scope = tuple(sorted({variable for held, _ in factors for variable in held}))
        shaped = (logs.reshape([self.levels[v] if v in held else 1 for v in scope] + [-1]) for held, logs in factors)
        return scope, sum(shaped, np.zeros(1))

    def _affordable(self, bucket: list[Factor]) -> list[list[Factor]]:
        """The bucket whole, or in parts that fit MAX_CELLS (mini-buckets: Dechter and Rish 2003)."""
        parts: list[list[Factor]] = [[]]
        scope: set[int] = set()
        for factor in bucket:
            scope.update(factor[0])
            if parts[-1] and _cells(scope, self.levels) > MAX_CELLS:
                parts.append([])
                scope = set(factor[0])
                self.exact = False
            parts[-1].append(factor)
        return parts


def _reach(graph: np.ndarray, gaps: set[int], target: int) -> tuple[Family, ...]:
    """The families that bear on the target when the variables in `gaps` may be missing."""
    reached, frontier = {target}, [target]
    owners: set[int] = set()
    while frontier:
        new = set(frontier).union(np.flatnonzero(np.isin(graph, frontier).any(axis=1)).tolist()) - owners
        owners |= new
        frontier = list(new.union(graph[list(new)].ravel().tolist()) & gaps - reached)
        reached.update(frontier)
    return tuple((*sorted(u for u in graph[v].tolist() if u >= 0), v) for v in sorted(owners))


def _hidden(families: tuple[Family, ...], missing: np.ndarray, target: int) -> np.ndarray:
    """(p, rows): the missing variables that are joined to the target through other missing ones."""
    hidden = np.zeros_like(missing)
    hidden[target] = True
    found = 0
    while found < (found := np.count_nonzero(hidden)):
        for members in map(list, families):
            hidden[members] |= missing[members] & hidden[members].any(axis=0)
    return hidden


def _needed(families: tuple[Family, ...], summed: set[int], rows: np.ndarray, target: int) -> list[Family]:
    """The families that touch `summed`, less those of unknown leaves, which sum to 1."""
    used = [family for family in families if not summed.isdisjoint(family)]
    unknown = {variable for variable in summed - {target} if rows[variable].max() < 0}
    while barren := unknown.difference(parent for family in used for parent in family[:-1]):
        used = [family for family in used if family[-1] not in barren]
        unknown -= barren
    return used


def _plan(families: list[Family], summed: set[int], target: int, levels: np.ndarray) -> tuple[list[int], int]:
    """An order of elimination, smallest table first, and the cells in its largest table."""
    around: dict[int, set[int]] = {}
    for family in families:
        for variable in summed.intersection(family):
            around.setdefault(variable, set()).update(summed.intersection(family))
    cost = {variable: _cells(scope, levels) for variable, scope in around.items() if variable != target}
    steps, widest = [], int(levels[target])
    while cost:
        variable = min(cost, key=cost.__getitem__)
        widest = max(widest, cost.pop(variable))
        steps.append(variable)
        for other in around[variable] - {variable}:
            around[other] = (around[other] | around[variable]) - {variable}
            if other != target:
                cost[other] = _cells(around[other], levels)
    return steps, widest


def _cells(scope: set[int], levels: np.ndarray) -> int:
    return math.prod(levels[list(scope)].tolist())
