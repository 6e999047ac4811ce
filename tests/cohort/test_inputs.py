from cinetrack.cohort.inputs import folder_name


def test_any_name_gives_a_folder_of_its_own_inside_the_output(tmp_path):
    names = ["../up", "..", "/root", "a/b", "a_b", "a\\b", "NUL", "cohort.csv", "é" * 300, "a."]
    folders = [tmp_path / folder_name(name) for name in names]
    for folder in folders:
        folder.mkdir()
    assert {folder.resolve().parent for folder in folders} == {tmp_path.resolve()}
    assert not {"NUL", "cohort.csv", "a."} & {folder.name for folder in folders}
