"""The estimators that choose their own settings."""
