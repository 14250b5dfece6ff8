"""Whole jobs, from rows to a result."""
