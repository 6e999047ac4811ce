from contextlib import closing

from cinetrack.cohort.summary import Summary


def test_the_table_has_the_most_doubtful_first_and_every_figure(out, table):
    with closing(Summary(out / "cohort.csv")) as summary:
        summary.add(0, {"case": "a", "status": "failed"})
        summary.add(1, {"case": "b", "status": "ok", "doubt": 0.1, "lv_ef_percent": 60})
        summary.add(2, {"case": "c", "status": "doubtful", "doubt": 0.9, "rv_ef_percent": 50})
        summary.write()
    rows = [(name, row["lv_ef_percent"], row["rv_ef_percent"]) for name, row in table().items()]
    assert rows == [("c", "", "50"), ("b", "60", ""), ("a", "", "")]


def test_of_equal_doubt_the_case_with_more_doubtful_frames_is_first(out, table):
    with closing(Summary(out / "cohort.csv")) as summary:
        for place, (name, frames) in enumerate({"a": [10], "b": [3, 5]}.items()):
            row = {"case": name, "status": "doubtful", "doubt": 1.0, "doubtful_frames": frames}
            summary.add(place, row)
        summary.write()
    assert [row["doubtful_frames"] for row in table().values()] == ["3 5", "10"]
