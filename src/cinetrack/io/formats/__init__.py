"""One module a file format. Each imports its library when that format is met."""
