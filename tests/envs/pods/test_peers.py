"""Against the scores that a real kube-scheduler logged, and the allocations that FGD's authors published."""

import numpy as np
import pandas as pd
import pytest

from schedlab.agents.catalogue import baselines
from schedlab.agents.pods.kube import LEAST, MOST, RATIO, Profile, balanced_score, fit_score
from schedlab.envs.pods.features import Node, Pod
from schedlab.envs.registry import make_world
from schedlab.eval.rollout import play

pytestmark = pytest.mark.slow

LOGGED = {
    "LeastAllocated": Profile(LEAST),
    "MostAllocated": Profile(MOST),
    "RequestedToCapacityRatio": Profile(RATIO, cpu=3, shape=((0, 0), (70, 10), (100, 2))),
}
PUBLISHED = {
    "Random": "random",
    "DotProd": "dot-product",
    "GpuClustering": "gpu-clustering",
    "GpuPacking": "gpu-packing",
    "BestFit": "best-fit",
    "FGD": "fgd",
}


def test_every_score_of_kube_scheduler(real_data):
    logged, ours = pd.read_csv(real_data("pods/peer-results/kube_scheduler_v1.34.3_scores.csv")), []
    for row in logged.itertuples():
        pod = Pod(*np.zeros(len(Pod._fields)))._replace(cpu=row.pod_cpu_milli, memory=row.pod_memory_mib)
        node = Node(*np.zeros(len(Node._fields)))._replace(
            cpu=row.alloc_cpu_milli,
            memory=row.alloc_memory_mib,
            cpu_left=row.alloc_cpu_milli - row.used_cpu_milli - pod.cpu,
            memory_left=row.alloc_memory_mib - row.used_memory_mib - pod.memory,
        )
        (profile,) = LOGGED[row.strategy].as_record()
        ours.append([fit_score(node, pod, profile), balanced_score(node, pod, profile)])
    assert len(ours) == 2322
    assert ours == logged[["fit_score", "balanced_score"]].to_numpy().tolist()


@pytest.mark.parametrize(
    ("pods", "table", "tolerance"),
    [("default", "default", 0.6), ("cpu250", "variants", 0.8), ("gpushare100", "variants", 0.8)],
)
def test_the_allocations_that_fgd_published(real_data, pods, table, tolerance):
    files = {"trace": f"pods/openb_pod_list_{pods}.csv", "nodes": "pods/openb_node_list_gpu_node.csv"}
    world = make_world(
        "pods", {name: real_data(file) for name, file in files.items()} | {"statistics": "all"}
    )
    published = pd.read_csv(real_data(f"pods/peer-results/fgd_{table}.csv")).set_index(["workload", "policy"])
    for theirs, name in PUBLISHED.items():
        played = play(world, baselines("pods")[name], world.splits.windows("all"))
        measures = pd.DataFrame(world.measure(played.schedule(env)) for env in range(played.envs)).mean()
        ours = measures[["allocated_at_100_pct", "gpu_allocated_pct"]].to_numpy()
        means = published.loc[
            (f"openb_pod_list_{pods}", theirs), ["alloc_pct_at_100_mean", "alloc_pct_at_130_mean"]
        ]
        print(f"{pods} {name}: {ours.round(2)}, published {means.to_numpy()}")
        assert ours == pytest.approx(means.to_numpy(), abs=tolerance)
