"""What follows for a world from its `jobs()` and `state()`, unless it has its own."""
