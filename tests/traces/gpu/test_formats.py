"""Telling the worlds' traces apart, and `schedlab trace` on deep-learning jobs."""

import json

import pytest

from schedlab import SchedlabError, inspect_trace
from schedlab.traces.batch.entries import read_jobs
from schedlab.traces.dag.graph import read_dags
from schedlab.traces.gpu.generator import generate
from schedlab.traces.gpu.speeds import read_gpu_jobs
from schedlab.traces.registry import world_of

TIMED = "submit,user,gpus,duration\n0,ana,4,100\n100,=bo,2,50\n100,ana,0,10\n"
GAVEL = "Net\tpython3 net.py\t--steps\t1\t600\t0\t1\nNet\tpython3 net.py\t--steps\t1\t400\t50\t1\n"
THROUGHPUTS = """{"v100": {"('Net', 1)": {"null": 8}}, "k80": {"('Net', 1)": {"null": 2}}}"""
SWF_JOB = "1 0 0 60 2" + " -1" * 13 + "\n"


def test_inspect_gives_the_load_on_the_gpus(cli, save):
    assert json.loads(cli("trace", "inspect", save(TIMED), "--json", "--gpus", 10)[1]) == {
        "format": "gpu-csv",
        "jobs": 2,
        "dropped": {"no GPUs": 1},
        "adjusted": {},
        "tenants": 2,
        "models": 0,
        "span_s": 100,
        "scenario": "philly",
        "offered_gpus": 5,
        "load": 0.5,
    }
    assert "offered load  5.0 GPUs\n" in cli("trace", "inspect", save(TIMED))[1]


def test_the_load_of_jobs_with_models_needs_their_speeds(save):
    assert inspect_trace(save(GAVEL))["offered_gpus"] is None
    assert inspect_trace(save(GAVEL), speeds=save(THROUGHPUTS, "speeds"))["offered_gpus"] == 1000 / 5 / 50


def test_convert_writes_the_valid_jobs_and_keeps_text_as_text(cli, save, tmp_path):
    assert cli("trace", "convert", save(TIMED), "--out", "jobs.csv")[0] == 0
    assert (tmp_path / "jobs.csv").read_text() == (
        "# schedlab gpu trace v1\njob_id,submit,tenant,gpus,duration\n1,0,ana,4,100\n2,100,'=bo,2,50\n"
    )


@pytest.mark.parametrize("scenario", ["dl2", "philly", "mixed"])
def test_generated_jobs_are_written_without_loss(cli, scenario):
    cli("trace", "generate", "gpu", "--scenario", scenario, "--jobs", 40, "--seed", 3, "--out", "jobs.csv")
    assert read_gpu_jobs("jobs.csv").jobs.equals(generate(scenario, 40, 3).jobs)


def test_another_worlds_option_is_refused(cli, save):
    status, _, error = cli("trace", "inspect", save(TIMED), "--processors", 4)
    assert (status, "--processors" in error) == (2, True)


@pytest.mark.parametrize("read", [read_jobs, read_dags])
@pytest.mark.parametrize(
    "content", [TIMED, GAVEL, THROUGHPUTS, "id\tsubmit\tgpus\tduration\tstatus\n1\t0\t2\t60\t0\n"]
)
def test_the_other_worlds_say_whose_file_it_is(save, read, content):
    with pytest.raises(SchedlabError, match="for the gpu world"):
        read(save(content))


@pytest.mark.parametrize(
    "log",
    ["submit,runtime,processors,gpus\n0,60,2,1\n", "; Converted from schedlab gpu trace v1\n" + SWF_JOB],
)
def test_a_log_of_jobs_on_processors_stays_the_batch_worlds(save, log):
    assert world_of(save(log)) == "batch"
    assert read_jobs(save(log), 4).jobs[["runtime", "processors"]].to_numpy().tolist() == [[60, 2]]


def test_the_gpu_world_takes_such_a_log_if_it_has_gpus(read):
    assert list(read("submit,runtime,processors,gpus\n0,60,2,1\n").jobs.workers) == [1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SWF_JOB, "for the batch world"),
        ("submit,runtime,processors\n0,60,2\n", "for the batch world"),
        ("job_id,stage,parents,tasks,duration\na,1,,10,20\n", "for the dag world"),
        (THROUGHPUTS, "holds speeds, not jobs. Give it as --speeds"),
        ("Dear reader", "not a gpu trace: expected Philly's log"),
        ("", "is empty"),
    ],
)
def test_anything_else_is_told_what_it_is(read, content, message):
    with pytest.raises(SchedlabError, match=message):
        read(content)
