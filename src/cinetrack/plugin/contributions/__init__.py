"""What napari.yaml offers besides the widgets: the reader, the writer and the samples."""
