from pathlib import Path


def test_a_saved_case_of_other_images_is_not_tuned_on(saved, run):
    Path("cases.csv").write_text("cine,seed\ncine.nii.gz,saved.nii.gz\nother.nii.gz,saved.nii.gz\n")
    status, _, error = run("tune", "cases.csv", "-o", "tuned.json", "--trials", 1)
    assert status == 1 and "was made on other images" in error
