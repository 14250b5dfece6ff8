"""Losses, penalties, designs and the duality gap."""
