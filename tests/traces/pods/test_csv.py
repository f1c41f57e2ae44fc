from pathlib import Path

import pytest

from schedlab import SchedlabError
from schedlab.traces.io.slips import STRAY
from schedlab.traces.pods import rows
from schedlab.traces.pods.plain_csv import render
from schedlab.traces.pods.rows import read_nodes, read_pods

HEADER = (
    "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,pod_phase,"
    "creation_time,deletion_time,scheduled_time\n"
)
PODS = HEADER + (
    "late,4000,1024,1,500,v100|T4|t4,BE,Running,90,200,100\n"
    "first,12500,0,0,0,,LS,Failed,10,70,\n"
    "second,8000,2048.5,2,1000,,Burstable,Running,10,10,10\n"
)
SHORT = "name,cpu_milli,memory_mib,num_gpu,gpu_milli\n"
OTHERS = "name,cpu_milli,memory_mib,num_gpu,extended\n"
NODES = "sn,cpu_milli,memory_mib,gpu,model\na,32000,65536,0,\nb,96000,393216,8,v100\n"


def test_the_samples_of_version_2_open_and_are_written_back_the_same():
    files = [Path(__file__).parents[2] / f"samples/v2/pods-{name}.csv" for name in ("trace", "nodes")]
    pods, nodes = read_pods(files[0]), read_nodes(files[1])
    assert list(pods.jobs.extended) == ["ephemeral-storage=1073741824|nvidia.com/mig-1g.10gb=1", ""]
    assert pods.pinned[["node", "cpu_milli"]].to_numpy().tolist() == [["cards", 100]]
    assert [render(pods), render(nodes)] == [file.read_bytes() for file in files]


def test_openbs_columns(pods_in):
    pods = pods_in(PODS)
    assert pods.jobs.to_numpy().tolist() == [
        ["first", 12500, 0, 0, 0, "", 2, "", 10, 60],
        ["second", 8000, 2048.5, 2, 1000, "", 1, "", 10, 1],
        ["late", 4000, 1024, 1, 500, "T4|V100", 0, "", 90, 100],
    ]
    assert pods.adjusted == {"never scheduled, so it lives from its creation": 1, "a life of 0 s, so 1 s": 1}


def test_a_list_without_times_keeps_its_order(pods_in):
    pods = pods_in(SHORT + "b,1000,10,1,250\na,2000,20,0,0\n")
    assert not pods.has_times
    assert pods.jobs.to_numpy().tolist() == [
        ["b", 1000, 10, 1, 250, "", 0, ""],
        ["a", 2000, 20, 0, 0, "", 0, ""],
    ]


def test_gpus_are_whole_and_pods_numbered_by_default(pods_in):
    pods = pods_in("cpu_milli,memory_mib,gpus\n1000,10,2\n1000,10,\n")
    assert pods.jobs[["job_id", "gpus", "gpu_milli"]].to_numpy().tolist() == [["1", 2, 1000], ["2", 0, 0]]
    assert pods.adjusted == {"an empty request of GPUs, so none": 1, "no gpu_milli, so whole GPUs": 1}


def test_a_priority_goes_before_the_class(pods_in):
    pods = pods_in("cpu_milli,memory_mib,num_gpu,qos,priority\n1,1,0,gold,-7\n1,1,0,guaranteed,\n1,1,0,,\n")
    assert list(pods.jobs.priority) == [-7, 2, 0]


def test_a_pod_without_an_end_lives_until_the_latest_time(pods_in):
    assert list(pods_in(PODS + "open,1,1,0,0,,BE,Running,120,,150\n").jobs.runtime)[-1] == 50


@pytest.mark.parametrize(
    "content",
    [
        PODS.replace(",", ";").replace("2048.5", "2048,5"),
        PODS.replace(",", "\t").replace("\n", "\r\n"),
        "\ufeffOur pods\n\n" + PODS.replace(HEADER, HEADER.title().replace("_", " ")) + ",,,,,,,,,,\n",
        PODS.replace("12500", '"12,500"').replace("v100|T4|t4", '"t4, V100"').replace("BE", "BestEffort"),
        PODS + "Total,24500,3072.5,3,1500,,,,,,\n",
    ],
)
def test_a_table_as_a_spreadsheet_saves_it(pods_in, content):
    assert pods_in(content).jobs.equals(pods_in(PODS).jobs)


