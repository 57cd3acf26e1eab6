"""Everything that is done for XLA's sake."""
