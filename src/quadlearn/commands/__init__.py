"""Whole jobs on files, one for each command."""
