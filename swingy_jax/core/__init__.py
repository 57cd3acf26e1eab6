"""What everything else rests on: errors, files, random numbers, devices, and what XLA needs to run fast."""
