"""How long reading and writing take, and a DICOM folder against a plain pydicom loop."""

import gc
import tarfile
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pydicom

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
        # Turn about, so that both meet the same load on the machine.
        works = partial(plain_loop, folder), partial(io.read, folder)
        plain, ours = np.min([[cpu_ms(work, 1) for work in works] for _ in range(15)], axis=0)
        print("A cine of 200 DICOM files, CPU ms")
        print(f"  {'pydicom, read and decode':<28}{plain:8.0f}")
        print(f"  {'cinetrack.read':<28}{ours:8.0f}   {ours / plain:.2f} times the loop")
        _print_formats(io.read(folder), Path(scratch))
    print("Other files, CPU ms to read")
    for path in (
        formats / "derived/small_legacy_converted.dcm",
        formats / "derived/small.mha",
        formats / "ultrasound/examples_ybr_color.dcm",
        data_dir / "york/manual_seg_32points_pat1.mat",
    ):
        print(f"  {path.name:<32}{cpu_ms(partial(io.read, path), 3):6.0f}")


def _print_formats(cine, folder: Path) -> None:
    y, x = np.indices(cine.shape[2:]) - 128
    radii = np.linspace(24, 14, cine.shape[0])[:, None, None, None]
    rings = np.select([np.hypot(y, x) < radii, np.hypot(y, x) < 32], [3, 2]).astype(np.uint8)
    labels = np.broadcast_to(rings, cine.shape)
    print(f"{'That cine, CPU ms':<30}{'write':>8}{'read':>8}")
    volumes = ("nii.gz", "nii", "nrrd", "seq.nrrd", "tif")
    names = [f"cine.{suffix}" for suffix in volumes]
    names += [f"labels.{suffix}" for suffix in (*volumes, "dcm", "csv", "mp4", "gif")]
    for name in [*names, "labels_{frame}.nii.gz"]:
        path, is_cine = folder / name, name.startswith("cine")
        write = partial(io.write, path, cine if is_cine else labels, like=cine, overwrite=True)
        is_labels = not is_cine and not name.endswith(("mp4", "gif"))
        read = partial(io.read_labels, path, cine) if is_labels else partial(io.read, path)
        written = f"{cpu_ms(write, 2):8.0f}"
        print(
            f"  {name:<28}{written}" + ("" if name.endswith("csv") else f"{cpu_ms(read, 2):8.0f}")
        )
