"""Follow the scalp through the slices of the sample head, from a rough stroke on the first."""

import napari

from cinetrack.plugin import open_widget

viewer = napari.Viewer()
viewer.open_sample("napari-cinetrack", "head")

ridges = open_widget(viewer, "ridges")
results = ridges.run(image="head", seed="scalp stroke", method="multiframe").wait()
ridges.export("scalp.csv")

print(results["multiframe"].summary())

napari.run()
