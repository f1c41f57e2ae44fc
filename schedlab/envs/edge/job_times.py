"""When each job arrived, started and ended so far, for a user's measures."""

from schedlab.envs.edge.state import NEVER, SECOND, State
from schedlab.envs.engine.jit import rule
from schedlab.envs.extension.jobs import NOT_YET, JobTimes, new_times, note


@rule
def job_times(state: State) -> JobTimes:
    times = new_times(state.cluster.next)
    for index in range(len(times)):
        job = state.jobs[index]
        start, end = (NOT_YET, NOT_YET) if job.start == NEVER else (job.start, job.start + job.run)
        note(times[index], state.turn.first + index, job.submit, start, end)
    return JobTimes(times, state.cluster.now, SECOND)
