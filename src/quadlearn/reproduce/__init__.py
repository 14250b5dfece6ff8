"""The experiments of the paper and the lecture, one a module, and what runs them."""
