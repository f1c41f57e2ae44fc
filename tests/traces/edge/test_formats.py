"""Telling the worlds' traces apart, and `schedlab trace` on requests."""

import json

import pytest

from schedlab import SchedlabError, inspect_trace
from schedlab.traces.batch.entries import read_jobs
from schedlab.traces.dag.graph import read_dags
from schedlab.traces.edge.generator import generate
from schedlab.traces.edge.rows import read_requests
from schedlab.traces.gpu.speeds import read_gpu_jobs
from schedlab.traces.registry import world_of
from tests.traces.edge.test_kais import NORTH, SOUTH

REQUESTS = (
    "submit,ap,service,work,deadline,size_mb\n0,a,=ocr,150,200,2\n100,b,=ocr,50,90,2\n100,a,map,1,0,2\n"
)
SITES = "id,latitude,longitude\n1,50,8\n"
SWF_JOB = "1 0 0 60 2" + " -1" * 13 + "\n"
OTHER_READERS = [read_jobs, read_dags, read_gpu_jobs]


def test_inspect_gives_the_load_on_the_cores(cli, save):
    assert json.loads(cli("trace", "inspect", save(REQUESTS), "--json", "--cores", 8)[1]) == {
        "format": "edge-csv",
        "jobs": 2,
        "dropped": {"no time until the deadline": 1},
        "adjusted": {"no memory_mb, so 1000 MB": 2, "no image_mb, so 100 MB": 2},
        "access_points": 2,
        "services": 1,
        "span_s": 100,
        "offered_cores": 2,
        "load": 0.25,
    }
    shown = cli("trace", "inspect", save(REQUESTS))[1]
    assert "access points  2\nservices       1\nspan           100 s\noffered load   2.00 cores\n" in shown


def test_requests_of_one_instant_have_no_load(cli, save):
    assert "unknown" in cli("trace", "inspect", save("submit,service,work,deadline\n0,a,1,5\n"))[1]


def test_convert_writes_the_valid_requests_and_keeps_text_as_text(cli, save, tmp_path):
    assert cli("trace", "convert", save(REQUESTS), "--out", "requests.csv")[0] == 0
    assert (tmp_path / "requests.csv").read_text().splitlines()[2:] == [
        "1,0,a,'=ocr,150,200,2,1000,100",
        "2,100,b,'=ocr,50,90,2,1000,100",
    ]


def test_a_folder_of_kais_files_converts_without_loss(cli, save):
    save(NORTH, "kais/north.csv")
    save(SOUTH, "kais/south.csv")
    assert "needs --world edge" in cli("trace", "convert", "kais")[2]
    cli("trace", "convert", "kais", "--world", "edge", "--out", "requests.csv")
    assert read_requests("requests.csv").jobs.equals(read_requests("kais").jobs)


@pytest.mark.parametrize("pattern", ["cpu", "memory", "doubled", "raw"])
def test_generated_requests_are_written_without_loss(cli, pattern):
    flags = ("--pattern", pattern, "--jobs", 300, "--cores", 7, "--seed", 3)
    cli("trace", "generate", "edge", *flags, "--out", "requests.csv")
    written, generated = read_requests("requests.csv"), generate(300, 7, pattern, seed=3)
    assert written.jobs.equals(generated.jobs)
    assert written.digest == generated.digest


def test_the_layout_that_kais_shares_with_alibaba_is_the_dag_worlds_unless_told(save):
    path = save(NORTH + "M1,1,j_e,1,Terminated,90030,90031,100,0.25\n")
    assert inspect_trace(path)["format"] == "alibaba"
    assert inspect_trace(path, world="edge")["format"] == "kais"
    with pytest.raises(SchedlabError, match="Did you mean 'edge'"):
        inspect_trace(path, world="egde")


@pytest.mark.parametrize(
    ("content", "world"),
    [
        ("submit,runtime,processors,service,work,deadline\n0,60,2,a,1,5\n", "batch"),
        ("submit,runtime,processors,latitude,longitude\n0,60,2,50,8\n", "batch"),
        ("; Converted from schedlab edge trace v1\n" + SWF_JOB, "batch"),
        ("submit,gpus,duration,service,deadline\n0,1,60,a,90\n", "gpu"),
        ("job_id,stage,parents,tasks,duration,service,deadline\na,1,,10,20,b,90\n", "dag"),
    ],
)
def test_another_worlds_table_with_some_of_our_columns_stays_its_own(save, content, world):
    assert world_of(save(content)) == world
    assert inspect_trace(save(content), **({"processors": 4} if world == "batch" else {}))["jobs"] == 1


@pytest.mark.parametrize("read", OTHER_READERS)
@pytest.mark.parametrize("content", [REQUESTS, "submit\tservice\twork\tdeadline\tap\n0\t1\t2\t5\t1\n", SOUTH])
def test_the_other_worlds_say_whose_file_it_is(save, read, content):
    with pytest.raises(SchedlabError, match="the edge world"):
        read(save(content))


@pytest.mark.parametrize("read", [*OTHER_READERS, read_requests, inspect_trace])
def test_a_list_of_sites_is_no_trace(save, read):
    with pytest.raises(SchedlabError, match=r"a list of sites, (not a trace|for the edge world)"):
        read(save(SITES))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SWF_JOB, "for the batch world"),
        ("submit,runtime,processors\n0,60,2\n", "for the batch world"),
        ("job_id,stage,parents,tasks,duration\na,1,,10,20\n", "for the dag world"),
        ("submit,model,work\n0,dssm,9\n", "for the gpu world"),
        (
            "Dear reader",
            "not an edge trace: expected CSV with the columns submit, service.*KaiS's request files",
        ),
        ("", "is empty"),
    ],
)
def test_anything_else_is_told_what_it_is(read, content, message):
    with pytest.raises(SchedlabError, match=message):
        read(content)


def test_a_folder_without_requests_is_refused(save):
    with pytest.raises(SchedlabError, match="a folder without KaiS's request files"):
        read_requests(save(SITES, "sites.csv").parent)
