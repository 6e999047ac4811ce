import tomllib
from pathlib import Path

from npe2 import PluginManifest

import cinetrack
from cinetrack.io.reading import SUFFIXES

MANIFEST = Path(cinetrack.__file__).with_name("napari.yaml")


def test_the_packages_manifest_is_a_real_file():
    """A clone on Windows has a line of text in place of a link."""
    assert not MANIFEST.is_symlink()
    project = tomllib.loads(Path(__file__).parents[2].joinpath("pyproject.toml").read_text())
    assert PluginManifest.from_file(MANIFEST).name == project["project"]["name"]


def test_napari_offers_every_format_but_lone_pictures():
    [reader] = PluginManifest.from_file(MANIFEST).contributions.readers
    offered = {pattern.removeprefix("*") for pattern in reader.filename_patterns}
    assert set(SUFFIXES) - offered == {".png", ".jpg", ".jpeg", ".bmp"}
