from pathlib import Path

import cinetrack


def test_the_command_says_what_python_says(heart, run):
    cinetrack.write("truth.nii.gz", heart.truth, like=heart.cine)
    inputs = "compare", "cine.nii.gz", "seed.nii.gz", "-o", "scores.csv"
    status, _, errors = run(*inputs)
    assert status == 1
    assert "Add --truth" in errors
    status, printed, _ = run(*inputs, "--truth", "truth.nii.gz")
    assert status == 0
    assert printed.startswith(str(cinetrack.compare(heart.cine, heart.seed, heart.truth)))
    assert "SRS+DP" in Path("scores.csv").read_text(encoding="utf-8-sig")
