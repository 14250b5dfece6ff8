"""Convex optimisation: the design, the problem, its solvers, and the fit that joins them."""
