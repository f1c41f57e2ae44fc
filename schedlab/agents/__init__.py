"""Policies: heuristics by world, networks and checkpoints."""
