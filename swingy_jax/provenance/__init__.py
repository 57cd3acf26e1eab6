"""Knowing users' code and objects by their content, so that a result stays with what made it."""
