from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if "h5ad" in item.nodeid and not find_spec("anndata"):
        pytest.skip("needs anndata")


@pytest.fixture(scope="session", autouse=True)
def library_folder(tmp_path_factory):
    """Every dashboard that a test starts keeps its runs here, and never in the user's own folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BFVIZ_RUNS_DIR", str(tmp_path_factory.mktemp("library") / "runs"))
        yield


@pytest.fixture(scope="session")
def shared():
    """Reference values and real data that sit beside the checkout and are not part of it."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the reference data in ../shared")
    return folder
