"""polars objects to Arrow columns and groups, and results back."""
