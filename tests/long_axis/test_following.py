import numpy as np

import cinetrack
from cinetrack.long_axis.following import follow
from cinetrack.long_axis.pictures import Picture


def test_a_real_tricuspid_hinge_is_not_lost_by_a_click_two_pixels_off(real):
    cine = cinetrack.read(real("siemens_xa50_study.tar.xz"), series=5)
    scale = np.array(cine.spacing_mm[1:])
    pictures = [Picture(cine, frame, scale).detail() for frame in range(cine.shape[0])]
    for click in (129, 70), (129, 72), (131, 70):
        path, _ = follow(pictures, {0: click * scale}, cyclic=True)
        # By eye, the groove has come down 25 to 32 mm. A point that slips off stays within 16.
        assert 21 < np.linalg.norm(path[10] - path[0]) < 35
