"""Studies as users describe them, and the folders that keep their results."""
