"""Where work runs: threads, Dask workers, and reports of their progress."""
