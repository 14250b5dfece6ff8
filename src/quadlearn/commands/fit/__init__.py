"""Fit a file, in memory or in row blocks, and test the model on held-out rows."""
