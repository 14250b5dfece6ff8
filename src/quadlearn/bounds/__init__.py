"""Complexities, rates and guarantees."""
