"""Where napari's layers meet cines and cases. Nothing here needs a window."""
