"""Choosing the few best of many."""

import numpy as np


def highest(scores: np.ndarray, qualifies: np.ndarray, most: int) -> np.ndarray:
    """The places of at `most` so many scores, among those that the mask allows. The highest comes first."""
    places = np.flatnonzero(qualifies)
    return places[np.argsort(-scores[places], kind="stable")[:most]]
