"""Finding the mistakes in a world, each with its line."""
