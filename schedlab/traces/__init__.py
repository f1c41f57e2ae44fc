"""Workloads: a reader for each format, a generator for each family of formats, and the splits."""
