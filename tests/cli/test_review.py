from cinetrack.cli import main


def test_a_wrong_folder_or_no_screen_is_refused(batch_results, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("cinetrack.cli.screen.can_open_window", lambda: False)
    assert main(["review", str(tmp_path)]) == 1
    assert "holds no results" in capsys.readouterr().err
    assert main(["review", str(batch_results / "cohort.csv")]) == 1
    assert "No window can be opened" in capsys.readouterr().err
