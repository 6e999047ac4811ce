from cinetrack.cohort.entries import Entry


def test_failed_cases_come_first_and_then_those_at_risk_whatever_their_doubt():
    rows = {
        "sure": {"status": "ok", "doubt": 0.1},
        "unsure": {"status": "ok", "doubt": "0,9"},
        "video": {"status": "doubtful", "doubt": 0.6, "doubtful_frames": [3, 5]},
        "heart": {"status": "doubtful", "doubt": 0.7, "risk": "The wall shrinks."},
        "failed": {"status": "failed", "reason": "It has no cine."},
    }
    entries = sorted((Entry.of(*each) for each in rows.items()), key=lambda entry: entry.rank)
    assert [(entry.name, entry.reason) for entry in entries] == [
        ("failed", "It has no cine."),
        ("heart", "The wall shrinks."),
        ("video", "The tracking is doubtful on these frames: 3, 5."),
        ("unsure", ""),
        ("sure", ""),
    ]
