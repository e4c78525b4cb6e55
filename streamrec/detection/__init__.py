"""Finds faces in frames and photos, and rates their quality."""
