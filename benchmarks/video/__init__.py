"""End-to-end accuracy: video in, events out."""
