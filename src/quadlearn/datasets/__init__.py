"""Generators of rows and labels."""
