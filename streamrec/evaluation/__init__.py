"""Accuracy on labelled data, and the calibration of thresholds.

A genuine probe shows an enrolled person, and an impostor probe someone who is not enrolled. The
true positive identification rate (TPIR) is the fraction of genuine probes that get the correct
name. The false positive identification rate (FPIR) is the fraction of impostor probes that get any.
"""
