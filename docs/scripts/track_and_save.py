"""Track the sample heart, print its ejection fraction, and save the outlines."""

import napari

from cinetrack.plugin import open_widget

viewer = napari.Viewer()
# For your own files: viewer.open(["cine.nii.gz", "seed.nii.gz"], plugin="napari-cinetrack")
viewer.open_sample("napari-cinetrack", "beating-heart")

track = open_widget(viewer, "track")
track.run(image="heart", labels="seed").wait()
track.save("heart_tracked.nii.gz").wait()

measured = open_widget(viewer, "measure").run(labels="heart tracked").wait()
print("Ejection fraction:", measured.figures["lv_ef_percent"].text)

napari.run()
