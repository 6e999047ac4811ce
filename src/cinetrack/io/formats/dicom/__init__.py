"""DICOM, in the order of the work.

`files` finds and parses, and `images` describes. `identifiers` says whose the images are and which
were taken together, `phases` puts them in time, and `sorting` joins them into `stacks`. `holes`
names what is missing and `remarks` what is odd. `pixels` decodes onto one grid, and `study` offers
the cines.
"""
