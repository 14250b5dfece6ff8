"""Reading a fitted model: its interactions, its directions, and Shapley values."""
