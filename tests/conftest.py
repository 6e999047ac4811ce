"""DICOM files built from the standard, a small result, and the real files unpacked."""

import copy
import gc
import os
import re
import shutil
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import numpy as np
import pytest
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.valuerep import format_number_as_ds
from scipy.spatial.transform import Rotation

import cinetrack
from benchmarks.ridge_scenes import render, ring
from benchmarks.ridge_scores import score_ridges
from cinetrack import Anchors, Cine, TrackResult
from cinetrack.cli import main
from cinetrack.notes import Note
from cinetrack.phantoms.head import head
from cinetrack.phantoms.heart import beating_heart
from cinetrack.tracking.params import resolve_params

# On a busy computer, Mesa's software renderer can wait for its own threads for ever.
os.environ.setdefault("LP_NUM_THREADS", "0")


def item(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def decimals(values):
    return [format_number_as_ds(round(float(value), 6)) for value in values]


class Scanner:
    """An oblique stack with pixels that are not square, in which no two images are alike."""

    across, down, normal = Rotation.from_euler("zyx", [40, -25, 15], degrees=True).as_matrix().T
    origin = np.array([-30.0, 12.5, 44.0])
    spacing_mm = (10.0, 1.5, 1.25)
    interval_ms = 120.0
    item = staticmethod(item)

    def __init__(self, folder):
        self.folder = folder
        self.data = np.random.default_rng(0).integers(100, 4000, (6, 4, 10, 12), np.uint16)
        self._saved = 0

    def position(self, z):
        return decimals(self.origin + z * self.spacing_mm[0] * self.normal)

    def world(self, z, y, x):
        """LPS."""
        steps = np.multiply((z, y, x), self.spacing_mm)
        return self.origin + steps @ [self.normal, self.down, self.across]

    def base(self, pixels, series=1, kind=uid.MRImageStorage):
        dataset = item(
            SOPClassUID=kind,
            SOPInstanceUID=uid.generate_uid(),
            StudyInstanceUID="1.2.3",
            SeriesInstanceUID=f"1.2.3.{series}",
            FrameOfReferenceUID="1.2.4",
            SeriesNumber=series,
            Modality="MR",
            PatientName="Surname^Given",
            PatientID="ID-48151623",
            StudyDate="20190417",
            ImageType=["ORIGINAL", "PRIMARY", "M"],
        )
        dataset.file_meta = FileMetaDataset()
        dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        dataset.set_pixel_data(np.ascontiguousarray(pixels), "MONOCHROME2", 16)
        return dataset

    def image(self, t, z, series=1, pixels=None, **changes):
        """A classic image; a change to None removes the attribute."""
        dataset = self.base(self.data[t, z] if pixels is None else pixels, series)
        attributes = {
            "ImagePositionPatient": self.position(z),
            "ImageOrientationPatient": decimals([*self.across, *self.down]),
            "PixelSpacing": list(self.spacing_mm[1:]),
            "SliceThickness": 6,
            "SliceLocation": -5.3 * z,
            "TriggerTime": 10 + t * self.interval_ms,
            "RepetitionTime": 3.7,
            "EchoTime": 1.5,
            "InstanceNumber": 1 + t + 6 * z,
            **changes,
        }
        dataset.update({key: value for key, value in attributes.items() if value is not None})
        return dataset

    def stack(self, skip=(), changes=lambda t, z: {}):
        places = [place for place in np.ndindex(self.data.shape[:2]) if place not in skip]
        return [self.image(t, z, **changes(t, z)) for t, z in places]

    def enhanced(self, places, series=1, groups=lambda t, z: {}, pixels=None):
        """An Enhanced MR file of these (t, z); `groups` replaces or removes a frame's groups."""
        frames = np.array([self.data[place] for place in places]) if pixels is None else pixels
        dataset = self.base(frames, series, uid.EnhancedMRImageStorage)
        dataset.ImageType = ["ORIGINAL", "PRIMARY", "CARDIAC_GATED", "NONE"]
        orientation = item(ImageOrientationPatient=decimals([*self.across, *self.down]))
        measures = item(PixelSpacing=list(self.spacing_mm[1:]), SliceThickness=6)
        dataset.SharedFunctionalGroupsSequence = [
            item(PlaneOrientationSequence=[orientation], PixelMeasuresSequence=[measures])
        ]
        dataset.PerFrameFunctionalGroupsSequence = []
        for t, z in places:
            own = {
                "PlanePositionSequence": item(ImagePositionPatient=self.position(z)),
                "CardiacSynchronizationSequence": item(
                    NominalCardiacTriggerDelayTime=t * self.interval_ms
                ),
                "FrameContentSequence": item(
                    StackID="1",
                    InStackPositionNumber=self.data.shape[1] - z,
                    TemporalPositionIndex=1,
                    FrameAcquisitionDateTime=f"2019041710{z:02}00.00",
                ),
                **groups(t, z),
            }
            dataset.PerFrameFunctionalGroupsSequence.append(
                item(**{key: [value] for key, value in own.items() if value is not None})
            )
        return dataset

    def save(self, datasets):
        """Into the folder, under names that say nothing of their order."""
        self.folder.mkdir(exist_ok=True)
        for index in np.random.default_rng(1).permutation(len(datasets)):
            self._saved += 1
            copy.copy(datasets[index]).save_as(
                self.folder / f"IM{self._saved}", enforce_file_format=True
            )
        return self.folder


@pytest.fixture
def scanner(tmp_path):
    return Scanner(tmp_path / "étude du cœur 1")


@pytest.fixture
def oblique():
    """The scanner's cine, without its files."""
    affine = np.eye(4)
    axes = np.transpose([Scanner.across, Scanner.down, Scanner.normal])
    affine[:3] = np.column_stack([axes * Scanner.spacing_mm[::-1], Scanner.origin])
    affine[:2] *= -1
    return Cine(Scanner(None).data, Scanner.spacing_mm, Scanner.interval_ms, affine=affine)


@pytest.fixture
def labels():
    """On that grid, and unlike themselves under any flip or swap."""
    labels = np.zeros((6, 4, 10, 12), np.uint8)
    for t in range(6):
        labels[t, :3, 1:4, 2 : 4 + t] = 3
        labels[t, 1, 6:8, 1:3] = 7
    return labels


@pytest.fixture
def result(oblique, labels):
    seed = np.where(np.arange(6)[:, None, None, None] == 0, labels, 0)
    return TrackResult(
        labels=labels,
        doubt=np.linspace(0, 1, 24, dtype=np.float32).reshape(6, 4),
        geometry=oblique.geometry,
        anchors=Anchors.from_labels(seed).with_absent(2, 3, 3),
        method="srs",
        preset="video",
        params=resolve_params("video", {"prior_weight": 0.125}),
        cyclic=True,
        label_names={3: "Ventricule gauche ♥", 7: '=HYPERLINK("x")'},
        notes=(Note("Label 7 ends at the base.", "base", 7, slices=[0]),),
        images_digest=oblique.digest(),
    )


@pytest.fixture(scope="session")
def real(data_dir, tmp_path_factory):
    """The path of a file in the corpus of formats, unpacked if it is an archive."""
    unpacked = tmp_path_factory.mktemp("formats")

    def real(name):
        path = data_dir / "formats" / name
        if not name.endswith(".tar.xz"):
            return path
        folder = unpacked / path.name.removesuffix(".tar.xz")
        if not folder.exists():
            with tarfile.open(path) as archive:
                archive.extractall(unpacked, filter="data")
        return folder

    return real


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real data, which is not part of the project."""
    folder = os.environ.get("CINETRACK_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the real data: set CINETRACK_DATA to its folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def small_heart():
    return beating_heart(size=64, frames=10, slices=3)


@pytest.fixture(scope="session")
def rings():
    """Eight frames of a moving ring, three times the noise."""
    return render([ring(frame) for frame in range(8)])


@pytest.fixture(scope="session")
def scalp():
    return head()


@pytest.fixture(scope="session")
def f_of():
    return lambda labels, truth: score_ridges(labels, truth).f


@pytest.fixture(autouse=True, scope="session")
def shared_user_folder(tmp_path_factory):
    """For the fixtures that outlive a test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CINETRACK_HOME", str(tmp_path_factory.mktemp("user")))
        yield


@pytest.fixture(autouse=True)
def user_folder(tmp_path_factory, monkeypatch):
    """Backups and the index must not reach the developer's own folder, nor another test."""
    folder = tmp_path_factory.getbasetemp() / "users" / uuid4().hex
    monkeypatch.setenv("CINETRACK_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def demo_folder(tmp_path_factory):
    """What `cinetrack demo` writes. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("demo")
    assert main(["demo", "--out", str(folder)]) == 0
    return folder


@pytest.fixture(scope="session")
def batch_results(tmp_path_factory, shared_user_folder):
    """A batch's results for the cases 001, b and empty, which fails. Copy them before changing."""
    folder, heart = tmp_path_factory.mktemp("batch"), beating_heart(size=64, frames=8, slices=2)
    for number, name in enumerate(["001", "b", "empty"]):
        cine = replace(heart.cine, data=heart.cine.data + number)
        cinetrack.write(folder / "study" / name / "cine.nii.gz", cine)
        seed = heart.seed * (name != "empty")
        cinetrack.write(folder / "study" / name / "seed.nii.gz", seed, like=cine)
    with pytest.MonkeyPatch.context() as patch:
        # A thread spares the start of a process.
        workers = nullcontext((ThreadPoolExecutor(1), lambda: 1))
        patch.setattr("cinetrack.cohort.batch.local_workers", lambda _: workers)
        cinetrack.run_batch(folder / "study", folder / "results", workers=1)
    return folder / "results"


@pytest.fixture
def window(qtbot):
    """A real window, on a small laptop's screen."""
    import napari
    from qtpy.compat import isalive

    # napari collects all garbage whenever a layer goes. It need not look through earlier tests.
    gc.freeze()
    viewer = napari.Viewer()
    main = viewer.window._qt_window
    viewer.window.resize(1366, 700)
    qtbot.waitExposed(main)
    yield viewer
    if isalive(main) and main.isVisible():
        viewer.close()
    gc.unfreeze()


BLOCK = re.compile(r"^( *)```(sh|python)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
#: These install software, or wait for the user in a window.
NOT_RUN = re.compile(
    r"^ *((make|pip|git|uv|napari)\b|cd napari-cinetrack|cinetrack demo *(#|$)).*", re.M
)

#: One process runs a page's blocks in order, so that its Python blocks share their names.
RUN_BLOCKS = """
import subprocess
names = {"__name__": "__main__"}
for language, code in BLOCKS:
    if language == "sh":
        subprocess.run(["sh", "-ex", "-c", code], check=True)
    else:
        exec(code, names)
"""


def blocks_of(page):
    for indent, language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        code = re.sub(f"(?m)^{indent}", "", code)
        yield language, NOT_RUN.sub("", code) if language == "sh" else code


@pytest.fixture
def run_examples(demo_folder, tmp_path):
    """Runs the examples of a page of the manual, on the files of the demo."""
    if not shutil.which("sh"):
        pytest.skip("the examples are written for a POSIX shell")

    def run(page):
        folder = shutil.copytree(demo_folder, tmp_path / "demo")
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        script = tmp_path / "page.py"
        # Processes that an example starts import the main script again.
        guarded = "if __name__ == '__main__':\n    exec(RUN_BLOCKS)"
        script.write_text(f"BLOCKS = {list(blocks_of(page))!a}\n{RUN_BLOCKS = }\n{guarded}")
        done = subprocess.run(
            [sys.executable, script],
            cwd=folder,
            env={**os.environ, "PATH": path},
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stderr

    return run


@pytest.fixture(scope="session")
def weak_heart():
    """The phantom with exact strain, whose mid inferolateral segment (11) is weak and late."""
    from cinetrack.phantoms.weak_wall import weak_wall

    return weak_wall()
