"""Reading and writing files. Each format's library is imported when that format is met."""

from cinetrack.io.cases import read_anchors as read_anchors
from cinetrack.io.cases import read_case as read_case
from cinetrack.io.cases import read_result as read_result
from cinetrack.io.entries import CineEntry as CineEntry
from cinetrack.io.masks import read_labels as read_labels
from cinetrack.io.reading import list_cines as list_cines
from cinetrack.io.reading import read as read
from cinetrack.io.ridge_record import read_ridges as read_ridges
from cinetrack.io.writing import check_output as check_output
from cinetrack.io.writing import write as write
