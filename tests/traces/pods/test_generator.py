import numpy as np
import pytest

from schedlab.traces.pods.generator import NODE_SHAPES, generate_nodes, generate_pods
from schedlab.traces.pods.rows import read_pods


@pytest.fixture(scope="module")
def jobs():
    return generate_pods(100_000, 0).jobs


def gpus(jobs):
    return jobs.gpus * jobs.gpu_milli / 1000


def test_the_seed_fixes_the_pods_whatever_their_number(jobs):
    assert generate_pods(50, 0).jobs.equals(jobs.head(50))
    assert generate_pods(50, 0).digest != generate_pods(50, 1).digest


def test_classes_and_priorities_have_openbs_shares(jobs):
    shares = [(jobs.gpus == 0).mean(), jobs.gpu_milli.between(1, 999).mean(), (gpus(jobs) == 1).mean()]
    assert shares == pytest.approx([0.133, 0.378, 0.48], abs=0.01)
    assert list(np.bincount(jobs.priority) / len(jobs)) == pytest.approx([0.42, 0.01, 0.57], abs=0.01)
    assert 40 <= len(jobs.drop_duplicates(["cpu_milli", "gpus", "gpu_milli"])) <= 90


def test_times_have_openbs_statistics(jobs):
    gaps = np.diff(jobs.submit)
    assert (gaps.mean(), gaps.std() / gaps.mean()) == pytest.approx((366, 1.7), rel=0.03)
    assert gaps.min() >= 0
    assert (np.log(jobs.runtime).mean(), np.log(jobs.runtime).std()) == pytest.approx((6.56, 1.88), rel=0.02)
    assert jobs.runtime.between(1, 145 * 86400).all()


def test_sizes_resemble_the_real_ones(jobs, real_data):
    def sizes(jobs):
        by_class = jobs[jobs.gpus <= 1].groupby(np.sign(gpus(jobs)) + (gpus(jobs) == 1))
        return by_class[["cpu_milli", "memory_mib"]].quantile([0.1, 0.5, 0.9]).to_numpy()

    real = read_pods(real_data("pods/openb_pod_list_default.csv")).jobs
    assert sizes(jobs) == pytest.approx(sizes(real), rel=0.05)
    assert gpus(jobs).mean() == pytest.approx(gpus(real).mean(), rel=0.02)


def test_every_pod_fits_the_only_node_of_the_smallest_cluster(jobs):
    sizes = ["cpu_milli", "memory_mib", "gpus"]
    assert (jobs[sizes].max() <= generate_nodes(1).nodes[sizes].iloc[0]).all()


@pytest.mark.parametrize("count", [1, 2, 3, 8, 100, 1319, 5000])
def test_nodes_have_each_shape_in_proportion(count):
    nodes = generate_nodes(count).nodes
    found = nodes.value_counts(["cpu_milli", "memory_mib", "gpus", "model"])
    assert nodes.name.nunique() == len(nodes) == count
    assert nodes.gpus[0] == 8
    for (cores, gib, gpus, model), share in NODE_SHAPES.items():
        assert abs(found.get((cores * 1000, gib * 1024, gpus, model), 0) - count * share / 1319) < 1
