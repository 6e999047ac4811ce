"""Run SRS and SRS+DP on the sample heart, show them side by side, and save their scores."""

import napari

from cinetrack.plugin import open_widget

viewer = napari.Viewer()
viewer.open_sample("napari-cinetrack", "beating-heart")

compare = open_widget(viewer, "compare")
comparison = compare.run(labels="seed", truth="truth", view="side by side").wait()
compare.export("scores.csv")

for method, scores in comparison.scores.items():
    overall = scores.overall()
    print(f"{method}: F {overall.f:.3f}, MAD {overall.mad:.2f}, HD {overall.hd:.2f} {scores.unit}")

napari.run()
