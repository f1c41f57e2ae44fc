"""Heuristics of your own. Each scores a waiting job, and the lowest score is picked.

schedlab compare batch examples/own_heuristic.py:narrowest examples/own_heuristic.py:patient
"""

import math

import schedlab


def narrowest(job, cluster):
    """Plain Python: slow, but free to use any library or a debugger."""
    return job.width


@schedlab.heuristic(tune={"reserve": (0.0, 0.02, 0.05, 0.1)})
def patient(job, cluster, knobs):
    """Compiled, with a knob that is tuned on the training and validation splits."""
    is_long = job.alike_typical > 3600
    if is_long and job.fits and job.leaves_free < knobs.reserve and job.wait < 7200:
        return math.inf  # Decline it, which keeps a few processors for short jobs.
    return job.alike_typical * job.width
