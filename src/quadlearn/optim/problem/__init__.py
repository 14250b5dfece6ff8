"""Losses, penalties, the passes over the rows, and the duality gap."""
