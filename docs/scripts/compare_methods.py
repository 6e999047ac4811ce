"""Run SRS and SRS+DP on a heart with artefacts, show them side by side, and save the scores."""

import napari

from cinetrack.plugin import open_widget

viewer = napari.Viewer()
viewer.open_sample("napari-cinetrack", "heart-with-artefacts")

compare = open_widget(viewer, "compare")
comparison = compare.run(labels="seed", truth="truth", view="side by side").wait()
compare.export("scores.csv")

for method, scores in comparison.scores.items():
    print(f"{method}: Dice {scores.overall().f:.3f}")
print(comparison.verdict())

napari.run()
