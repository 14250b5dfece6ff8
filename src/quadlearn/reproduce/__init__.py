"""Experiments that test the claims of the paper and the lecture. `suite.py` lists them."""
