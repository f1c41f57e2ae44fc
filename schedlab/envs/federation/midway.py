"""A federation episode that is under way: the rows that it has filled, and its scene."""

import numpy as np

from schedlab.envs.federation.state import CPUS, NEVER, State
from schedlab.envs.federation.world import FederationWorld
from schedlab.envs.rendering.scenes import Bars, Scene

FILLED = {
    "queues": "sites.tail",
    "holds": "sites.running",
    "openings": "sites.passes",
    "future_queues": "future_sites.tail",
    "future_holds": "future_sites.running",
}


def scene(state: State, world: FederationWorld) -> Scene:
    sent, began = state.broker.sent, state.broker.began
    jobs, logged = state.jobs[: min(sent + 1, state.turn.length)], state.table[state.turn.first :]
    submit, start, end = (jobs[name].astype(float) - began for name in ("submit", "start", "end"))
    waits = (jobs["start"] == NEVER) | (np.arange(len(jobs)) >= sent)
    start[waits] = end[waits] = np.nan
    cluster = jobs["cluster"][:sent]
    share = logged["need"][:sent, CPUS] / state.specs["capacity"][cluster, CPUS]
    bars = Bars(start[:sent], end[:sent], cluster, share, np.arange(sent))
    names = list(world._names.categories)
    return Scene(submit, start, end, bars, len(names), f"the CPUs of {len(names)} clusters", names)
