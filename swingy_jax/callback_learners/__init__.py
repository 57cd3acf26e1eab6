"""Learners in plain Python, with the course's callbacks: loading them, and training each seed in a worker."""
