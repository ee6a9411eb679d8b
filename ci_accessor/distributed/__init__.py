"""Dask and Spark. Each supplies a `Backend`, and the rest sees only chunks of Arrow rows."""
