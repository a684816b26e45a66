"""A link that depends on a third variable: which one that is, and how the two ends go together at its levels."""

import numpy as np

from bfviz.analysis.partial import residuals
from bfviz.data import Prepared
from bfviz.engine.neighbours import columns_of, places_among
from bfviz.runs.snapshot import Snapshot

FEWEST_ROWS = 20  # A level with fewer has no correlation worth quoting.


def third_of(result: Snapshot, pair: np.ndarray) -> int | None:
    """The place of what a pair's link depends on. Those of covariates follow those of the variables."""
    links = result.interactions.links()
    place = places_among(pair[None], links.pairs)[0]
    return None if place < 0 else int(links.third[place])


def name_of(data: Prepared, third: int) -> str:
    return data.names[third] if third < data.p else data.adjusted_for[third - data.p]


def correlations_by_level(data: Prepared, pair: np.ndarray, given: np.ndarray, third: int) -> dict[str, float]:
    """Of two ordered variables, less what `given` predicts. The keys end the phrase "where the third variable is"."""
    design = data.design
    left = residuals(design, design.first[pair], columns_of(np.tile(np.r_[given, -1], (2, 1)), design.first))
    seen, weights = ~np.isnan(design.values[pair]).any(axis=0), data.weights
    correlations = {}
    for label, rows in _levels(data, third).items():
        if (rows := rows & seen).sum() >= FEWEST_ROWS and np.ptp(design.values[pair][:, rows], axis=1).all():
            spread = np.cov(left[:, rows], aweights=None if weights is None else weights[rows])
            correlations[label] = float(spread[0, 1] / np.sqrt(spread[0, 0] * spread[1, 1]))
    return correlations


def _levels(data: Prepared, third: int) -> dict[str, np.ndarray]:
    """A mask of the rows at each level, or for a number, of those in its lowest and its highest third."""
    if third < data.p:
        values, coding = data.design.values[third], data.codings[third]
        if data.levels[third] == 2 or not coding.ordered:
            return {label: data.level_codes(third) == code for code, label in enumerate(coding.labels)}
    else:
        covariate, columns = data.adjustments[third - data.p], data.design.moderators[third - data.p] @ data.covariates
        if not covariate.knots and len(columns) == covariate.width:  # centred indicators of all levels but the first
            masks = columns > 0
            return dict(zip(covariate.coding.labels, [~masks.any(axis=0), *masks], strict=True))
        values = columns[0]
    low, high = np.nanquantile(values, [1 / 3, 2 / 3])
    return {"low": values <= low, "high": (values >= high) & (values > low)}
