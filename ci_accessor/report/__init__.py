"""Text and plots, made from result tables alone."""
