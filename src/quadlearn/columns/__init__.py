"""The kinds of column, and inferring them from training rows."""
