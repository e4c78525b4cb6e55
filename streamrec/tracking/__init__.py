"""Follows face boxes from frame to frame, by geometry alone."""
