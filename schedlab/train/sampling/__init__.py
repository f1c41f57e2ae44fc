"""Sampling a graph network's choices, and its clipped policy gradient: compiled, or in torch."""
