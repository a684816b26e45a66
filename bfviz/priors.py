"""The three priors' Bayes factors, for users."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bfviz.engine.scores.bayes import PRIORS, fill_log_bf
from bfviz.errors import InputError
from bfviz.settings import DEFAULT_SCALE, SCALE_RANGE, Settings


def log_bayes_factor(
    z: ArrayLike, df: ArrayLike, n: ArrayLike, prior: str = "local", scale: ArrayLike | None = None
) -> Any:
    """The log Bayes factor of a likelihood-ratio statistic, alternative over null.

    Parameters
    ----------
    z, df, n
        The statistic, its degrees of freedom, and the number of rows. Arrays broadcast, and scalars give a float.
    prior
        ``"local"``, ``"mom"`` or ``"imom"``.
    scale
        By default the prior's own.

    Examples
    --------
    >>> round(log_bayes_factor(0, 1, 120), 2)
    -2.74
    """
    prior = Settings(prior=prior).prior
    given = {"z": z, "df": df, "n": n, "scale": DEFAULT_SCALE[prior] if scale is None else scale}
    try:
        arrays = np.broadcast_arrays(*(np.asarray(value, dtype=float) for value in given.values()))
    except (TypeError, ValueError) as error:
        raise InputError(f"z, df, n and scale must be numbers, or arrays of shapes that match: {error}") from None
    for name, values in zip(given, arrays, strict=True):
        if not np.all(np.isfinite(values) & (values >= 0 if name == "z" else values > 0)):
            raise InputError(f"{name} must be finite and {'0 or more' if name == 'z' else 'above 0'}.")
    z, df, n, scale = (values.flatten() for values in arrays)
    out = np.empty(len(z))
    fill_log_bf(PRIORS.index(prior), n * scale, z, df, out)
    return out.reshape(arrays[0].shape) if arrays[0].ndim else float(out[0])


def matched_scales(prior: str, scale: float) -> dict[str, float]:
    """A scale for each prior, each the same multiple of its default as `scale` is of `prior`'s."""
    ratio = scale / DEFAULT_SCALE[prior]
    matched = {name: float(np.clip(ratio * usual, *SCALE_RANGE)) for name, usual in DEFAULT_SCALE.items()}
    return matched | {prior: scale}
