import numpy as np
import pytest

from schedlab.agents.overlap import met_by
from schedlab.agents.seen_jobs import seen_in
from schedlab.envs.registry import make_world
from schedlab.errors import SchedlabError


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


def test_generated_jobs_meet_a_load():
    assert make_world("batch", {"load": 0.05}).offered_load == pytest.approx(0.05, rel=1e-3)


def test_jobs_that_arrive_at_once_have_no_load(tmp_path):
    (tmp_path / "log.csv").write_text("submit,runtime,processors\n0,600,1\n0,900,2\n")
    with pytest.raises(SchedlabError, match="all arrive at once"):
        make_world("batch", {"trace": tmp_path / "log.csv", "processors": 2, "load": 0.5})
