from contextlib import closing

import cinetrack
from cinetrack.cohort.summary import Summary


def test_the_table_has_the_most_doubtful_first_and_every_figure(out, table):
    with closing(Summary(out / "cohort.csv")) as summary:
        summary.add(0, {"case": "a", "status": "failed"})
        summary.add(1, {"case": "b", "status": "ok", "doubt": 0.1, "lv_ef_percent": 60})
        summary.add(2, {"case": "c", "status": "doubtful", "doubt": 0.9, "rv_ef_percent": 50})
        summary.write()
    rows = [(name, row["lv_ef_percent"], row["rv_ef_percent"]) for name, row in table().items()]
    assert rows == [("c", "", "50"), ("b", "60", ""), ("a", "", "")]
    assert list(table()["a"])[4:7] == ["reason", "review", "review_remark"]


def test_of_equal_doubt_the_case_with_more_doubtful_frames_is_first(out, table):
    with closing(Summary(out / "cohort.csv")) as summary:
        for place, (name, frames) in enumerate({"a": [10], "b": [3, 5]}.items()):
            row = {"case": name, "status": "doubtful", "doubt": 1.0, "doubtful_frames": frames}
            summary.add(place, row)
        summary.write()
    assert [row["doubtful_frames"] for row in table().values()] == ["3 5", "10"]


def test_segments_have_columns_where_the_list_gives_the_sense_of_rotation(
    weak_heart, tmp_path, out, table
):
    cinetrack.write(tmp_path / "cine.nii", weak_heart.cine)
    cinetrack.write(tmp_path / "seed.nii", weak_heart.seed, like=weak_heart.cine)
    lines = (
        "case,cine,seed,Rotation",
        "a,cine.nii,seed.nii,Counter-clockwise",
        "b,cine.nii,seed.nii,",
    )
    (tmp_path / "cases.csv").write_text("\n".join(lines))
    cinetrack.run_batch(tmp_path / "cases.csv", out, workers=1)
    named, unnamed = table()["a"], table()["b"]
    assert (named["weakest_segment"], unnamed["weakest_segment"]) == ("11", "")
    column = "aha_mid_circumferential_es_percent"
    assert float(named[f"{column}_11"]) > -16 > -21 > float(named[f"{column}_08"])
    assert (unnamed[f"{column}_11"], unnamed[f"{column}_mid"]) == ("", named[f"{column}_mid"])
    assert list(named).index("folder") < list(named).index(f"{column}_01")
    assert (out / "a" / "measurements-segments.csv").is_file()
