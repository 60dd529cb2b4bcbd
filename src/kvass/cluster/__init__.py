"""A Dask cluster as a device."""
