"""Compiles a world's rules and runs them over a batch of environments."""
