import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real data, which is not part of the project."""
    folder = os.environ.get("CINETRACK_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the real data: set CINETRACK_DATA to its folder")
    return Path(folder).resolve()
