"""Adapters from each library's objects to Arrow groups and back. They hold no statistics."""
