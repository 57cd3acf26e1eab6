"""What everything else rests on: errors, files, random numbers and devices."""
