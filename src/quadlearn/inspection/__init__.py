"""Reading a fitted model: its curves and surfaces, their importance, and Shapley values."""
