name: napari-cinetrack
# napari titles a dock by this name when the menu opens it, and by the name above when a script
# does. They are the same so that both find the same widget.
display_name: napari-cinetrack
categories: [Annotation, IO, Measurement, Segmentation]
contributions:
  commands:
    - id: napari-cinetrack.read
      title: Open a cine or its labels
      python_name: cinetrack.plugin.contributions.reader:get_reader
    - id: napari-cinetrack.write_labels
      title: Save labels
      python_name: cinetrack.plugin.contributions.writer:write_labels
    - id: napari-cinetrack.whole_heart
      title: Generate a study of a whole heart
      python_name: cinetrack.plugin.contributions.samples:whole_heart_layers
    - id: napari-cinetrack.beating_heart
      title: Generate a beating heart
      python_name: cinetrack.plugin.contributions.samples:beating_heart_layers
    - id: napari-cinetrack.artefacts
      title: Generate a beating heart with flow artefacts
      python_name: cinetrack.plugin.contributions.samples:artefacts_layers
    - id: napari-cinetrack.head
      title: Generate slices of a head
      python_name: cinetrack.plugin.contributions.samples:head_layers
    - id: napari-cinetrack.outline
      title: Outline the ventricles
      python_name: cinetrack.plugin.widgets.outline:OutlineWidget
    - id: napari-cinetrack.track
      title: Track outlines through time
      python_name: cinetrack.plugin.widgets.track:TrackWidget
    - id: napari-cinetrack.measure
      title: Measure volumes and function
      python_name: cinetrack.plugin.widgets.measure:MeasureWidget
    - id: napari-cinetrack.slices
      title: See all slices and the long axes at once
      python_name: cinetrack.plugin.widgets.slices:SlicesWidget
    - id: napari-cinetrack.long_axes
      title: Outline long axes, and cut the stack at the valves
      python_name: cinetrack.plugin.widgets.long_axes:LongAxesWidget
    - id: napari-cinetrack.compare
      title: Compare SRS with SRS+DP
      python_name: cinetrack.plugin.widgets.compare:CompareWidget
    - id: napari-cinetrack.motion
      title: Find the motion of every pixel
      python_name: cinetrack.plugin.widgets.motion:MotionWidget
    - id: napari-cinetrack.ridges
      title: Follow ridges through a stack
      python_name: cinetrack.plugin.widgets.ridges:RidgesWidget
    - id: napari-cinetrack.review
      title: Review a cohort's results
      python_name: cinetrack.plugin.widgets.review:ReviewWidget
  readers:
    - command: napari-cinetrack.read
      accepts_directories: true
      # The last two lines are DICOM with no suffix. npe2 lower-cases a pattern, and only Windows
      # a name: so "dicomdir" matches there, and eight characters that are not small elsewhere.
      # The others end in a number, as IM_0001, I1 and a UID do, but .h5 and .mp3 do not.
      filename_patterns:
        ["*.nii", "*.nii.gz", "*.nrrd", "*.nhdr", "*.mha", "*.mhd", "*.dcm", "*.dicom", "*.ima",
         "*.zip", "*.tif", "*.tiff", "*.mp4", "*.avi", "*.mov", "*.mkv", "*.gif", "*.mat",
         "*.hdr", "*.hdr.gz", "*.img", "*.img.gz", "*.par", "*.rec", "*.m4v", "*.webm", "*.cfg",
         "dicomdir", "[!.a-z][!.a-z][!.a-z][!.a-z][!.a-z][!.a-z][!.a-z][!.a-z]",
         "*[0-9][0-9]", "*[._-][0-9]", "[0-9]", "[!.][0-9]", "[!.][!.][0-9]"]
  writers:
    - command: napari-cinetrack.write_labels
      display_name: CineTrack labels
      layer_types: [labels]
      filename_extensions:
        [".nii.gz", ".nii", ".nrrd", ".seq.nrrd", ".tif", ".tiff", ".ome.tif", ".dcm", ".csv", ".mp4", ".gif"]
  sample_data:
    - command: napari-cinetrack.whole_heart
      key: whole-heart
      display_name: Whole heart
    - command: napari-cinetrack.beating_heart
      key: beating-heart
      display_name: Beating heart
    - command: napari-cinetrack.artefacts
      key: heart-with-artefacts
      display_name: Heart with artefacts
    - command: napari-cinetrack.head
      key: head
      display_name: Head
  widgets:
    - {command: napari-cinetrack.outline, display_name: Outline, tabify: true}
    - {command: napari-cinetrack.track, display_name: Track (SRS+DP), tabify: true}
    - {command: napari-cinetrack.measure, display_name: Measure, tabify: true}
    - {command: napari-cinetrack.slices, display_name: All slices, default_dock_area: left, tabify: true}
    - {command: napari-cinetrack.long_axes, display_name: Long axes, tabify: true}
    - {command: napari-cinetrack.compare, display_name: Compare SRS with SRS+DP, tabify: true}
    - {command: napari-cinetrack.motion, display_name: Motion, tabify: true}
    - {command: napari-cinetrack.ridges, display_name: Track ridges, tabify: true}
    - {command: napari-cinetrack.review, display_name: Review, tabify: true}
