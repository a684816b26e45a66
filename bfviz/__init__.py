"""Bayesian networks of dependencies from a table, with a probability on every edge."""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

# Public name -> its module. Each is imported on first use, so that `import bfviz` and `bfviz --help` stay quick.
_PUBLIC = {
    "InputError": "errors",
    "Result": "result",
    "Settings": "settings",
    "analyse_snps": "snp.pipeline",
    "compare_groups": "groups",
    "compare_priors": "tuning.comparison",
    "compare_runs": "tuning.comparison",
    "fit": "fitting",
    "load": "data",
    "log_bayes_factor": "priors",
    "open_run": "fitting",
    "sweep": "tuning.sweeping",
}
__all__ = sorted(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'bfviz' has no attribute {name!r}")
    return getattr(import_module(f"bfviz.{_PUBLIC[name]}"), name)


def __dir__() -> list[str]:
    return __all__