def test_a_negative_time_is_unknown_and_no_pod_starts_before_its_creation(pods_in):
    pods = pods_in(HEADER + "a,1,1,0,0,,,,10,70,-1\nb,1,1,0,0,,,,20,50,0\nc,1,1,0,0,,,,30,-1,30\n")
    assert list(pods.jobs.runtime) == [60, 30, 40]
    assert pods.adjusted["scheduled before its creation, so then"] == 1


@pytest.mark.parametrize("first", [0, 1])
def test_a_list_that_was_pasted_twice_gives_each_pod_once(pods_in, first):
    """With names, and without."""
    table = "".join(line.split(",", first)[-1] for line in PODS.splitlines(keepends=True))
    pods = pods_in(table * 2)
    assert (pods.dropped, pods.digest) == ({"listed twice": 3}, pods_in(PODS).digest)


def test_replicas_without_names_and_pods_that_reuse_a_name_all_stay(pods_in):
    assert len(pods_in("cpu_milli,memory_mib,num_gpu\n" + "1,1,0\n2,1,0\n" * 2).jobs) == 4
    assert len(pods_in(PODS + "first,12500,0,0,0,,LS,Failed,80,90,\n").jobs) == 4


def dated(*lives):
    return HEADER + "".join(f"p{n},1,1,0,0,,,,{begin},{end},\n" for n, (begin, end) in enumerate(lives))


def test_a_stray_creation_is_set_aside_but_an_old_service_stays(pods_in):
    usual = [("2024-03-01", "2024-03-02"), ("2024-03-02", "2024-03-03"), ("2024-03-03", "2024-03-04")]
    for stray in (("1970-01-01", "2024-03-02"), ("2021-01-01", "2021-01-02"), ("2042-03-01", "")):
        pods = pods_in(dated(*usual, stray))
        assert (pods.dropped, pods.digest) == ({STRAY: 1}, pods_in(dated(*usual)).digest)
    assert not pods_in(dated(*usual, ("2021-01-01", ""))).dropped


def test_an_end_that_stands_for_never_lengthens_no_life(pods_in):
    pods = pods_in(dated(("2024-03-01", "9999-12-31"), ("2024-03-02", ""), ("2024-03-02", "2024-03-04")))
    assert list(pods.jobs.runtime / 86400) == [3, 2, 2]
    assert pods.adjusted[rows.STRAY_END] == 1


def test_times_may_be_dates(pods_in):
    pods = pods_in(HEADER + "a,1,1,0,0,,BE,,1970-01-02 00:00,1970-01-02T02:00:00+01:00,1970-01-02 00:10\n")
    assert pods.jobs[["submit", "runtime"]].to_numpy().tolist() == [[86400, 3000]]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("-,-,-,-,-,-,-,-,-,-,-", "no amounts"),
        ("x,NaN,1,0,0,,BE,,0,5,0", "an amount that is unknown"),
        ("x,1,1,n/a,,,BE,,0,5,0", "an amount that is unknown"),
        ("x,1,1,2,500,,BE,,0,5,0", "a share of several GPUs"),
        ("x,1,1,0,500,,BE,,0,5,0", "a share of no GPU"),
        ("x,1,1,1,0,,BE,,0,5,0", "GPUs with a share of 0"),
        ("x,1,1,0,0,,BE,,,5,0", "no creation time"),
        ("x,1,1,0,0,,BE,,0,5,9", "ended before it began"),
    ],
)
def test_an_inconsistent_pod_is_dropped(pods_in, row, reason):
    pods = pods_in(f"{PODS}{row}\n")
    assert (pods.dropped, pods.digest) == ({reason: 1}, pods_in(PODS).digest)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SHORT + "a,-1,1,0,0\n", "line 2, column cpu_milli: '-1' is below 0"),
        (SHORT + "a,0.5,1,0,0\n", "not a whole number. It counts thousandths of a core"),
        (SHORT + "a,1,4Gi,0,0\n", "column memory_mib: '4Gi' is not a number"),
        (SHORT + "a,1,4294967296,0,0\n", "past the limit of 67,108,864. It counts MiB"),
        (SHORT + "a,1,2199023255552,0,0\n", r"past the limit of 1e\+12\.$"),
        (SHORT + "a,1,1,257,1000\n", "column num_gpu: '257' is past the limit of 256"),
        (SHORT + "a,1,1,2,2000\n", "thousandths of each GPU"),
        (SHORT + "a,1,1,2,500\n", r"no usable pod: 1 \(a share of several GPUs\)"),
        (SHORT, "a header but no rows"),
        (PODS.replace("Burstable", "gold"), "line 4, column qos: 'gold' is not BE"),
        (PODS.replace("cpu_milli", "cpu"), "'cpu' has no unit.*--columns cpu_milli=cpu:cores"),
        (PODS.replace("creation_time", "born"), "none in a column 'creation_time'"),
        (PODS.replace("deletion_time", "end_time"), "the column 'end_time' isn't read"),
        (PODS.replace("v100|T4|t4", "|".join(map(str, range(63)))), "limit of 62 models of GPU"),
        ("# schedlab pods trace v3\n" + PODS, "pods trace format 3, newer than 2"),
        (NODES, "a list of nodes, not of pods"),
        (SHORT + "a,4.000,512,0,0\n", "column cpu_milli: '4.000' may hold thousands"),
        (SHORT + "a,500,1.024,0,0\nb,500,16.384,0,0\n", "column memory_mib: '1.024' may hold thousands"),
        (dated((0, 0.25), (0.5, 1.25)), "can't be seconds.*\n.*creation_time=creation_time:days,scheduled"),
        (OTHERS + "a,1,1,0,mig=1\n", "line 2, column extended: .*'mig' is not a resource like"),
        (OTHERS + "a,1,1,0,a.io/mig\n", "is not NAME=AMOUNT"),
        (OTHERS + "a,1,1,0,a.io/mig=1|a.io/mig=2\n", "names a resource twice"),
    ],
)
def test_a_fault_is_named(pods_in, content, message):
    with pytest.raises(SchedlabError, match=message):
        pods_in(content)


