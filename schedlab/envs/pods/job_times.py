"""When each job arrived, started and ended so far, for a user's measures."""

from schedlab.envs.engine.jit import rule
from schedlab.envs.extension.jobs import END, NOT_YET, START, JobTimes, new_times, note
from schedlab.envs.pods.composed import state as composed
from schedlab.envs.pods.state import NEVER, State


@rule
def fill_times(state: State) -> JobTimes:
    """Time counts pods, and none ends."""
    times = new_times(state.cluster.arrived)
    for index in range(len(times)):
        note(times[index], state.pods[index].row, state.pods[index].submit, NOT_YET, NOT_YET)
    for stay in state.stays[: state.cluster.stays]:
        times[stay.pod, START] = min(times[stay.pod, START], stay.start)
    return JobTimes(times, state.cluster.now, 1)


@rule
def timed_times(state: State) -> JobTimes:
    told = fill_times(state)
    for stay in state.stays[: state.cluster.stays]:
        told.times[stay.pod, END] = stay.due if stay.end in (NEVER, stay.due) else NOT_YET
    return told


@rule
def composed_times(state: composed.State) -> JobTimes:
    """A pod starts when it first runs, not when it is bound."""
    cluster, times = state.cluster, new_times(state.cluster.arrived)
    for index in range(len(times)):
        note(times[index], cluster.first + index, state.pods[index].submit, NOT_YET, NOT_YET)
    for stay in state.stays[: cluster.stays]:
        pod = state.pods[stay.pod]
        ready = pod.ready if stay.end == NEVER else stay.ready
        if ready < stay.end:
            times[stay.pod, START] = min(times[stay.pod, START], ready)
        times[stay.pod, END] = stay.end if pod.left == 0 else NOT_YET
    return JobTimes(times, cluster.now, composed.SECOND)
