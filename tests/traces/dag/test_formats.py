"""Telling the worlds' traces apart, and `schedlab trace` on graphs of stages."""

import json

import pytest

from schedlab import SchedlabError, inspect_trace
from schedlab.traces.batch.entries import read_jobs
from schedlab.traces.dag.generator import generate
from schedlab.traces.dag.graph import read_dags

STAGES = "job_id,submit,stage,parents,tasks,duration\na,0,1,,10,20\na,0,2,1,1,5\nb,100,1,,3,15\n"
RIGID = "job_id,submit,runtime,processors,stage,tasks\n1,0,60,2,test,4\n"


def test_inspect_gives_the_load_on_the_executors(cli, save):
    assert json.loads(cli("trace", "inspect", save(STAGES), "--json", "--executors", 5)[1]) == {
        "format": "dag-csv",
        "jobs": 2,
        "dropped": {},
        "adjusted": {},
        "stages": 3,
        "tasks": 14,
        "work_s": 250,
        "executors": 5,
        "span_s": 100,
        "load": 0.5,
        "caveats": [],
    }
    assert inspect_trace(save(STAGES))["load"] == 0.05


def test_a_generated_pool_is_written_without_loss(cli):
    assert cli("trace", "generate", "dag", "--jobs", 6, "--seed", 3, "--out", "pool.csv")[0] == 0
    assert read_dags("pool.csv").digest == generate(6, 3).digest
    found = inspect_trace("pool.csv")
    assert (found["span_s"], found["load"]) == (None, None)
    assert "a pool" in cli("trace", "inspect", "pool.csv")[1]


def test_another_worlds_option_is_refused(cli, save):
    status, _, error = cli("trace", "inspect", save(STAGES), "--processors", 4)
    assert (status, "--processors" in error) == (2, True)


@pytest.mark.parametrize("log", [RIGID, "; MaxProcs: 4\n1 0 0 60 2" + " -1" * 13 + "\n"])
def test_a_log_of_rigid_jobs_is_for_the_batch_world(save, log):
    assert inspect_trace(save(log), processors=4)["jobs"] == 1
    with pytest.raises(SchedlabError, match="for the batch world"):
        read_dags(save(log))


@pytest.mark.parametrize("trace", [STAGES, '{"Event":"SparkListenerLogStart"}', '{"workflow": {}}'])
def test_a_dag_trace_is_for_the_dag_world(save, trace):
    with pytest.raises(SchedlabError, match="for the dag world"):
        read_jobs(save(trace))


@pytest.mark.parametrize("content", ["Dear reader", '{"name": "other"}', "[1, 2]"])
def test_anything_else_is_told_what_is_expected(save, tmp_path, content):
    with pytest.raises(SchedlabError, match="not a dag trace: expected Spark event logs"):
        read_dags(save(content))
    with pytest.raises(SchedlabError, match=r"(?s)expected .*SWF.*The dag world takes Spark"):
        inspect_trace(save(content))
    with pytest.raises(SchedlabError, match="a folder without Spark event logs"):
        read_dags(tmp_path)
