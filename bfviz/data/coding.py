"""From one column's values to levels or normal scores."""

import math
import zlib
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from bfviz.io.cleaning import text_of
from bfviz.io.limits import MAX_LEVELS

RARE = 3  # a level needs this many rows
FEW_ROWS = 12  # up to here, unrelated variables of a large table share an order by chance
_FEW_VARIABLES = 12  # too few for chance matches to snowball
MOST_DISCRETE = 10  # under the regression score, a number with more distinct values than this gets normal scores
_SHARES = ndtr(np.linspace(-3, 3, 31))  # the quantiles of a continuous variable that its coding keeps


class Unusable(Exception):
    """Why a column cannot be a variable, in words that follow "Set aside 3 columns"."""


@dataclass
class Coding:
    """How a variable's values become what the engine sees."""

    kind: str  # "text" and "number" keep their levels, "cut" is split at `points`, "continuous" gets normal scores
    points: list[float]  # by kind: the levels' values, the lowest value of each level but the first, or quantiles
    labels: list[str] = field(default_factory=list)
    ordered: bool = True
    missing_level: bool = False  # the last level stands for a missing cell
    unanswered: list[float | str] = field(default_factory=list)  # values, such as 99, that stood for a missing cell
    scores: list[float] = field(default_factory=list)  # of a continuous variable: the normal score of each point

    @property
    def is_text(self) -> bool:
        """Whether the column held words, and not numbers."""
        return self.kind == "text" or self.kind == "continuous" and bool(self.labels)

    @property
    def higher(self) -> str:
        """The level that a positive sign points to. A number needs no such name, and unordered levels have none."""
        return self.labels[-1] if self.is_text and self.ordered else ""

    def values(self) -> list[Any]:
        """The levels as the data hold them: numbers or words. A level that stands for a missing cell is left out."""
        if self.kind == "number":
            return [int(point) if point % 1 == 0 else point for point in self.points]
        return self.labels[: len(self.labels) - self.missing_level]

    def encode(self, values: np.ndarray) -> np.ndarray:
        """Each value's level, as tables take it: int8, with -1 for missing."""
        points = np.array(self.points)
        codes = (values >= points[:, None]).sum(axis=0, dtype=np.int8)
        if self.kind != "cut":
            codes -= 1
            codes[points[codes] != values] = -1
        codes[np.isnan(values)] = len(self.labels) - 1 if self.missing_level else -1
        return codes

    def score(self, values: np.ndarray) -> np.ndarray:
        """Each value as the regression score takes it: a normal score, itself, or its level's index. NaN is missing."""
        if self.kind == "continuous":
            return np.interp(values, self.points, self.scores)
        if self.kind == "number" and self.ordered:
            return np.clip(values, self.points[0], self.points[-1])
        codes = self.encode(values)
        return np.where(codes < 0, np.nan, self.level_scores[codes])

    @property
    def level_scores(self) -> np.ndarray:
        """What `score` gives for each level."""
        return np.array(self.points) if self.ordered else np.arange(float(len(self.points)))


def absent(values: np.ndarray) -> np.ndarray:
    """Which codes or normal scores are missing."""
    return np.isnan(values) if values.dtype.kind == "f" else values < 0


def automatic_levels(rows: int) -> int:
    """More rows need more levels: a coarse cut leaves dependence behind, which enough rows show as false edges."""
    return 2 if rows < 300 else 3 if rows <= 2000 else 4


