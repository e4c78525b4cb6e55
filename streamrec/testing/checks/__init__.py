"""One module for each plugin kind, named after it. Its `CHECKS` maps public ids to functions."""
