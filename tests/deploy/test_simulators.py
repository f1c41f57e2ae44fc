"""The adapters of examples/simulators, each in its real simulator."""

import io
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

import schedlab
from benchmarks import simulators
from benchmarks.simulators import HERE, THERE
from tests.deploy.programs import require
from tests.test_examples import EXAMPLES

pytestmark = pytest.mark.slow


def workload(simulator, gap_s, widths):
    """Events are so far apart that none share a second, where simulators order them differently."""
    require(simulator, find_spec(simulator))
    rng, count = np.random.default_rng(0), 120
    runtime = rng.integers(100, 60_000, count)
    return pd.DataFrame(
        {
            "job_id": np.arange(count) + 1,
            "submit": rng.integers(1, 2 * gap_s, count).cumsum(),
            "runtime": runtime,
            "processors": rng.choice(widths, count),
            "estimate": runtime * rng.integers(2, 5, count),
            "user": rng.integers(4, size=count),
        }
    )


def test_accasim_starts_every_job_when_replay_does(tmp_path):
    jobs = workload("accasim", 9000, [1, 2, 5, 12])
    jobs.loc[::7, "estimate"] = 0
    found = simulators.in_accasim(jobs, 16, "pretrained:batch", tmp_path)
    assert (found[HERE].start > jobs.submit).mean() > 0.3
    assert found[THERE].start.tolist() == found[HERE].start.tolist()
    assert [name for name, each in found.items() if each.start.is_monotonic_increasing] == ["fifo"]


def test_ciw_ends_every_job_when_replay_does(tmp_path):
    found = simulators.in_ciw(workload("ciw", 1500, [1]), "pretrained:federation", tmp_path)
    ours = found[HERE]
    assert ((ours.start > ours.submit).mean() > 0.3, ours.cluster.nunique()) == (True, 4)
    assert [name for name, each in found.items() if each.end.tolist() == ours.end.tolist()] == [THERE, HERE]


def ends_in_simgrid(*arguments):
    """In a process of its own, which SimGrid takes over."""
    require("simgrid", find_spec("simgrid"))
    command = [sys.executable, EXAMPLES / "simulators" / "simgrid_cluster.py", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return pd.read_csv(io.StringIO(done.stdout), index_col="job_id").end


def test_min_min_in_simgrid_gives_a_schedule_worked_out_by_hand(tmp_path):
    """Both hosts fetch b for 2 s and map for 1 s, and then queue for a's tasks, ahead of b's reduce."""
    rows = [
        "job_id,submit,stage,parents,tasks,duration",
        "a,0,all,,2,5",
        "b,0,map,,2,1",
        "b,0,reduce,map,1,3",
        "c,20,all,,1,1",
    ]
    (tmp_path / "stages.csv").write_text("\n".join(rows))
    assert ends_in_simgrid(tmp_path / "stages.csv", 2, "min-min").to_dict() == {"a": 10, "b": 15, "c": 23}


def test_a_checkpoint_does_about_as_well_in_simgrid_as_in_replay(tmp_path):
    trace = schedlab.generate_trace("dag", jobs=6, out=tmp_path / "stages.csv")
    theirs = ends_in_simgrid(trace, 20)
    ours = simulators.replayed("dag", "pretrained:dag", trace, executors=20, durations="fixed").set_index(
        "job_id"
    )
    assert (theirs[ours.index] >= ours.submit + ours.least_span_s).all()
    assert (theirs - ours.submit).mean() == pytest.approx((ours.end - ours.submit).mean(), rel=0.1)
