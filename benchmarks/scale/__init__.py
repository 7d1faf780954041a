"""Measurements on a local Dask cluster. See docs/cluster.md."""
