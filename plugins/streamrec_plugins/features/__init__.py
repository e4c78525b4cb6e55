"""Feature extractors, which map a face to a vector."""
