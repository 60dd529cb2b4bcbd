"""The life of one call: compile, copy in, run, copy out, raise."""
