"""Statistics and comparisons, with the seed as the unit. Nothing here draws."""
