"""Readers that turn a file into a `Table`. Start at `reader.py`, which picks one by format."""
