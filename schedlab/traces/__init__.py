"""Workloads: a reader per format, a generator per world, and the split into parts."""
