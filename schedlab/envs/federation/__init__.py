"""Batch jobs, each sent to one of several clusters. docs/worlds/federation.md is the manual."""
