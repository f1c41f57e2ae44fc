"""Kubernetes pods placed on CPU and GPU nodes. docs/worlds/pods.md is the manual."""
