"""Measures schedlab and writes docs/results.md: `python -m benchmarks --help`."""
