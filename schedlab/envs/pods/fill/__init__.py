"""Pods that never leave, until the cluster is full."""
