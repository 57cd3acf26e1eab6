"""From an observation to a vector, a bin, tiles or frames."""
