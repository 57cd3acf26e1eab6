"""The run folder: its files, checkpoints, growth and migration."""
