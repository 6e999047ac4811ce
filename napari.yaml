name: napari-cinetrack
display_name: CineTrack
contributions: {}
