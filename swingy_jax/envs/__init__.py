"""Environments: the interface that the loops play, wrappers, features of observations, and policies."""
