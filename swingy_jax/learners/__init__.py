"""Learners. `protocol` says what one is, each algorithm has a file, and `parts` has what they are built from."""

from swingy_jax.learners import parts as parts
