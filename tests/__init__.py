"""A package, so that it is found before the `tests` that a benchmark's peer installs."""
