"""The game behind other interfaces: the course's class, and Gymnasium."""
