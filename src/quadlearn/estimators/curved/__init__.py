"""The curved model: its public classes, and the estimators on its bases that they hold."""
