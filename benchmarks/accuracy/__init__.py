"""Accuracy against the baselines, and the fitting of the shipped calibrations."""
