from pathlib import Path

import gymnasium
import numpy as np
import pytest

from schedlab import generate_trace, settings
from schedlab.agents.overlap import met_by
from schedlab.envs.batch.options import BatchOptions
from schedlab.envs.registry import make_world
from schedlab.envs.seen_jobs import seen_in
from schedlab.errors import SchedlabError

STORED = Path(__file__).parents[2] / "samples/v1/generated/config.toml"


@pytest.mark.parametrize("load", [0.01, 1.5])
def test_load_changes_only_a_logs_arrivals(small_trace, small_world, load):
    world = make_world("batch", {"trace": small_trace, "load": load})
    ours, logged = world.jobs(), small_world.jobs()
    assert world.offered_load == pytest.approx(load, rel=1e-4)
    assert ours.drop(columns="submit").equals(logged.drop(columns="submit"))
    assert np.allclose(ours.submit, logged.submit * small_world.offered_load / load, atol=1)
    assert world.workload_id != small_world.workload_id


def test_jobs_are_recognised_at_another_load(small_trace, small_world):
    met = met_by(make_world("batch", {"trace": small_trace, "load": 0.1}), seen_in(small_world))
    assert met.trained.sum() == len(small_world.splits.span("train"))


@pytest.mark.parametrize("scenario", ["bursty", "lublin"])
def test_generated_jobs_meet_a_load(scenario):
    world = make_world("batch", {"scenario": scenario, "load": 0.05})
    assert world.offered_load == pytest.approx(0.05, rel=1e-3)


def test_the_default_jobs_can_be_written_as_a_trace(tmp_path):
    trace = generate_trace(scenario="bursty", jobs=100_000, out=tmp_path / "jobs.csv")
    assert make_world("batch", {"trace": trace}).log.digest == make_world("batch", {}).log.digest


@pytest.mark.filterwarnings("ignore:.*out of date")
def test_each_gymnasium_version_keeps_its_workload(small_trace, small_world):
    def workload(version, **options):
        return gymnasium.make(f"schedlab/Batch-v{version}", **options).unwrapped.simulator.world.workload_id

    assert (workload(0), workload(1)) == ("generated-128", "bursty-128")
    assert workload(0, trace=small_trace) == small_world.workload_id


def test_only_a_stored_config_means_lublin_by_naming_no_scenario(tmp_path):
    def scenario(config, **given):
        return settings.build(BatchOptions, settings.merged(config, given, "batch", BatchOptions)).scenario

    (tmp_path / "own.toml").write_text("window = 64")
    new = settings.render_config("batch", settings.resolved(BatchOptions()))
    (tmp_path / "new.toml").write_bytes(new)
    assert scenario(STORED) == "lublin"
    assert scenario(tmp_path / "own.toml") == scenario(tmp_path / "new.toml") == "bursty"
    assert (scenario(STORED, scenario="bursty"), scenario(STORED, trace="log.swf")) == ("bursty", None)


def test_jobs_that_arrive_at_once_have_no_load(tmp_path):
    (tmp_path / "log.csv").write_text("submit,runtime,processors\n0,600,1\n0,900,2\n")
    with pytest.raises(SchedlabError, match="all arrive at once"):
        make_world("batch", {"trace": tmp_path / "log.csv", "processors": 2, "load": 0.5})
