"""Building experiments from settings, and running them."""
