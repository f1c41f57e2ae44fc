"""MaskablePPO from Stable-Baselines3, training the same network as our own learners."""
