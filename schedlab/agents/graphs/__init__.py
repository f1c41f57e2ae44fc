"""Graph networks, for any world that shows a graph."""
