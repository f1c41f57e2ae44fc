"""When each job arrived, started and ended so far, for a user's measures."""

from schedlab.envs.engine.jit import rule
from schedlab.envs.extension.jobs import END, NOT_YET, ROW, START, JobTimes, new_times, note
from schedlab.envs.federation.scheduler import at_speed
from schedlab.envs.federation.state import State


@rule
def job_times(state: State) -> JobTimes:
    """A job's record gets its times only as it ends, so its cluster tells of the others."""
    times = new_times(state.broker.sent)
    for index in range(len(times)):
        job = state.jobs[index]
        note(times[index], state.turn.first + index, job.submit, job.start, job.end)
    for cluster in range(len(state.specs)):
        site = state.sites[cluster]
        for position in range(site.head, site.tail):
            index = state.queues[cluster, position].job
            times[index, START] = times[index, END] = NOT_YET
        for position in range(site.running):
            hold = state.holds[cluster, position]
            runtime = at_speed(state.table[times[hold.job, ROW]].runtime, state.specs[cluster])
            times[hold.job, START], times[hold.job, END] = hold.end - runtime, hold.end
    return JobTimes(times, state.broker.now, 1)
