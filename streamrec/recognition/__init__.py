"""Turns a track's faces into samples, matches them with the gallery, and decides its identity."""
