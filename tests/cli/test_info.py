from cinetrack import io


def test_info_lists_a_study_and_describes_the_chosen_cine(run, scanner):
    view = {"ImageOrientationPatient": [1, 0, 0, 0, 1, 0], "SeriesDescription": "4CH [b]"}
    folder = scanner.save(scanner.stack() + [scanner.image(t, 0, 2, **view) for t in range(6)])
    status, out, _ = run("info", folder)
    assert status == 0 and "2: 4CH [b], series 2 (6 frames, 1 slice, 10 × 12)" in out
    assert "Cine 1: series 1" in out and "10 × 1.5 × 1.25 mm" in out and "120 ms" in out
    assert "6 × 1 × 10 × 12" in run("info", folder, "--series", "4ch")[1]
    status, _, error = run("info", folder, "--series", 3)
    assert status == 1 and "no cines that match '3'" in error


def test_info_names_a_hole_and_what_still_opens(run, scanner):
    status, out, error = run("info", scanner.save(scanner.stack(skip=[(1, 0)])))
    assert status == 1 and "slices 1 to 3 only" in out and "slice 0 lacks phase 1" in error


def test_info_describes_a_result(run, tmp_path, result):
    out = run("info", io.write(tmp_path / "a.nrrd", result)[0])[1]
    assert "3 Ventricule gauche" in out and "srs, preset video" in out and " 0, 2\n" in out


def test_info_shows_all_that_a_record_holds(saved, run):
    lines = {" ".join(line.split()) for line in run("info", "saved.nii.gz")[1].splitlines()}
    assert lines >= {
        "Tracked with srs, preset cardiac, cyclic True, length_weight 2.5",
        "Not tracked yet corrections on frame 2",
        "Slice step (mm) 20.0",
        "End diastole 1",
        "Review accepted: Seen twice",
    }


def test_info_does_not_call_a_drawing_tracked(drawing, run):
    status, out, _ = run("info", "drawing.nii.gz")
    assert status == 0 and "3 Höhle" in out and "drawn, not tracked" in out
    assert "Tracked with" not in out and "Review" not in out
