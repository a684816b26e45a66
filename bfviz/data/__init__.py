"""Reading tables, and turning them into variables for the engine."""

from bfviz.data.dataset import Dataset, OrientationError, shareable
from bfviz.data.loading import load, main_file
from bfviz.data.preparation import COLUMN_TYPES, prepare
from bfviz.data.prepared import Prepared

__all__ = ["COLUMN_TYPES", "Dataset", "OrientationError", "Prepared", "load", "main_file", "prepare", "shareable"]
