"""`cinetrack demo`."""

import hashlib
from pathlib import Path

import cinetrack
from cinetrack import CinetrackError
from cinetrack.cli import console, options, screen

DEFAULT_FOLDER = Path("cinetrack-demo")
#: The checksums of what the demo wrote, which tell its own files from the user's.
RECEIPT = ".cinetrack-demo.sha256"


def demo(
    *,
    no_window: bool = False,
    out: options.OptionalOut = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Track a generated heart and show the result in napari or, with no screen, write it to files.

    Parameters
    ----------
    no_window
        Write the files even if there is a screen.
    out
        The folder for the files; cinetrack-demo if not given. It implies --no-window.
    """
    if not no_window and out is None:
        if screen.can_open_window():
            from cinetrack.plugin.windows import show_demo

            return show_demo()
        console.tell([screen.NO_WINDOW])
    return _write_demo(out or DEFAULT_FOLDER, overwrite)


def _write_demo(folder: Path, overwrite: bool) -> None:
    from cinetrack.figures.contact_sheet import write_contact_sheet
    from cinetrack.heart import LEFT_VENTRICLE
    from cinetrack.io.atomic import atomic_files
    from cinetrack.io.record import record_path

    names = ["cine.nii.gz", "seed.nii.gz", "truth.nii.gz", "labels.nii.gz", "labels.png"]
    cine, seed, truth, labels, picture = names
    for name in [*names, record_path(Path(labels)).name]:
        if not overwrite:
            _check_not_the_users(folder / name)
        options.check_output(folder / name, overwrite=True)

    heart = cinetrack.beating_heart()
    console.announce_compiling()
    with console.progress_bar("Tracking") as progress:
        result = cinetrack.track(heart.cine, heart.seed, progress=progress)
    measured = cinetrack.measure(result, heart.cine, regional=False)
    with atomic_files(folder, overwrite=True) as drafts:
        cinetrack.write(drafts / cine, heart.cine)
        cinetrack.write(drafts / seed, heart.seed, like=heart.cine)
        cinetrack.write(drafts / truth, heart.truth, like=heart.cine)
        cinetrack.write(drafts / labels, result)
        write_contact_sheet(drafts / picture, measured, result, heart.cine)
        receipt = "".join(_receipt_line(path) for path in sorted(drafts.iterdir()))
        (drafts / RECEIPT).write_text(receipt, encoding="utf-8")

    volumes = heart.volumes_ml[LEFT_VENTRICLE]
    print(
        f"Tracked a generated heart from its first frame through all {len(volumes)}.\n"
        f"Left-ventricular ejection fraction: {measured.figures['lv_ef_percent'].text} "
        f"(exactly {100 * (1 - volumes.min() / volumes.max()):.1f} %).\n"
        f"Wrote {cine}, {seed}, {truth} and {labels} in {folder.resolve()}\n"
        f"Look at {(folder / picture).resolve()}"
    )


def _check_not_the_users(path: Path) -> None:
    receipt = path.with_name(RECEIPT)
    ours = receipt.read_text(encoding="utf-8", errors="replace") if receipt.is_file() else ""
    if path.is_file() and _receipt_line(path) not in ours:
        raise CinetrackError(
            f"{path} exists and is not as the demo left it. Give another folder with --out, or "
            "add --overwrite."
        )


def _receipt_line(path: Path) -> str:
    with path.open("rb") as file:
        return f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {path.name}\n"
