"""What a release stored must open in every later one. The files under samples/ are never rewritten."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import schedlab
from schedlab.agents import checkpoint
from schedlab.agents.checkpoint import restore_agent
from schedlab.agents.decisions import Decisions
from schedlab.agents.policy import NO_OWN_CODE
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.registry import make_world

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("one_baseline")]

SAMPLES = Path(__file__).with_name("samples") / "v1"
TRACE = SAMPLES / "trace.csv"
AGENTS = ["es", "ppo", "sb3-ppo"]
CLUSTERS = {
    "dag": {"scenario": "paper", "arrivals": "batch", "executors": 4, "estimates": "exact"},
    "gpu": {"cluster": SAMPLES / "gpu-cluster.toml"},
    "edge": {"cluster": SAMPLES / "edge-cluster.toml", "trace": SAMPLES / "edge-requests.csv"},
    "federation": {"cluster": SAMPLES / "federation-cluster.toml"},
    "pods": {"nodes": SAMPLES / "pods-nodes.csv", "scenario": "timed", "load": 0.7},
}
SCENARIOS = {
    "gpu-shared": {"scenario": "shared", "cluster": "gpu-cluster.toml"},
    # As format 1 took a short list. Its pods wait for long enough to meet the guard, which came later.
    "pods-mechanisms": {"cluster": "mechanisms.toml", "statistics": "all", "guard_hours": 0},
    "pods-mixture": {"scenario": "hardware"},
}


def test_a_stored_trace_opens_whole(tmp_path):
    assert schedlab.inspect_trace(TRACE)["processors"] == 16
    stored = checkpoint.load(SAMPLES / "es" / "best.safetensors").metadata
    assert make_world("batch", {"trace": TRACE}).workload_id == stored.workload_id
    again = schedlab.convert_trace(TRACE, out=tmp_path / "again.csv")
    pd.testing.assert_frame_equal(pd.read_csv(again, skiprows=1), pd.read_csv(TRACE, skiprows=1))


@pytest.mark.parametrize("agent", AGENTS)
def test_a_stored_agent_schedules_as_it_did(agent, tmp_path):
    jobs = schedlab.replay("batch", SAMPLES / agent, trace=TRACE, out=tmp_path / "jobs.csv").jobs
    assert jobs.start.tolist() == pd.read_csv(SAMPLES / "starts.csv")[agent].tolist()


@pytest.mark.parametrize("agent", AGENTS)
def test_a_stored_run_goes_on_where_its_trace_has_moved(agent, tmp_path):
    run = shutil.copytree(SAMPLES / agent, tmp_path / "run")
    before = checkpoint.load(run / "last.safetensors").metadata
    schedlab.train_agent("batch", resume=True, trace=TRACE, steps=before.steps + 1, out=run)
    after = checkpoint.load(run / "last.safetensors").metadata
    assert (after.iterations, after.curve[:-1]) == (before.iterations + 1, before.curve)


def test_a_stored_run_on_generated_jobs_goes_on_with_those(tmp_path):
    run = shutil.copytree(SAMPLES / "generated", tmp_path / "run")
    before = checkpoint.load(run / "last.safetensors").metadata
    schedlab.train_agent("batch", resume=True, steps=before.steps + 1, out=run)
    after = checkpoint.load(run / "last.safetensors").metadata
    assert (after.iterations, after.workload_id) == (before.iterations + 1, before.workload_id)
    assert after.config["scenario"] == "lublin"


@pytest.mark.parametrize(
    "agent",
    [
        *("dag-es", "dag-decima", "gpu-es", "gpu-dl2", "edge-es", "edge-kais"),
        *("federation-es", "federation-rlsk", "federation-rlsk-ac"),
        *("pods-es", "pods-learn-to-score"),
    ],
)
def test_a_stored_agent_ends_jobs_as_it_did_and_trains_on(agent, tmp_path):
    world = agent.partition("-")[0]
    options = {"trace": SAMPLES / f"{world}-trace.csv", "out": tmp_path / "jobs.csv"} | CLUSTERS[world]
    jobs = schedlab.replay(world, SAMPLES / agent, **options).jobs
    np.testing.assert_array_equal(jobs.end, pd.read_csv(SAMPLES / f"{world}-ends.csv")[agent])

    run = shutil.copytree(SAMPLES / agent, tmp_path / "run")
    before = checkpoint.load(run / "last.safetensors").metadata
    schedlab.train_agent(world, resume=True, steps=before.steps + 1, out=run)
    assert checkpoint.load(run / "last.safetensors").metadata.iterations == before.iterations + 1


@pytest.mark.parametrize("agent", SCENARIOS)
def test_a_stored_agent_of_a_further_scenario_does_so_too(agent, tmp_path, monkeypatch):
    monkeypatch.chdir(SAMPLES)
    world, run = agent.partition("-")[0], shutil.copytree(agent, tmp_path / "run")
    options = {"trace": f"{world}-trace.csv", "out": tmp_path / "jobs.csv"} | SCENARIOS[agent]
    jobs = schedlab.replay(world, run / "last.safetensors", **options).jobs
    np.testing.assert_allclose(jobs.end, pd.read_csv(run / "ends.csv")[agent], rtol=1e-12)

    before = checkpoint.load(run / "last.safetensors").metadata
    schedlab.train_agent(world, resume=True, steps=before.steps + 1, out=run)
    assert checkpoint.load(run / "last.safetensors").metadata.iterations == before.iterations + 1


def test_an_agent_that_is_compared_without_its_scenario_names_it(tmp_path):
    with pytest.raises(schedlab.SchedlabError, match="trained in the scenario shared"):
        schedlab.compare("gpu", SAMPLES / "gpu-shared", out=tmp_path / "out")


def test_a_stored_run_does_not_go_on_with_another_trace(small_trace, tmp_path):
    run = shutil.copytree(SAMPLES / "es", tmp_path / "run")
    with pytest.raises(schedlab.SchedlabError, match=r"trained on other jobs or another cluster: trace\.csv"):
        schedlab.train_agent("batch", resume=True, trace=small_trace, out=run)
    assert (run / "config.toml").read_text() == (SAMPLES / "es" / "config.toml").read_text()


def test_the_documented_recipe_gives_the_agents_scores():
    world, file = make_world("batch", {"trace": TRACE}), SAMPLES / "es" / "best.safetensors"
    simulator = Simulator(world, 8, 40)
    simulator.reset(world.splits.sample(np.random.default_rng(0), 8))
    for _ in range(20):
        simulator.step(np.zeros(8, int))
    seen = Decisions.of(simulator.observe())
    net = {name.split(".")[-1]: value for name, value in safetensors.numpy.load_file(file).items()}

    z = (np.hstack([seen.candidates, seen.context[seen.owner]]) - net["centre"]) / net["spread"]
    stop = seen.candidates[:, 0].numpy() == 1
    z[stop, 0], z[stop, 1 : len(net["candidate"])] = 1, 0
    h = z @ np.vstack([net["candidate"], net["context"]]) + net["bias"]
    h[:, 1:] = h[:, 1:].clip(min=0)

    assert 0 < stop.sum() < len(stop)
    scores = restore_agent(checkpoint.load(file), world, NO_OWN_CODE)(seen).detach()
    np.testing.assert_allclose(h @ net["output"], scores, atol=1e-4)
