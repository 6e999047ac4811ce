"""DICOM: `files` finds and parses, `images` describes, `stacks` and `phases` sort."""
