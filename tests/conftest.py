import os
import subprocess

import pytest

from harness import HAS_GPU, Kwb

os.environ.setdefault("KWB_TEST_SEED", "271828182845904")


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


@pytest.fixture(scope="session")
def locales(tmp_path_factory):
    folder = tmp_path_factory.mktemp("locales")
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", folder / "de_DE"], check=True)
    return folder


@pytest.fixture
def german(kwb, locales):
    """Lets the programs of a test choose the locale de_DE, which has a decimal comma."""
    kwb.env["LOCPATH"] = str(locales)
