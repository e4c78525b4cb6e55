"""The wiring of the stages from a frame to its events. Start at `camera_pipeline`."""
