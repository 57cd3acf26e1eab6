"""Finite worlds: their tables, the lecture's examples, and Gymnasium's toy-text environments."""