def edge_weight(codings: list[Coding], rows: int) -> float:
    """A factor in the prior of every edge of tables, below 1 where unrelated variables would match perfectly.

    G² takes a perfect match on few rows for far rarer than it is, and each false edge makes the next more likely.
    """
    halved = sum(len(each.labels) == 2 for each in codings)
    twins = round(halved * (halved - 1) / math.comb(rows, rows // 2)) if rows < 100 else 0
    return 0.1 if twins and halved > _FEW_VARIABLES else 1.0


def runs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The observed values in order, and the place where each distinct one starts, with the end."""
    ordered = np.sort(values)
    ordered = ordered[: ordered.searchsorted(np.nan)]
    if not len(ordered):
        raise Unusable("with no values")
    first = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:-1])
    return ordered, first.nonzero()[0]


def common_values(ordered: np.ndarray, starts: np.ndarray, labels: list[str] | None) -> Coding:
    """A level for each value, but for rare ones beside two commoner levels."""
    counts = np.diff(starts)
    common = counts >= min(RARE, np.sort(counts)[-2:][0])
    if common.sum() > MAX_LEVELS or counts[common].sum() < len(ordered) / 2:
        raise Unusable(f"with too many levels (over {MAX_LEVELS}, or mostly ones with under {RARE} rows)")
    return _with_levels(ordered[starts[:-1]][common].tolist(), labels)


def cut(ordered: np.ndarray, starts: np.ndarray, groups: int, ranks: bool) -> Coding:
    """Up to `groups` balanced groups of adjacent values. A cut never falls between equal values."""
    size = len(ordered)

    def nearest(target: float) -> int:
        i = min(max(int(starts.searchsorted(math.ceil(target))), 1), len(starts) - 2)
        below, above = starts.item(i - 1), starts.item(i)
        return below if i > 1 and target - below < above - target else above

    edges = [0, *sorted({nearest(size * j / groups) for j in range(1, groups)}), size]
    if len(starts) <= size:  # ties have pushed cuts aside, so share out again what lies between them
        for j in [*range(1, len(edges) - 1)] * 2:
            edges[j] = nearest((edges[j - 1] + edges[j + 1]) / 2)
    while len(edges) > 3 and min(sizes := [b - a for a, b in pairwise(edges)]) < RARE:
        del edges[max(1, sizes.index(min(sizes)))]
    spans = [(ordered.item(a), ordered.item(b - 1)) for a, b in pairwise(edges)]
    points = [(high + low) / 2 if high < (high + low) / 2 <= low else low for (_, high), (low, _) in pairwise(spans)]
    return Coding("cut", points, _rank_labels(len(spans)) if ranks else _span_labels(spans))


def _rank_labels(count: int) -> list[str]:
    middle = {2: [], 3: ["middle"], 4: ["lower middle", "upper middle"]}
    return ["low", *middle.get(count, [f"level {i}" for i in range(2, count)]), "high"]


def _span_labels(spans: list[tuple[float, float]]) -> list[str]:
    for digits in (6, 17):
        labels = [" to ".join(f"{end:.{digits}g}" for end in sorted({low, high})) for low, high in spans]
        if len(set(labels)) == len(labels):
            break
    return labels


def every_value(ordered: np.ndarray, starts: np.ndarray, labels: list[str] | None) -> Coding:
    """A level for each value, however rare."""
    return _with_levels(ordered[starts[:-1]].tolist(), labels)


def _with_levels(points: list[float], labels: list[str] | None) -> Coding:
    if labels is None:
        return Coding("number", points, [text_of(point) for point in points])
    return Coding("text", points, [labels[int(point)] for point in points])


def continuous(ordered: np.ndarray, starts: np.ndarray, labels: list[str] | None) -> Coding:
    """The coding of a variable that gets normal scores. It keeps enough of its values to score new ones."""
    wanted = starts.searchsorted(_SHARES * len(ordered), side="right") - 1
    # The second value is kept too, as it may lie far from a floor that many rows share.
    kept = np.array(sorted({0, 1, *wanted.tolist(), len(starts) - 2}))
    scores = ndtri((starts[kept] + starts[kept + 1]) / (2 * len(ordered)))
    return Coding("continuous", ordered[starts[kept]].tolist(), labels or [], scores=scores.tolist())


def mid_ranks(values: np.ndarray) -> np.ndarray:
    """Ranks along each row as shares between 0 and 1. Ties get their mean, and NaN stays."""
    missing = np.isnan(values)
    order = np.argsort(np.where(missing, np.inf, values), axis=1)  # NaN would put the sort on a slower path.
    ordered = np.take_along_axis(values, order, axis=1)
    first = np.ones(values.shape, bool)
    np.not_equal(ordered[:, 1:], ordered[:, :-1], out=first[:, 1:])
    starts = np.flatnonzero(first)
    ties = np.diff(starts, append=first.size)
    ranks = np.empty(values.shape)
    np.put_along_axis(ranks, order, np.repeat(starts % values.shape[1] + ties / 2, ties).reshape(values.shape), axis=1)
    ranks[missing] = np.nan
    return ranks / (~missing).sum(axis=1, keepdims=True).clip(1)


def normal_scores(values: np.ndarray, names: list[str]) -> np.ndarray:
    """Each row's normal scores. With few samples they are random (Bell and Doksum), seeded by the row's name.

    Fixed scores would give two variables in the same order a correlation of exactly 1, which counts as proof.
    """
    shares, count = mid_ranks(values), values.shape[1]
    if count > FEW_ROWS:
        return ndtri(shares)
    for row, name in zip(shares, names, strict=True):
        draws = np.sort(np.random.default_rng(zlib.crc32(ascii(name).encode())).normal(size=count))
        row[:] = np.interp(row, (np.arange(count) + 0.5) / count, (draws - draws.mean()) / draws.std())
    return shares


def blocks(count: int, length: int) -> list[slice]:
    """Slices of `count` rows of this length, small enough that temporary arrays stay in the cache."""
    step = max(1, 250_000 // max(1, length))
    return [slice(start, start + step) for start in range(0, count, step)]
