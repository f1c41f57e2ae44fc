"""Graphs of stages that are small enough to schedule by hand."""

from schedlab.agents.catalogue import baselines
from schedlab.envs.registry import make_world
from tests.plain import play_plainly

PLAIN = "job_id,submit,stage,parents,tasks,duration"
PROFILED = "job_id,stage,parents,tasks,executors,wave,duration"


def trace_of(folder, rows, header=PLAIN):
    path = folder / "stages.csv"
    path.write_text("\n".join([header, *rows]))
    return path


def world_of(folder, rows, header=PLAIN, **options):
    return make_world("dag", {"trace": trace_of(folder, rows, header), **options})


def played(world, policy="fifo"):
    return play_plainly(world, baselines("dag")[policy] if isinstance(policy, str) else policy)


def ends(world, policy="fifo"):
    return played(world, policy).schedule(0).end.tolist()
