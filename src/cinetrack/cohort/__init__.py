"""Track and measure many cases, on local processes or a Dask cluster: see `batch.run_batch`."""
