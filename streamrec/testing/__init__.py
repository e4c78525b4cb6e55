"""Conformance checks for plugins. `streamrec plugins check NAME` runs the same ones."""

from streamrec.testing.suite import Result, assert_conforms, check_names, run_check, run_checks

__all__ = ["Result", "assert_conforms", "check_names", "run_check", "run_checks"]
