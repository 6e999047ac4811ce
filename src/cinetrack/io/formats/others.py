"""Formats that are not read: what each is called, and what to do with it."""

from pathlib import Path

_AS_ARRAY = (
    "load its images in Python and give them to cinetrack.Cine(array), or save them as NIfTI"
)
_AS_DICOM = "reconstruct it, and export the images as DICOM or NIfTI"
_AS_NIFTI = "convert it to NIfTI, as nibabel or 3D Slicer can"
_AS_MASK = "fill the outlines into a label image on the cine's grid, or draw them in napari"
_BRUKER = ("a Bruker ParaVision scan", "export it from ParaVision as DICOM or NIfTI")

#: By the endings of their names.
_FORMATS = {
    ("2dseq", "visu_pars", "acqp", ".pvdatasets"): _BRUKER,
    (".fdf", ".fid", "procpar"): ("a Varian or Agilent scan", "export it as DICOM or NIfTI"),
    (".rec",): ("Philips pixels with no PAR file beside them", "if it is XML/REC, export DICOM"),
    (".img", ".img.gz"): ("Analyze or NIfTI pixels", "put their .hdr file beside them"),
    (".dat",): ("raw data, such as a Siemens scanner's", _AS_DICOM),
    (".7",): ("a GE P-file of raw data", _AS_DICOM),
    (".mrd", ".ismrmrd"): ("ISMRMRD raw data", _AS_DICOM),
    (".cfl",): ("a BART array", _AS_ARRAY),
    (".h5", ".hdf5", ".hdf"): ("HDF5", _AS_ARRAY),
    (".npy", ".npz"): ("a NumPy file", _AS_ARRAY),
    (".pkl", ".pickle", ".pt"): ("a Python pickle", _AS_ARRAY),
    (".zarr", ".zarray", ".zgroup", "zarr.json"): ("Zarr", f"add it to napari, or {_AS_ARRAY}"),
    (".mnc", ".mnc.gz"): ("MINC", _AS_NIFTI),
    (".mgz", ".mgh"): ("a FreeSurfer volume", _AS_NIFTI),
    (".head", ".brik", ".brik.gz"): ("an AFNI volume", _AS_NIFTI),
    (".gipl", ".gipl.gz"): ("GIPL", _AS_NIFTI),
    (".vtk", ".vti"): ("a VTK file", "if it is an image, save it as NRRD, as 3D Slicer can"),
    (".vtp", ".stl", ".obj", ".ply"): ("a mesh", "turn it into a label map, as 3D Slicer can"),
    (".mrb", ".mrml"): ("a 3D Slicer scene", "save its volume from there as NRRD"),
    (".czi", ".nd2", ".lif", ".lsm", ".oib", ".oir", ".ims"): (
        "a microscope's own format",
        "save it as OME-TIFF, as Fiji can",
    ),
    (".wmv", ".mpg", ".mpeg", ".flv", ".ogv", ".mts", ".3gp"): (
        "a video in a container that is not read",
        "convert it to MP4 or MKV, as ffmpeg can",
    ),
    (".webp", ".heic", ".jp2", ".pgm", ".ppm"): ("a kind of picture that is not read", "save PNG"),
    (".tar", ".tar.gz", ".tgz", ".tar.xz", ".7z", ".rar"): ("an archive", "unpack it first"),
    (".cvi42wsx", ".cvi42ws"): ("a cvi42 workspace of contours", _AS_MASK),
    (".con",): ("a Medis file of contours", _AS_MASK),
    (".roi",): ("an ImageJ outline", _AS_MASK),
    (".txt", ".csv", ".json", ".xml"): ("text, not an image", f"if it lists points, {_AS_MASK}"),
    (".raw", ".zraw"): ("pixels with no header", "open the .mhd or .nhdr file that describes them"),
    (".gz", ".bz2", ".xz"): ("compressed", "unpack it first"),
}
#: The files by which a folder is known, and how deep below it they may lie.
_MARKS = ("2dseq", "acqp", "procpar", ".zarray", ".zgroup", "zarr.json")
_DEPTHS = ("", "*/", "pdata/*/")


def described(path: Path) -> str | None:
    """A clause that names the format of a file or folder and what to do, if its name tells."""
    if path.is_dir():
        marks = (found for at in _DEPTHS for mark in _MARKS for found in path.glob(at + mark))
        path = next(marks, path)
    for endings, (name, advice) in _FORMATS.items():
        if path.name.lower().endswith(endings) and not path.is_dir():
            return f"it is {name}; {advice}"
    return None
