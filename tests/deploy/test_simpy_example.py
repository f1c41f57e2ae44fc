"""A simulator with events of its own, and only the batch observer from us, against `replay`."""

import io
import runpy
from pathlib import Path

import pandas as pd
import pytest

import schedlab
from schedlab.traces.batch.entries import read_jobs
from tests.logs import write_jobs

pytestmark = pytest.mark.slow

EXAMPLE = runpy.run_path(Path(__file__).parents[2] / "examples" / "simpy_cluster.py")


def test_it_starts_every_job_of_a_real_log_when_replay_does(real_data, tmp_path, capsys):
    log = real_data("batch/peer-results/kth-sp2-5000.swf")
    EXAMPLE["main"](log, "100")
    theirs = pd.read_csv(io.StringIO(capsys.readouterr().out))
    ours = schedlab.replay("batch", "pretrained:batch", trace=log, out=tmp_path / "jobs.csv").jobs
    assert len(theirs) == 5000
    assert theirs.start.tolist() == ours.start.tolist()


def test_it_agrees_under_a_predictor_where_events_share_a_second(small_trace, tmp_path):
    log = read_jobs(small_trace)
    for column in ("submit", "runtime", "estimate"):
        log.jobs[column] = -(-log.jobs[column] // 600) * 600
    options = {"trace": write_jobs(log, tmp_path / "coarse.csv"), "predictor": "okcm"}
    run = schedlab.train_agent("batch", steps=1, pairs=2, imitate="saf", out=tmp_path / "run", **options).out
    jobs = log.jobs.rename(columns={"job_id": "id"}).itertuples()
    cluster = EXAMPLE["Cluster"](list(jobs), 32, schedlab.load_policy(run))
    cluster.env.run()
    ours = schedlab.replay("batch", run, out=tmp_path / "jobs.csv", **options).jobs
    assert (ours.start > ours.submit).mean() > 0.3
    assert [cluster.starts[job] for job in log.jobs.job_id] == ours.start.tolist()
