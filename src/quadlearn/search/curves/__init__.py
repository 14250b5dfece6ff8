"""The curved model's search."""
