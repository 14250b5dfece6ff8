"""The one way to fit: prepare a task, and solve it for a spec."""
