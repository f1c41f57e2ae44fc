"""Adding a user's features, measures and objective to a built-in world."""
