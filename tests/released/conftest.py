import shutil
from pathlib import Path

import pytest


@pytest.fixture
def stored(tmp_path):
    """A copy of the files that the first release wrote."""
    return shutil.copytree(Path(__file__).with_name("0.1.0"), tmp_path / "stored")
