"""Recording, replaying and playing games: the bridge to the renderer."""
