"""Learners, their presets, and run folders."""
