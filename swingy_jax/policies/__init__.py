"""Policies: what picks the actions of a game that is only played, not learned from."""
