"""Policies that were trained outside schedlab, on the observations of its Gymnasium environments."""
