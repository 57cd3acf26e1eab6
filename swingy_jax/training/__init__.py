"""The compiled loop, the pool of runs that spreads it over devices, and evaluation."""
