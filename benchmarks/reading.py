"""How long reading and writing take, and reading against each format's own library."""

import gc
import tarfile
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import av
import nibabel
import numpy as np
import pydicom
import SimpleITK as sitk
import tifffile
from scipy.io import loadmat, savemat

from benchmarks.report import print_table
from cinetrack import io
from cinetrack.io.formats.dicom import attributes

REPEATS = 7


def cpu_ms(work: Callable[[], object], repeats: int = REPEATS) -> float:
    """The least CPU time of several runs, none of which remembers the values of an earlier one."""
    times = []
    for _ in range(repeats):
        attributes._converted.cache_clear()
        gc.collect()
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return 1000 * min(times)


def plain_loop(folder: Path) -> list[np.ndarray]:
    return [pydicom.dcmread(path).pixel_array for path in folder.iterdir()]


def run(data_dir: Path) -> None:
    formats = data_dir / "formats"
    with tempfile.TemporaryDirectory() as scratch:
        with tarfile.open(formats / "ge_sax.tar.xz") as archive:
            archive.extractall(scratch, filter="data")
        folder = Path(scratch, "ge_sax")
        cine = io.read(folder)
        _print_formats(cine, Path(scratch))
        _print_against_libraries(cine, Path(scratch))
    others = (
        formats / "derived/small_legacy_converted.dcm",
        formats / "derived/small.mha",
        formats / "ultrasound/examples_ybr_color.dcm",
        data_dir / "york/manual_seg_32points_pat1.mat",
    )
    rows = ([path.name, cpu_ms(partial(io.read, path), 3)] for path in others)
    print_table(["other files", "CPU ms to read"], rows)


def _print_formats(cine, folder: Path) -> None:
    y, x = np.indices(cine.shape[2:]) - 128
    radii = np.linspace(24, 14, cine.shape[0])[:, None, None, None]
    rings = np.select([np.hypot(y, x) < radii, np.hypot(y, x) < 32], [3, 2]).astype(np.uint8)
    labels = np.broadcast_to(rings, cine.shape)
    volumes = ("nii.gz", "nii", "nrrd", "seq.nrrd", "tif")
    names = [f"cine.{suffix}" for suffix in volumes]
    names += [f"labels.{suffix}" for suffix in (*volumes, "dcm", "csv", "mp4", "gif")]

    def row(name):
        path, is_cine = folder / name, name.startswith("cine")
        write = partial(io.write, path, cine if is_cine else labels, like=cine, overwrite=True)
        is_labels = not is_cine and not name.endswith(("mp4", "gif"))
        read = partial(io.read_labels, path, cine) if is_labels else partial(io.read, path)
        return [name, cpu_ms(write, 2), "" if name.endswith("csv") else cpu_ms(read, 2)]

    print_table(["CPU ms", "write", "read"], map(row, [*names, "labels_{frame}.nii.gz"]))


def _print_against_libraries(cine, folder: Path) -> None:
    """The files of `_print_formats`, and others of the same cine as their libraries write them."""
    data = cine.data
    for name, array in ("pair.hdr", data), ("beat.nii.gz", data[:, 5]), ("volume.nii.gz", data[0]):
        nibabel.save(nibabel.Nifti1Image(array.T, cine.affine), folder / name)
    for name, compressed in ("raw.nrrd", False), ("raw.mha", False), ("zipped.mha", True):
        sitk.WriteImage(sitk.GetImageFromArray(data, isVector=False), folder / name, compressed)
    for plane in data[:, 5]:
        tifffile.imwrite(folder / "pages.tif", plane, append=True)
    savemat(folder / "cine.mat", {"cine": data.transpose(2, 3, 1, 0)}, do_compression=True)

    def by_tifffile(path):
        with tifffile.TiffFile(path) as file:
            return np.stack([series.asarray() for series in file.series])

    def by_av(path):
        with av.open(path) as video:
            return np.stack([frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)])

    libraries = {
        "ge_sax": plain_loop,
        "cine.nii.gz cine.nii pair.hdr beat.nii.gz volume.nii.gz": lambda path: np.asarray(
            nibabel.load(path, mmap=False).dataobj
        ),
        "cine.nrrd cine.seq.nrrd raw.nrrd raw.mha zipped.mha": lambda path: sitk.GetArrayFromImage(
            sitk.ReadImage(path)
        ),
        "cine.tif": tifffile.imread,
        "pages.tif": by_tifffile,
        "cine.mat": loadmat,
        "labels.mp4": by_av,
    }

    def row(name, library):
        # Turn about, so that both meet the same load on the machine.
        works = partial(library, folder / name), partial(io.read, folder / name)
        its, ours = np.min([[cpu_ms(work, 1) for work in works] for _ in range(9)], axis=0)
        return [name, its, ours, ours / its]

    rows = (row(name, library) for names, library in libraries.items() for name in names.split())
    print_table(["CPU ms to read", "its library", "ours", "ratio"], rows)
