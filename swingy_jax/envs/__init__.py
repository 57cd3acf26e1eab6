"""Environments: the interface that the loops play, Swingy Monkey, finite worlds and gymnax."""