def test_too_many_pods_are_refused(pods_in, monkeypatch):
    monkeypatch.setattr(rows, "MAX_PODS", 2)
    with pytest.raises(SchedlabError, match="limit of 2 pods"):
        pods_in(SHORT + "a,1,1,0,0\n" * 3)


def test_nodes_spell_models_as_pods_do(nodes_in):
    assert nodes_in(NODES).nodes.to_numpy().tolist() == [
        ["a", 32000, 65536, 0, "", 1001, ""],
        ["b", 96000, 393216, 8, "V100", 1001, ""],
    ]


def test_nodes_that_were_pasted_twice_count_once(nodes_in):
    nodes = nodes_in(NODES * 2)
    assert (nodes.dropped, nodes.digest) == ({"listed twice": 2}, nodes_in(NODES).digest)


def test_a_node_of_a_gpu_model_needs_its_number_of_gpus(nodes_in):
    nodes = nodes_in(NODES + "c,1,1,,T4\nd,1,1,,\n")
    assert list(nodes.nodes.name) == ["a", "b", "d"]
    assert nodes.caveats == [
        "some nodes were left out: 1 (a model of GPU, but no number of GPUs).",
        "some nodes were changed: 1 (an empty number of GPUs, so none).",
    ]


def test_nodes_may_limit_their_pods(nodes_in):
    nodes = nodes_in("name,cpu_milli,memory_mib,gpus,max_pods\na,1,1,0,110\nb,1,1,0,\nc,1,1,0,0\nd,1,,0,9\n")
    assert list(nodes.nodes.max_pods) == [110, 1001]
    assert nodes.dropped == {"no memory to allocate": 1, "no room for pods": 1}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (NODES + "a,1,1,0,\n", "line 4, column sn: 'a' names an earlier node"),
        (NODES + "c,1,1,2,T4|P100\n", "more than one model"),
        (NODES + "c,1,1,0.5,T4\n", "column gpu: '0.5' is not a whole number"),
        (PODS, "a list of pods, not of nodes"),
        (SHORT + "a,1,1,0,0\n", "a list of pods, not of nodes"),
    ],
)
def test_a_fault_in_nodes_is_named(nodes_in, content, message):
    with pytest.raises(SchedlabError, match=message):
        nodes_in(content)


@pytest.mark.parametrize(("name", "count"), [("default", 8152), ("cpu250", 9420), ("gpushare100", 8152)])
def test_every_real_pod_is_kept(real_data, name, count):
    pods = read_pods(real_data(f"pods/openb_pod_list_{name}.csv"))
    assert (len(pods.jobs), pods.dropped) == (count, {})


@pytest.mark.parametrize(("name", "count"), [("all", 1523), ("gpu", 1213)])
def test_every_real_node_is_kept(real_data, name, count):
    nodes = read_nodes(real_data(f"pods/openb_node_list_{name}_node.csv")).nodes
    assert (len(nodes), nodes.gpus.sum()) == (count, 6212)
