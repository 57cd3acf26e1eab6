"""Marking one submission: choosing its agent, and playing it on each seed. Nothing here imports JAX."""
