"""Judging policies: rollouts, statistics, reports and benchmarks."""
