"""The passes over the rows that solvers make: for values, for gradients and for curvature.

Each sums a function of one block over the design. Solvers hold only arrays the size of the model.
"""
