import pytest

from tests.io.study import write_all


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return write_all(tmp_path_factory.mktemp("study"))


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save
