"""The cross-validated estimators and their staged search."""
