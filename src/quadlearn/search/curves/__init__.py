"""The GAM's search."""
