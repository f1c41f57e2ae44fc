"""When each job arrived, started and ended so far, for a user's measures."""

from schedlab.envs.batch.state import NOBODY, Queueing
from schedlab.envs.engine.jit import rule
from schedlab.envs.extension.jobs import NOT_YET, JobTimes, new_times, note


@rule
def job_times(state: Queueing) -> JobTimes:
    times = new_times(state.machine.arrived)
    for index in range(len(times)):
        job = state.jobs[index]
        start, end = (NOT_YET, NOT_YET) if job.start == NOBODY else (job.start, job.start + job.runtime)
        note(times[index], state.turn.first + index, job.submit, start, end)
    return JobTimes(times, state.machine.now, 1)
