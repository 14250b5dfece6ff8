"""How a fitted model does on rows: with their outcomes, and without."""
