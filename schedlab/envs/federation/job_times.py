"""When each job arrived, started and ended so far, for a user's measures."""

from schedlab.envs.engine.jit import rule
from schedlab.envs.extension.jobs import NOT_YET, JobTimes, new_times, note
from schedlab.envs.federation.state import NEVER, State


@rule
def job_times(state: State) -> JobTimes:
    times = new_times(state.broker.sent)
    for index in range(len(times)):
        job = state.jobs[index]
        start, end = (NOT_YET, NOT_YET) if job.start == NEVER else (job.start, job.end)
        note(times[index], state.turn.first + index, job.submit, start, end)
    return JobTimes(times, state.broker.now, 1)
