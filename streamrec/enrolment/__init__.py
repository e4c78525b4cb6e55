"""Adds photos, videos and tracks to the gallery, and computes the gallery's features."""
