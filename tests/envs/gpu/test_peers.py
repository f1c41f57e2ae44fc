"""The published simulators' results, on their own inputs."""

import numpy as np
import pytest

from benchmarks import gpu_peers as peers
from tests.envs.gpu.peer_policies import (
    Dl2Drf,
    Dl2Fifo,
    Dl2Optimus,
    GavelsAllox,
    GavelsMaxMin,
    TiresiasShortestGpu,
)
from tests.gpus import run

pytestmark = pytest.mark.slow


def completion_times(world, policy):
    schedule, _ = run(world, policy)
    return (schedule.end - schedule.submit).to_numpy()


def tiresias_times(real_data, trace, policy):
    rows = peers.results(real_data, "tiresias_per_job")
    return rows[(rows.trace == trace) & (rows.policy == policy)].sort_values("job_id").jct_s.to_numpy()


@pytest.mark.parametrize("trace", peers.TIRESIAS_GPUS)
@pytest.mark.parametrize(
    ("theirs", "ours"), [("fifo", "fifo"), ("shortest", "srtf"), ("shortest-gpu", "srsf")]
)
def test_every_job_ends_when_it_does_in_tiresias(real_data, trace, theirs, ours):
    if (trace, ours) == ("60_job", "srsf"):
        ours = TiresiasShortestGpu()
    times = completion_times(peers.tiresias_world(real_data, trace), ours)
    np.testing.assert_array_equal(times, tiresias_times(real_data, trace, theirs))


@pytest.mark.parametrize("trace", peers.TIRESIAS_GPUS)
def test_the_mean_is_that_of_tiresiass_queues(real_data, trace):
    ours = completion_times(peers.tiresias_world(real_data, trace), "tiresias").mean()
    theirs = tiresias_times(real_data, trace, "dlas-gpu").mean()
    print(f"{trace}: {ours:.1f} s against {theirs:.1f} s")
    assert ours == pytest.approx(theirs, rel=0.02)


@pytest.mark.parametrize(("config", "seed"), [("large", 0), *(("small", seed) for seed in range(5))])
@pytest.mark.parametrize(("name", "policy"), [("DRF", Dl2Drf), ("FIFO", Dl2Fifo), ("Optimus", Dl2Optimus)])
def test_the_mean_is_that_of_dl2(real_data, config, seed, name, policy):
    ours = completion_times(peers.dl2_world(real_data, config, seed), policy()).mean() / peers.SLOT_S
    rows = peers.results(real_data, "dl2_summary").set_index(
        ["config", "seed", "policy", "builds_observations"]
    )
    theirs = rows.avg_jct_slots[config, seed, name, 0]
    print(f"{config} {seed} {name}: {ours:.4f} slots against {theirs:.4f}")
    assert ours == pytest.approx(theirs, rel=0.01)


@pytest.mark.parametrize(
    ("trace", "name", "policy"),
    [
        ("physical96", "max_min_fairness_perf", "gavel"),
        ("physical96", "max_min_fairness_perf", GavelsMaxMin(grid={"quantum": (1,)})),
        ("ed69ec200", "max_min_fairness_perf", GavelsMaxMin(grid={"quantum": (1,)})),
        ("ed69ec200", "allox", GavelsAllox()),
    ],
)
def test_the_mean_is_that_of_gavel(real_data, trace, name, policy):
    ours = completion_times(peers.gavel_world(real_data, trace), policy).mean()
    theirs = peers.results(real_data, "gavel_summary").set_index(["trace", "policy"]).avg_jct_s[trace, name]
    print(f"{trace} {name}: {ours:.0f} s against {theirs:.0f} s")
    assert ours == pytest.approx(theirs, rel=0.1)
