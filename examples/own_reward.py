"""A reward of your own, from the episode's totals before and after a step. It is compiled.

schedlab train batch --reward examples/own_reward.py:against_starvation
"""


def against_starvation(before, after):
    """The objective, less a point for each hour of the longest wait."""
    return (after.score - before.score) - (after.max_wait_s - before.max_wait_s) / 3600
