"""The estimators that take a table with text and empty cells."""
