"""Topologies and requests that are small enough to schedule by hand."""

import msgspec
import pandas as pd

from schedlab.agents.lookup import find_one
from schedlab.envs.edge.state import CHANGE_TURN, NODE_TURN
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.kinds import STOP
from schedlab.envs.registry import make_world
from schedlab.eval.rollout import play
from schedlab.eval.trial import audited_schedule

COLUMNS = ["submit", "access_point", "service", "work", "deadline", "size_mb"]
# Links that take no time, and requests that are dispatched as they come.
INSTANT = {"slot_seconds": 0, "backhaul_ms_per_km": 0, "cloud_speed": 1} | {
    f"{link}_{key}": value
    for link in ("lan", "backhaul", "wan")
    for key, value in (("ms", 0), ("mb_per_s", 1e9))
}
SMALL = {"access_points": 2, "nodes": 3, "services": 6, "window": 300}


def node(access_point="a", cores=1, memory_mb=1000, **more):
    return {"access_point": access_point, "cores": cores, "memory_mb": memory_mb, **more}


def cluster_file(folder, nodes, **keys):
    path = folder / "topology.toml"
    path.write_bytes(msgspec.toml.encode(INSTANT | keys | {"nodes": nodes}))
    return path


def world_of(folder, requests, nodes, **keys):
    """Each request has the first few `COLUMNS`. A replica takes 1,000 MB, and its image 100 MB."""
    pd.DataFrame(requests, columns=COLUMNS[: len(requests[0])]).to_csv(folder / "requests.csv", index=False)
    return make_world(
        "edge", {"trace": folder / "requests.csv", "cluster": cluster_file(folder, nodes, **keys)}
    )


def played(world, policy):
    return play(world, find_one(world, policy), world.splits.full_replay("all"), threads=1)


def schedule(world, policy):
    return audited_schedule(played(world, policy), 0)


def scripted(world, targets, changes=()):
    """Requests go to `targets`, as nodes' numbers. The first frame makes `changes`, as (node, change)."""
    simulator = Simulator(world, 1, len(world.log.jobs))
    simulator.reset(world.splits.full_replay("all"))
    state, script = world.rules.view(simulator.batch, 0), [step for change in changes for step in change]
    while simulator.running.any():
        if state.turn.kind in (NODE_TURN, CHANGE_TURN):
            wanted = script.pop(0) if script else STOP
        else:
            wanted = targets[state.cluster.next]
        simulator.step([list(state.legal[: state.turn.choices]).index(wanted)])
    assert script == []
    audited_schedule(simulator, 0)
    return simulator
