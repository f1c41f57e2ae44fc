"""Tuning the stock scheduler's settings by policy gradient, inspired by Learning to Score (2026).

A trial draws settings from a Gaussian, and plays a whole episode with them. Its reward is the percentage
by which it improves on the default settings in the same episode.
"""
