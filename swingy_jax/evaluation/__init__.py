"""Judging what was learned: sampled and exact scores, and value errors."""
