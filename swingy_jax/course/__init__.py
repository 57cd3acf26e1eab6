"""The course's own way of working: its game class, learners in plain Python, and grading."""
