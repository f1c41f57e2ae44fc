"""Telling the worlds' traces apart, and `schedlab trace` on pods and nodes."""

import json
from pathlib import Path

import pytest

from schedlab import SchedlabError, inspect_trace
from schedlab.traces.batch.entries import read_jobs
from schedlab.traces.dag.graph import read_dags
from schedlab.traces.edge.rows import read_requests
from schedlab.traces.gpu.speeds import read_gpu_jobs
from schedlab.traces.pods.generator import generate_pods
from schedlab.traces.pods.rows import read_either, read_nodes, read_pods
from schedlab.traces.registry import world_of
from tests.traces.pods.objects import PRODUCT, container, listing, node, pod, ran
from tests.traces.pods.test_csv import NODES, PODS, SHORT

SAMPLES = Path(__file__).parents[2] / "samples" / "v1"
ARGO = listing(pod(metadata={"labels": {"workflow": "nightly"}}))


def test_inspect_gives_the_load_on_the_nodes(cli, save):
    assert json.loads(cli("trace", "inspect", save(PODS), "--json", "--nodes", save(NODES, "nodes"))[1]) == {
        "format": "pods-csv",
        "jobs": 3,
        "dropped": {},
        "adjusted": {"never scheduled, so it lives from its creation": 1, "a life of 0 s, so 1 s": 1},
        "shapes": 3,
        "asked": {"gpus": 2.5, "cores": 24.5, "memory_gib": 3072.5 / 1024},
        "span_s": 80,
        "peak_gpus": 2,
        "load": 2.5 / 8,
        "loads": {"gpus": 2.5 / 8, "cores": 24.5 / 128, "memory_gib": 3072.5 / 458752},
        "unfit": 0,
        "caveats": [],
    }
    assert "asked     2.5 GPUs, 24.5 cores, 3 GiB\n" in cli("trace", "inspect", save(PODS))[1]


def test_inspect_counts_the_pods_that_fit_no_node(cli, save):
    pods = "cpu_milli,memory_mib,num_gpu,gpu_spec\n1,1,1,t4\n1,1,1,t4|v100\n1,1,9,\n97000,1,0,\n1,1,0,t4\n"
    shown = cli("trace", "inspect", save(pods), "--nodes", save(NODES, "nodes"))[1]
    assert "Note: 3 of the pods fit no node" in shown
    assert "without arrival times" in shown


def test_inspect_gives_the_capacity_of_nodes(cli, save):
    shown = cli("trace", "inspect", save(NODES))[1]
    assert "nodes     2\nshapes    2\ncapacity  8 GPUs, 128 cores, 448 GiB\nGPUs      8 V100\n" in shown


def test_inspect_gives_the_published_figures_of_openb(real_data):
    nodes = str(real_data("pods/openb_node_list_all_node.csv"))
    found = inspect_trace(real_data("pods/openb_pod_list_default.csv"), nodes=nodes)
    assert (found["shapes"], round(found["asked"]["gpus"]), found["unfit"]) == (91, 6087, 0)
    assert found["load"] == pytest.approx(6087 / 6212, rel=1e-4)


@pytest.mark.parametrize(
    "content",
    [
        PODS,
        SHORT + "=b,1000,10,1,250\na,2000,20,0,0\n",
        NODES,
        listing(
            pod(
                "a",
                0,
                ran(3, 9),
                containers=[container(1, "1G", 2)],
                nodeSelector={PRODUCT: "t4"},
                priority=-1,
            ),
            pod("b", 4, containers=[container(memory="1")]),
        ),
        listing(node(allocatable={"memory": "16393221Ki"})),
    ],
)
def test_convert_loses_nothing(cli, save, content):
    assert cli("trace", "convert", save(content), "--out", "converted.csv")[0] == 0
    before, after = read_either(save(content)), read_either("converted.csv")
    assert after.digest == before.digest
    table = "jobs" if hasattr(before, "jobs") else "nodes"
    assert getattr(after, table).round(9).equals(getattr(before, table).round(9))


def test_generated_pods_are_written_without_loss(cli):
    cli("trace", "generate", "pods", "--jobs", 300, "--seed", 3, "--out", "pods.csv")
    assert Path("pods.csv").read_text().startswith("# schedlab pods trace v1\nname,cpu_milli,")
    assert read_pods("pods.csv").jobs.equals(generate_pods(300, 3).jobs)


def test_the_first_versions_files_keep_their_digests():
    assert read_pods(SAMPLES / "pods-trace.csv").digest == "6b7318af09bf6f6d"
    assert read_nodes(SAMPLES / "pods-nodes.csv").digest == "4c914162a952761c"


@pytest.mark.parametrize("read", [read_jobs, read_dags, read_gpu_jobs, read_requests])
@pytest.mark.parametrize(
    "content", [PODS, NODES, ARGO, listing(node())], ids=["pods", "nodes", "argo", "kubectl"]
)
def test_the_other_worlds_say_whose_file_it_is(save, read, content):
    assert world_of(save(content)) == "pods"
    with pytest.raises(SchedlabError, match="for the pods world"):
        read(save(content))


@pytest.mark.parametrize(
    ("content", "world"),
    [
        ("1 0 0 60 2" + " -1" * 13 + "\n", "batch"),
        ("submit,runtime,processors,cpu_milli,memory_mib\n0,60,2,2000,9\n", "batch"),
        ("job_id,stage,parents,tasks,duration\na,1,,10,20\n", "dag"),
        ("submit,gpus,duration,memory_mib\n0,1,60,9\n", "gpu"),
        ("submit,service,work,deadline\n0,a,1,5\n", "edge"),
    ],
)
def test_another_worlds_trace_stays_its_own(save, content, world):
    assert world_of(save(content)) == world
    with pytest.raises(SchedlabError, match=f"for the {world} world"):
        read_pods(save(content))


def test_anything_else_is_told_what_is_expected(nodes_in):
    with pytest.raises(SchedlabError, match="not a list of pods or of nodes: expected what `kubectl get"):
        nodes_in("Dear reader")
