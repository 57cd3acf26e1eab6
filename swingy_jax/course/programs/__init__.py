"""Running a student's whole program in a confined process, and watching its games. Nothing here imports JAX."""
