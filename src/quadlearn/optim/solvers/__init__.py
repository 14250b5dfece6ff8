"""The driver loop and its algorithms."""
