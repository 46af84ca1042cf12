"""Verifies many candidates: in worker processes here or on a Dask cluster, whole or in shards."""
