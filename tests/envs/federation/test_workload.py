import pytest

from schedlab import SchedlabError, convert_trace
from schedlab.envs.federation.cluster import read_federation
from schedlab.envs.registry import make_world
from schedlab.traces.batch.entries import read_jobs
from tests.federations import cluster_file, world_of
from tests.logs import schedule

CLEAN = '[[clusters]]\nname = "a"\ncpus = 8\nmemory_gb = 16\n'


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "site.toml").write_text(text)
        return read_federation(tmp_path / "site.toml")

    return read


def test_a_file_as_typed_gives_the_clean_ones_clusters(read):
    typed = '\ufeffformat = "1"\r\n[Clusters]\r\nName = "a"\r\nCPUs = "8"\r\nmemory-GB = 16.0\r\n'
    typed += 'scheduler = "EASY"'
    assert read(typed) == read(CLEAN)
    assert read(typed).capacities.tolist() == [[8, 16384, 0]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "missing required field clusters"),
        (CLEAN + "cores = 1", "unknown field cores, at \\[\\[clusters\\]\\] table 1"),
        (CLEAN + "speed = 0", "float >= 0.01, at \\[\\[clusters\\]\\] table 1.speed"),
        (CLEAN + 'scheduler = "sjf"', "'sjf'"),
        (CLEAN * 2, "2 clusters are named 'a'"),
        (CLEAN + "[[clusters]]\ncpus = 1", "'cluster-2' has no memory_gb"),
        ("[[clusters]]\ncpus = 1\n" * 65, "length <= 64"),
        ("format = 2\n" + CLEAN, "Upgrade"),
    ],
)
def test_a_mistake_in_the_clusters_is_named(read, text, cause):
    with pytest.raises(SchedlabError, match=f"site.toml.*{cause}"):
        read(text)


def test_a_batch_log_keeps_its_jobs_and_times_on_clusters_of_its_size(small_trace):
    world, logged = make_world("federation", {"trace": small_trace}), read_jobs(small_trace).jobs
    assert world.capacities.tolist() == [[32, 0, 0], [16, 0, 0], [12, 0, 0], [8, 0, 0]]
    assert schedule(world, "round-robin")[["job_id", "submit"]].equals(logged[["job_id", "submit"]])
    assert "--load speeds its arrivals up" in world.caveats[-1]


@pytest.mark.parametrize("traced", [False, True])
def test_arrivals_are_stretched_to_the_load(small_trace, tmp_path, traced):
    cluster = cluster_file(tmp_path, [{"cpus": 64, "speed": 0.5}, {"cpus": 32}])
    options = {"cluster": cluster, "load": 0.7, "trace": small_trace if traced else None}
    jobs = make_world("federation", options).log.jobs
    span = jobs.submit.max() - jobs.submit.min()
    assert jobs.runtime @ jobs.cpus / (64 * span) == pytest.approx(0.7, rel=1e-3)


def test_a_job_must_fit_one_cluster_in_every_resource_at_once(tmp_path):
    clusters = [{"cpus": 8, "memory_gb": 4}, {"cpus": 2, "memory_gb": 16, "gpus": 1}]
    demands = [(8, 4, 0), (8, 16, 0), (1, 1, 2), (2, 16, 1)]
    world = world_of(tmp_path, [(0, 5, 5, *each) for each in demands], clusters)
    assert schedule(world, "random").cluster.tolist() == ["cluster-1", "cluster-2"]
    assert world.caveats == ["some jobs were left out: 2 (too large for every cluster)."]
    with pytest.raises(SchedlabError, match="no usable job"):
        world_of(tmp_path, [(0, 5, 5, 8, 16)], clusters)


def test_memory_is_no_limit_where_the_clusters_give_none(tmp_path):
    world = world_of(tmp_path, [(0, 5, 5, 1, 500)] * 2, [{"cpus": 2}])
    assert schedule(world, "random").start.tolist() == [0, 0]


@pytest.mark.parametrize("first_column", ["job_id", "note"])
def test_memory_and_gpus_stay_with_their_jobs_when_rows_are_dropped_and_sorted(tmp_path, first_column):
    rows = ["c;9;5;1;1,5;", "b;5;0;1;2;2", "a;1;5;1;3;1"]
    (tmp_path / "jobs.csv").write_text(
        "\n".join([f"{first_column};submit;runtime;procs;Memory (GB);GPUs", *rows])
    )
    jobs = make_world("federation", {"trace": tmp_path / "jobs.csv", "processors": 64}).log.jobs
    assert jobs[["submit", "memory_mb", "gpus"]].to_numpy().tolist() == [[1, 3072, 1], [9, 1536, 0]]


def test_memory_without_its_unit_is_not_passed_over_in_silence(tmp_path):
    (tmp_path / "jobs.csv").write_text("submit,runtime,estimate,processors,memory\n0,5,5,1,8\n")
    options = {"trace": tmp_path / "jobs.csv", "processors": 64}
    with pytest.raises(SchedlabError, match="column memory: '8' has no unit"):
        make_world("federation", options)
    (tmp_path / "jobs.csv").write_text("submit,runtime,estimate,processors,mem_per_cpu\n0,5,5,1,8\n")
    assert make_world("federation", options).caveats[0].startswith("the column 'mem_per_cpu' isn't read.")


def test_resources_stay_with_jobs_that_share_an_id_and_survive_conversion(tmp_path):
    (tmp_path / "jobs.csv").write_text("Name,At,Secs,Cores,GB,Accels\nx,1,5,1,0.3,\nx,0,5,1,2,1\n")
    columns = "job_id=Name,submit=At,runtime=Secs,processors=Cores,memory_gb=GB,gpus=Accels"
    options = {"processors": 64, "columns": columns}
    world = make_world("federation", {"trace": tmp_path / "jobs.csv", **options})
    assert world.log.jobs[["memory_mb", "gpus"]].to_numpy().tolist() == [[2048, 1], [308, 0]]
    converted = convert_trace(tmp_path / "jobs.csv", out=tmp_path / "plain.csv", **options)
    assert make_world("federation", {"trace": converted}).workload_id == world.workload_id


def test_a_real_log_passes_the_audit(real_data):
    world = make_world("federation", {"trace": real_data("batch/KTH-SP2-1996-2.1-cln.swf.gz"), "load": 0.7})
    assert world.audit(schedule(world, "earliest-start"), world.splits.full_replay("all")[0]) == []
