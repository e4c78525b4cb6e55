"""Runs the workers on a Dask cluster. A daemon without `[cluster]` never imports this package."""
