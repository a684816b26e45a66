"""How people use one end of a scale across several questions: as a way to skip them, or as an answer."""

import numpy as np
import pandas as pd

from bfviz.data.codes import say_nothing
from bfviz.data.columns import distinct_values
from bfviz.data.covariates import residuals

_LEAST_COLUMNS, _LEAST_STEPS = 3, 5
_TOGETHER = 0.2  # the correlation between giving a code to one question and to another
_VARIED = 0.2  # of the answers, which are not the middle one
_OFTEN, _LEAST_ANSWERS, _NO_LEAN = 0.3, 30, 0.25  # The last is in standard deviations.
_SAME, _LEAST_SKIPPING = 0.95, 10  # a share of the rows with a code, and a number of them
_COMMON, _UNEVEN = 0.2, 0.25  # a share of the answers, and its standard deviation over columns beside its mean
_J_SHAPED = 0.75  # zeros for each 1
_CLOSER, _SURELY = 1.5, 2.75  # times the typical log odds ratio, and by this many standard errors
_SKIPPED = 0.7  # Zeros that correlate more are those of a part that was skipped as a whole.
EXTREME = 1.15  # People whose other answers vary this much more than anyone's like the ends of scales.


def given_together(answers: np.ndarray, end: float) -> np.ndarray:
    """A mask of the (p, n) columns in which the same people give this end, if they are like anyone in other answers."""
    answers = answers[:, np.fmin.reduce(answers) < np.fmax.reduce(answers)]
    at_end = residuals(np.where(np.isnan(answers), np.nan, answers == end), answers[:0])
    at_end /= np.linalg.norm(at_end, axis=1, keepdims=True).clip(1e-12)
    together = np.median(at_end @ at_end.T, axis=1) > _TOGETHER
    chosen = answers[together]
    return together & (len(chosen) > _LEAST_COLUMNS and say_nothing(chosen.T, [end]) and _no_lean(chosen, end))


def only_together(answers: np.ndarray, end: float) -> np.ndarray:
    """A mask of the (p, n) columns with this end in just the same rows as two others, which they do not copy."""
    at_end = 1.0 * (answers == end)
    both, counts = at_end @ at_end.T, at_end.sum(axis=1)
    same = both > np.maximum(_SAME * np.maximum.outer(counts, counts), _LEAST_SKIPPING)
    if same.sum(axis=1).max() < _LEAST_COLUMNS or len(distinct_values(answers)) < _LEAST_STEPS:
        return np.zeros(len(answers), bool)
    alike = pd.DataFrame(np.where(at_end, np.nan, answers).T).corr().abs().to_numpy()
    return (same & (alike < _SKIPPED)).sum(axis=1) >= _LEAST_COLUMNS - 1


def _no_lean(answers: np.ndarray, end: float) -> bool:
    """Whether those who often give this end lean to no end in their other answers, which vary enough to show that."""
    at_end = answers == end
    given = pd.DataFrame(np.where(at_end, np.nan, answers).T)
    unusual = (given - given.median()).abs().gt(0).sum() / given.count()
    if unusual.median() < _VARIED or np.median(at_end.mean(axis=1)) > 0.5:
        return False
    scores = ((given - given.mean()) / given.std()).to_numpy()[at_end.mean(axis=0) >= _OFTEN]
    scores = scores[~np.isnan(scores)]
    return bool(len(scores) >= _LEAST_ANSWERS and abs(scores.mean()) < _NO_LEAN and (scores**2).mean() < EXTREME)


def means_absent(answers: np.ndarray) -> bool:
    """Whether the 0 of these (p, n) answers behaves like a symptom that people lack, whatever it says of severity.

    No answer is seldom given, about as often to one question as to another, and by the same people to all of them.
    """
    zeros = pd.DataFrame(np.where(np.isnan(answers), np.nan, answers == 0).T)
    if zeros.corr().mask(np.eye(len(answers), dtype=bool)).max().median() > _SKIPPED:
        return False
    rates, rows = zeros.mean(), zeros.count()
    own_rates = rates.quantile(0.75) > _COMMON and rates.var() - (rates / rows).mean() > (_UNEVEN * rates.mean()) ** 2
    counts = np.array([(answers == level).sum() for level in distinct_values(answers)])
    falling = counts[0] > _J_SHAPED * counts[1] and counts[1:].argmax() == 0 and counts[-1] < counts[1] / 2
    return bool(own_rates or falling or _go_in_pairs(answers))


def _go_in_pairs(answers: np.ndarray) -> bool:
    """Whether most columns have their zeros with some other one far more than a typical pair does, by odds ratios."""
    sides = 1.0 * (answers == 0), 1.0 * (answers > 0)
    cells = np.array([first @ second.T + 0.5 for first in sides for second in sides])
    log_odds, errors = np.log(cells[0] * cells[3] / (cells[1] * cells[2])), np.sqrt((1 / cells).sum(axis=0))
    np.fill_diagonal(log_odds, np.nan)
    closest = np.nanmax(log_odds - _SURELY * errors, axis=1)
    return bool(np.median(closest) > _CLOSER * max(np.nanmedian(log_odds), 0))
