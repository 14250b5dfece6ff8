"""Choosing settings on folds of the rows."""
