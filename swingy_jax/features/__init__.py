"""What a learner sees of an observation."""
