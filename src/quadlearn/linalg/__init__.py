"""Array and linear algebra helpers, independent of any model."""
