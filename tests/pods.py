"""Clusters and lists of pods that are small enough to place by hand."""

from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd
from pytest import approx  # noqa: PT013

from schedlab.agents.catalogue import baselines
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.pods.features import Node
from schedlab.envs.pods.state import PLACE_BITS
from schedlab.envs.registry import make_world
from schedlab.eval.rollout import play
from schedlab.traces.splits import MIN_JOBS
from tests.plain import play_plainly


def pod(cores, gib=1, gpus=0, at=0, lives=10, priority=0, models=""):
    """`gpus` under 1 is a share of a GPU."""
    return {
        "cpu_milli": round(1000 * cores),
        "memory_mib": 1024 * gib,
        "num_gpu": int(np.ceil(gpus)),
        "gpu_milli": round(1000 * min(gpus, 1)),
        "gpu_spec": models,
        "priority": priority,
        "creation_time": at,
        "scheduled_time": at,
        "deletion_time": at + lives,
    }


def node(cores, gib=64, gpus=0, model="T4", max_pods=110):
    shape = {"cpu_milli": 1000 * cores, "memory_mib": 1024 * gib, "gpu": gpus}
    return shape | {"model": model if gpus else "", "max_pods": max_pods}


def files_of(folder, pods, nodes):
    """Pods are named p0, p1, ... and nodes a, b, ..."""
    files = {"trace": folder / "pods.csv", "nodes": folder / "nodes.csv"}
    pd.DataFrame(pods).rename(index="p{}".format).to_csv(files["trace"], index_label="name")
    pd.DataFrame(nodes, list("abcdefgh")[: len(nodes)]).to_csv(files["nodes"], index_label="sn")
    return files


def world_of(folder, pods, nodes, **options):
    return make_world("pods", files_of(folder, pods, nodes) | options)


def cluster_of(folder, pods, nodes, *mechanisms, guard_hours=None, **keys):
    """A world with mechanisms, each a name or a key with its settings. `nodes` are named a, b, ..."""
    nodes = [{"name": name, "memory_gib": 64} | each for name, each in zip("abcdefgh", nodes, strict=False)]
    tables = {name: {} for name in mechanisms} | {"restart_s": 0} | keys | {"nodes": nodes}
    (folder / "cluster.toml").write_bytes(msgspec.toml.encode(tables))
    trace = files_of(folder, pods, [])["trace"]
    # A handful of pods has no past to take estimates from.
    told = {"statistics": "all"} if len(pods) < MIN_JOBS else {}
    options = {"trace": trace, "cluster": folder / "cluster.toml", "guard_hours": guard_hours}
    return make_world("pods", options | told)


def with_traits(world, **traits):
    """In place of those that were drawn: one value for all applications, or one for each pod's."""
    for name, values in traits.items():
        world.tables.apps[name][world.workload.pods.app] = values
    return world


def jobs_under(world, name, **knobs):
    """The schedule, where `node` is a letter."""
    policy = baselines("pods")[name]
    played = play_plainly(world, replace(policy, chosen=knobs) if knobs else policy)
    jobs = played.schedule(0)
    assert played.turns["score"][0] == approx(
        world.objective.sign * world.measure(jobs)[world.objective.measure]
    )
    return jobs.assign(node=jobs.node.astype(str).str[0])


def replayed(world, policy="best-fit"):
    policy = baselines("pods")[policy] if isinstance(policy, str) else policy
    return play(world, policy, world.splits.full_replay("all"), threads=1)


def after(world, names):
    """A simulator whose first pods have gone to the named nodes, each on the fullest GPU that fits."""
    simulator = Simulator(world, 1, world.splits.full_replay("all")[0].length)
    simulator.reset(world.splits.full_replay("all"))
    while (turn := simulator.batch.cluster[0].pod) < len(names):
        simulator.step([offered(simulator).index(names[turn])])
    assert turn == len(names), "the next pod had no choice"
    return simulator


def offered(simulator):
    """Each candidate's node."""
    batch = simulator.batch
    indices = batch.legal[0, : batch.turn[0].choices] >> PLACE_BITS
    return simulator.world.workload.nodes.name[batch.nodes[0, indices]["machine"]].tolist()


def described(simulator):
    return pd.DataFrame(simulator.describe().candidates[:, 1:], offered(simulator), Node._fields)
