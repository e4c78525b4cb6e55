"""The code of a worker process. `main` is its loop."""
