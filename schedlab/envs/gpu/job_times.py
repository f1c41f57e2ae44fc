"""When each job arrived, started and ended so far, for a user's measures."""

from schedlab.envs.engine.jit import rule
from schedlab.envs.extension.jobs import NOT_YET, JobTimes, new_times, note
from schedlab.envs.gpu.base import Played
from schedlab.envs.gpu.state import NOBODY


@rule
def job_times(state: Played) -> JobTimes:
    times = new_times(state.cluster.arrived)
    for index in range(len(times)):
        job = state.jobs[index]
        start, end = (NOT_YET, NOT_YET) if job.start == NOBODY else (job.start, job.end)
        note(times[index], job.entry, job.submit, start, end)
    return JobTimes(times, state.cluster.now, 1000)
