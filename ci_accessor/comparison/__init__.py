"""Contrasts between an arm and its control."""
