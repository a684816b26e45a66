"""Reading tables, and turning them into variables for the engine."""

from bfviz.data.coder import COLUMN_TYPES
from bfviz.data.preparation import prepare
from bfviz.data.prepared import Prepared
from bfviz.io.dataset import Dataset, OrientationError
from bfviz.io.loading import load, main_file

__all__ = ["COLUMN_TYPES", "Dataset", "OrientationError", "Prepared", "load", "main_file", "prepare"]
