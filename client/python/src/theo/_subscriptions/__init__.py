"""Chains that the daemon keeps and prices at each tick."""
