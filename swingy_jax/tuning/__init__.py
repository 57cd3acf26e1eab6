"""Tuning: a sweep of trials for each variant, then a sweep of the winners on fresh seeds."""
