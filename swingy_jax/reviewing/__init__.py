"""Reviewing games: what each action cost against the optimum, and why each game was lost."""
