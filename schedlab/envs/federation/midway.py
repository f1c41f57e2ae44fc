"""A federation episode that is under way: the rows that it has filled, and its scene."""

import numpy as np

from schedlab.envs.federation.state import CPUS, State
from schedlab.envs.federation.world import FederationWorld
from schedlab.envs.rendering.scenes import Bars, Scene

FILLED = {"queues": "sites.tail", "holds": "sites.running"}


def scene(state: State, world: FederationWorld) -> Scene:
    """A job's row gets its times only once it has ended."""
    sent, began = state.broker.sent, state.broker.began
    jobs, logged = state.jobs[: min(sent + 1, state.turn.length)], state.table[state.turn.first :]
    submit, start, end = (jobs[name].astype(float) - began for name in ("submit", "start", "end"))
    start[sent:] = end[sent:] = np.nan
    for spec, site, queue, holds in zip(state.specs, state.sites, state.queues, state.holds, strict=False):
        waiting, running = queue["job"][site.head : site.tail], holds[: site.running]
        start[waiting] = end[waiting] = np.nan
        end[running["job"]] = ends = running["end"] - began
        start[running["job"]] = ends - np.ceil(1000 * logged["runtime"][running["job"]] / spec.speed)
    cluster = jobs["cluster"][:sent]
    share = logged["need"][:sent, CPUS] / state.specs["capacity"][cluster, CPUS]
    bars = Bars(start[:sent], end[:sent], cluster, share, np.arange(sent))
    names = list(world._names.categories)
    return Scene(submit, start, end, bars, len(names), f"the CPUs of {len(names)} clusters", names)
