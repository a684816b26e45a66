"""The kinds of network. Each is one `Model` in a file of its own, and one line here.

These files load without NumPy or numba, so that `bfviz --help` is instant. Their methods import the engine on use.
"""

from bfviz.models.auto import Automatic
from bfviz.models.base import Model
from bfviz.models.cluster import Clusters
from bfviz.models.dag import Dag
from bfviz.models.graph import DecomposableGraph
from bfviz.models.hdbcs import Hdbcs
from bfviz.models.pairwise import Pairwise

MODELS: dict[str, Model] = {}

# Of several models that take the options given, "auto" prefers the earliest.
_LISTED = [
    Automatic(MODELS),
    Pairwise(),
    Dag(),
    DecomposableGraph(),
    Clusters(),
    Hdbcs(),
]
MODELS.update({model.name: model for model in _LISTED})

__all__ = ["MODELS", "Model"]
