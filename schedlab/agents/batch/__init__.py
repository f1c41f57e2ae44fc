"""The batch world's baselines."""
