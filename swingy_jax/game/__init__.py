"""The game: its rules, its random draws, and ways to play it in bulk."""
