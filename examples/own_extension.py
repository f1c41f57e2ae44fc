"""Two features and an objective for the batch world: the mean slowdown of a typical unlucky user.

schedlab train batch --extend examples/own_extension.py:FAIR --minutes 1 --out runs/fair
schedlab compare batch runs/fair --extend examples/own_extension.py:FAIR
"""

import numpy as np

from schedlab.worlds import Extension, feature


@feature("jobs", 1, over="sum")
def smaller_jobs(job, cluster, other):
    """waiting jobs that are likely to take less of the machine"""
    return other.alike_typical * other.width < job.alike_typical * job.width


@feature("of queue", 0.1)
def user_share(job, cluster):
    """the user's part of the queue"""
    return job.user_waiting / cluster.waiting


def user_slowdown(jobs):
    """root mean square of the users' mean slowdowns"""
    slowdown = np.maximum((jobs.end - jobs.submit) / np.maximum(jobs.length, 10), 1)
    by_user = np.bincount(jobs.user, slowdown) / np.bincount(jobs.user)
    return np.sqrt(np.mean(by_user**2))


FAIR = Extension(features=[smaller_jobs, user_share], minimise=user_slowdown)
