import pytest

from cinetrack.cli import main


@pytest.fixture(scope="session")
def demo_folder(tmp_path_factory):
    """What `cinetrack demo` writes. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("demo")
    assert main(["demo", "--out", str(folder)]) == 0
    return folder
