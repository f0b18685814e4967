import pytest

from harness import HAS_GPU, Kwb


@pytest.fixture
def kwb(tmp_path):
    """kwb in an empty workspace."""
    workspace = tmp_path / "workspace"
    workspace.mkdir()
    return Kwb(workspace)


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name == "gpu" and not HAS_GPU:
            item.add_marker(pytest.mark.skip(reason="needs a GPU: run `make test-gpu` on one"))
