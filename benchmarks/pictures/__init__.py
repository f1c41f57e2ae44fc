"""The manual's pictures of the worlds and of the agents."""
