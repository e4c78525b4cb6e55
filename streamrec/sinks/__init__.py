"""Sinks forward events to other systems. `runner` feeds a sink from a cursor."""
