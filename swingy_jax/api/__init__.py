"""All that the command does, as functions."""
