"""Commands that measure how often the intervals hold the truth."""
