"""Columns and groups as the core holds them. Nothing here knows a statistic or a host."""
