"""What Dask and Spark do alike. Each supplies a `Backend`; the plans here see only chunks of Arrow rows."""
