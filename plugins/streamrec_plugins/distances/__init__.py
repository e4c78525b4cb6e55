"""Set distances, which compare a probe's set model with those of the gallery."""
