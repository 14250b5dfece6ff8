"""The convex solvers: one outer loop, in `driver`, and the algorithms that it steps."""
