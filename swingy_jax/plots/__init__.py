"""Figures of runs and policies, drawn with Matplotlib."""
