"""Choosing a GAM's terms and penalties by marginal likelihood."""
