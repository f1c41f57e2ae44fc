"""Pods that come and go."""
