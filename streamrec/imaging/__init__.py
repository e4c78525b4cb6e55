"""Frames, geometry, image files and drawing."""
