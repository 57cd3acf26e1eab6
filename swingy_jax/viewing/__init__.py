"""Recording, replaying, playing and reviewing games: the bridge to the renderer."""
