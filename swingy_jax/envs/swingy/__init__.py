"""Swingy Monkey: its rules, its random draws, and the game in JAX and in plain Python."""
