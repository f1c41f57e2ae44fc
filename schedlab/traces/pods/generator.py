"""Synthetic pods and nodes, after the statistics of Alibaba's openb trace (Weng et al., 2023).

It holds none of that trace's rows. Pods come from a menu of shapes, most of them with one GPU or a part of
one. Gaps between arrivals are gamma-distributed, and lives log-normal. Nodes have openb's commonest shapes.
"""

import numpy as np
import pandas as pd

from schedlab.traces.pods.amounts import MIB_PER_GIB
from schedlab.traces.pods.model import MILLI, Machine, NodeList, PodList, Request

# How many nodes there are of each shape: cores, GiB, GPUs and model.
NODE_SHAPES = {
    (96, 384, 8, "G2"): 549,
    (104, 512, 2, "T4"): 387,
    (32, 256, 0, ""): 129,
    (16, 120, 2, "P100"): 107,
    (96, 512, 0, ""): 59,
    (128, 768, 8, "G3"): 39,
    (32, 128, 4, "V100M16"): 28,
    (96, 768, 8, "V100M32"): 21,
}
# Each class of pods has its share, and its sizes as cores, GiB and percent. All fit the first node shape.
Sizes = list[tuple[float, float, int]]
WHOLE_GPUS: dict[int, tuple[float, Sizes]] = {
    0: (0.133, [(4, 16, 5), (8, 30, 25), (10, 40, 10), (12.5, 50, 30), (20, 52, 10), (32, 56, 20)]),
    1: (0.48, [(3.2, 5.5, 14), (6, 16, 8), (8, 32, 14), (11.4, 47, 38), (12, 48, 12), (16, 63, 14)]),
    2: (0.002, [(6, 50, 30), (16.2, 65, 45), (30, 157, 25)]),
    4: (0.0018, [(32, 128, 35), (32.2, 129, 40), (60, 313, 25)]),
    8: (0.0054, [(64, 257, 25), (88, 320, 55), (96, 384, 20)]),
}
PART_OF_A_GPU: tuple[float, Sizes] = (0.378, [(3.2, 5.5, 30), (4, 15, 32), (8, 30, 20), (11.9, 46, 18)])
# Percent of such pods by thousandths of a GPU. The last five stand for the trace's many rare parts.
PARTS = {810: 35, 470: 24, 320: 11, 650: 8, 230: 5, 460: 4, 150: 2.6, 250: 2.6, 400: 2.6, 500: 2.6, 600: 2.6}
# Best-effort, burstable and latency-sensitive.
PRIORITY_SHARES = (0.42, 0.01, 0.57)
MEAN_GAP_S, GAP_VARIATION = 366, 1.7
LIFE_LOG_MEAN, LIFE_LOG_SD, LONGEST_LIFE_S = 6.56, 1.88, 145 * 86400


def generate_pods(count: int, seed: int) -> PodList:
    # With a stream for each column, a longer list begins with the shorter one.
    of_shapes, of_priorities, of_gaps, of_lives = np.random.default_rng(seed).spawn(4)
    menu = _menu()
    shares = np.array(list(menu.values()))
    shapes = pd.DataFrame(list(menu)).iloc[of_shapes.choice(len(menu), count, p=shares / shares.sum())]
    arrivals = of_gaps.gamma(GAP_VARIATION**-2, MEAN_GAP_S * GAP_VARIATION**2, count).cumsum()
    lives = of_lives.lognormal(LIFE_LOG_MEAN, LIFE_LOG_SD, count).clip(max=LONGEST_LIFE_S)
    jobs = shapes.reset_index(drop=True).assign(
        priority=of_priorities.choice(len(PRIORITY_SHARES), count, p=PRIORITY_SHARES),
        submit=(arrivals - arrivals[0]).astype(np.int64),
        runtime=np.ceil(lives).astype(np.int64),
    )
    jobs.insert(0, "job_id", numbered("pod", count))
    return PodList(jobs, "generated")


def generate_nodes(count: int) -> NodeList:
    """By largest remainder, which always gives a node to the commonest shape."""
    quotas = count * np.array(list(NODE_SHAPES.values())) / sum(NODE_SHAPES.values())
    counts = quotas.astype(np.int64)
    counts[np.argsort(counts - quotas, kind="stable")[: count - counts.sum()]] += 1
    shapes = pd.DataFrame(
        Machine(cores * MILLI, float(gib * MIB_PER_GIB), gpus, model)
        for cores, gib, gpus, model in NODE_SHAPES
    )
    # Each shape is spread along the list, so that no rule gains by taking the first node that fits.
    places = np.concatenate([(np.arange(each) + 0.5) / each for each in counts])
    order = np.repeat(shapes.index, counts)[np.argsort(places, kind="stable")]
    nodes = shapes.iloc[order].reset_index(drop=True)
    nodes.insert(0, "name", numbered("node", count))
    return NodeList(nodes, "generated")


def _menu() -> dict[Request, float]:
    classes = [(gpus, MILLI if gpus else 0, share, sizes) for gpus, (share, sizes) in WHOLE_GPUS.items()] + [
        (1, part, PART_OF_A_GPU[0] * percent / 100, PART_OF_A_GPU[1]) for part, percent in PARTS.items()
    ]
    return {
        Request(round(cores * MILLI), float(gib * MIB_PER_GIB), gpus, part): share * percent
        for gpus, part, share, sizes in classes
        for cores, gib, percent in sizes
    }


def numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}-{number:04}" for number in range(1, count + 1)]
