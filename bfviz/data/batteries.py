"""The order of labels in any language, from the answers themselves.

Where several questions share their labels, people who give a high answer to one tend to a high or a low answer to
another. So the labels can be given scores that make the questions most alike, as in correspondence analysis.
"""

from collections import defaultdict
from itertools import combinations

import numpy as np

from bfviz.data import scales
from bfviz.data.columns import Columns, word_key
from bfviz.data.wordings import NEGATION
from bfviz.io.dataset import listed
from bfviz.notes import Level, Note

_LEAST_QUESTIONS, _LEAST_ROWS = 4, 250
_LABELS = range(4, 12)
_SAMPLED_QUESTIONS, _SAMPLED_ROWS = 40, 5000
_DOMINANCE = 2  # On a scale, one ordering explains this many times as much as any other. Names have no such favourite.
_LEAST_STEP = 0.25  # of the mean step. Labels with closer scores could be either way round.


def order_by_answers(table: Columns, places: list[int], notes: list[Note]) -> None:
    """Give an order to those of these columns that share labels which behave as the steps of a scale."""
    batteries: dict[frozenset[str], list[int]] = defaultdict(list)
    for i in places if table.rows >= _LEAST_ROWS else ():
        if i in table.unordered and len(table.labels.get(i, ())) in _LABELS and not table.kind(i):
            batteries[frozenset(map(word_key, table.labels[i]))].append(i)
    for labels in sorted(batteries, key=len):  # Nobody may have given the rarest answer to some of the questions.
        wider = [other for other in batteries if labels < other and len(other) <= len(labels) + 2]
        if wider:
            batteries[max(wider, key=lambda other: len(batteries[other]))] += batteries.pop(labels)
    for labels, columns in batteries.items():
        worded = max(map(len, labels)) > 2  # Letters and short codes may mean something else in each column.
        if worded and len(columns) >= _LEAST_QUESTIONS and (order := _order(table, sorted(labels), columns)):
            for i in columns:
                table.keep_levels(i, np.argsort([order.index(word_key(label)) for label in table.labels[i]]).tolist())
                table.unordered.remove(i)
            names = table.named(sorted(columns))
            shown = " < ".join(table.labels[max(columns, key=lambda i: len(table.labels[i]))])
            fact = f"The answers to {listed(names)} behave as a scale, which was taken to run {shown}."
            undo = {"columns": dict.fromkeys(names, "categorical")}
            notes.append(Note("inferred_order", fact, names, Level.FINDING, "To give them no order", undo))


def _order(table: Columns, labels: list[str], columns: list[int]) -> list[str] | None:
    """The labels from lowest to highest, or None if the answers show no order."""
    rows = slice(None, None, -(-table.rows // _SAMPLED_ROWS))
    chosen = np.zeros((min(len(columns), _SAMPLED_QUESTIONS), len(labels), len(table.values[0, rows])))
    for indicators, i in zip(chosen, columns, strict=False):
        for code, label in enumerate(table.labels[i]):
            indicators[labels.index(word_key(label))] = table.values[i, rows] == code
    scores = _scores(chosen)
    if scores is None:
        return None
    order = [labels[place] for place in np.argsort(scores)]
    return order[::-1] if _runs_downward(order) else order


def _scores(chosen: np.ndarray) -> np.ndarray | None:
    """A score for each label, from (questions, labels, rows) indicators, if one evenly spaced set stands out."""
    count, size, _ = chosen.shape
    shares = chosen.sum(axis=(0, 2)) / chosen.sum()
    answered = chosen.sum(axis=1, keepdims=True)
    # Each answer's indicator less its mean, scaled so that products between unrelated questions have a variance of 1.
    means = chosen.sum(axis=2, keepdims=True) / answered.sum(axis=2, keepdims=True).clip(1)
    centred = (chosen - means * answered) / np.sqrt(shares.clip(1e-9))[:, None]
    flat = centred.reshape(count * size, -1)
    products = (flat @ flat.T).reshape(count, size, count, size).swapaxes(1, 2)
    products /= np.sqrt(answered.mean() * flat.shape[1])
    tables = products[~np.eye(count, dtype=bool)]
    # Habits of answering are the same in every pair of questions, so what differs between pairs is the safer guide.
    found = (_favourite(each, shares) for each in (tables - tables.mean(axis=0), tables))
    return next((scores for scores in found if scores is not None), None)


def _favourite(tables: np.ndarray, shares: np.ndarray) -> np.ndarray | None:
    """The scores that account for most of these (pairs, labels, labels) tables, if they are those of a scale."""
    sizes, directions = np.linalg.eigh(np.einsum("pij,pkj->ik", tables, tables))
    chance = len(tables) * (len(shares) - 1)
    *_, third, second, first = sizes - chance
    scores = directions[:, :-3:-1].T / np.sqrt(shares.clip(1e-9))
    if first > _DOMINANCE**2 * max(second, chance / 4):
        fitting = [scores[0]]
    else:  # A liking for extreme answers gives a second set of scores, which bends along the first like a horseshoe.
        pairs = [(first, *scores), (second, *scores[::-1])]
        fitting = [
            own for strength, own, other in pairs if strength > _DOMINANCE * max(third, chance) and _bends(other, own)
        ]
    fitting = [refined for each in fitting if _evenly_spaced(refined := _refined(each, tables, shares))]
    return fitting[0] if len(fitting) == 1 else None


def _refined(scores: np.ndarray, tables: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Score each label by the mean rank of the answers that go with it, counting each question by its correlation."""
    ranks = np.argsort(np.argsort(scores)) * np.sqrt(shares)
    partners = tables @ ranks
    return (partners @ ranks) @ partners / np.sqrt(shares.clip(1e-9))


def _bends(scores: np.ndarray, along: np.ndarray) -> bool:
    """Whether these scores fall and then rise, or the reverse, in the order of the others."""
    signs = np.sign(np.diff(scores[np.argsort(along)]))
    return np.count_nonzero(np.diff(signs)) == 1


def _evenly_spaced(scores: np.ndarray) -> bool:
    steps = np.diff(np.sort(scores))
    return bool(steps.min() > _LEAST_STEP * steps.mean())


def _runs_downward(order: list[str]) -> bool:
    """Whether the wording of some pairs of these labels says that the highest comes first."""
    votes = [scales.order_of(pair) for pair in combinations(order, 2)]
    if votes.count([0, 1]) != votes.count([1, 0]):
        return votes.count([1, 0]) > votes.count([0, 1])
    return bool(NEGATION.search(order[-1])) and not NEGATION.search(order[0])
