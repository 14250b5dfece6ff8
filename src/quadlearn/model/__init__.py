"""The fitted model as plain data: its columns, terms, low-rank block, intercept and link."""
