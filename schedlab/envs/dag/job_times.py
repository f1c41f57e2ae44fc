"""When each job arrived, started and ended so far, for a user's measures."""

from schedlab.envs.dag.state import NEVER, State
from schedlab.envs.engine.jit import rule
from schedlab.envs.extension.jobs import NOT_YET, JobTimes, new_times, note


@rule
def job_times(state: State) -> JobTimes:
    times = new_times(state.cluster.arrived)
    for index in range(len(times)):
        job = state.jobs[index]
        start, end = NOT_YET if job.start == NEVER else job.start, NOT_YET if job.stages_left else job.end
        note(times[index], job.entry, job.submit, start, end)
    return JobTimes(times, state.cluster.now, 1000)
