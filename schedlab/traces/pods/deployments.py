"""Synthetic pods of a few applications, in groups of replicas. No trace stands behind them."""

import numpy as np
import pandas as pd

from schedlab.traces.pods.amounts import MIB_PER_GIB
from schedlab.traces.pods.generator import numbered
from schedlab.traces.pods.model import MILLI, PodList

APPS, POPULARITY_FALL = 32, 0.6
CORES, GIB_PER_CORE = (0.25, 0.5, 0.5, 1, 1, 2, 2, 4), (1, 2, 2, 4)
# GPUs, and thousandths of each.
GPU_SIZES = ((1, 1000), (1, 500), (2, 1000), (1, 1000), (4, 1000), (1, 250), (2, 1000))
# The median of the applications' median lives, and the spread of their logarithms.
BATCH_LIFE_S, BATCH_SPREAD, SERVICE_LIFE_S, SERVICE_SPREAD = 400, 0.9, 1500, 0.4
SPREAD_WITHIN_APP = 0.6
MEAN_REPLICAS, MOST_REPLICAS = 2.5, 8
MEAN_GAP_S, GROUPS_IN_A_WAVE, WAVE_HEIGHT = 30, 400, 0.4


def generate_deployments(count: int, services: float, gpu_pods: float) -> PodList:
    """`services` and `gpu_pods` are the shares of the applications that are such."""
    of_apps, of_groups, of_sizes, of_gaps, of_lives = np.random.default_rng(0).spawn(5)
    apps, popularity = _apps(of_apps, services, gpu_pods), np.arange(1, APPS + 1) ** -POPULARITY_FALL
    pace = 1 + WAVE_HEIGHT * np.sin(2 * np.pi * np.arange(count) / GROUPS_IN_A_WAVE)
    arrivals = (of_gaps.exponential(MEAN_GAP_S, count) / pace).cumsum()
    replicas = of_sizes.geometric(1 / MEAN_REPLICAS, count).clip(max=MOST_REPLICAS)
    group = np.repeat(range(count), replicas)[:count]
    jobs = apps.iloc[of_groups.choice(APPS, count, p=popularity / popularity.sum())[group]]
    lives = jobs.runtime.to_numpy() * of_lives.lognormal(0, SPREAD_WITHIN_APP, count)
    jobs = jobs.reset_index(drop=True).assign(
        submit=(arrivals[group] - arrivals[0]).astype(np.int64), runtime=np.ceil(lives).astype(np.int64)
    )
    jobs.insert(0, "job_id", numbered("pod", count))
    return PodList(jobs, "generated")


def _apps(rng: np.random.Generator, services: float, gpu_pods: float) -> pd.DataFrame:
    ranks, cores = np.arange(APPS), rng.choice(CORES, APPS)
    is_service, has_gpu = _evenly(services, APPS), np.zeros(APPS, bool)
    for among in (is_service, ~is_service):
        has_gpu[among] = _evenly(gpu_pods, among.sum())
    gpus, share = np.array(GPU_SIZES)[(has_gpu.cumsum() - 1) % len(GPU_SIZES)].T * has_gpu
    noise = rng.standard_normal(APPS)
    return pd.DataFrame(
        {
            "cpu_milli": (MILLI * cores).astype(np.int64),
            # No two ask for the same, since that is how applications are told apart.
            "memory_mib": MIB_PER_GIB * cores * rng.choice(GIB_PER_CORE, APPS) - ranks,
            "gpus": gpus,
            "gpu_milli": share,
            "models": "",
            "priority": is_service.astype(np.int64),
            "extended": "",
            "runtime": np.where(
                is_service,
                SERVICE_LIFE_S * np.exp(SERVICE_SPREAD * noise),
                BATCH_LIFE_S * np.exp(BATCH_SPREAD * noise),
            ),
        }
    )


def _evenly(share: float, count: int) -> np.ndarray:
    """Marks a share of the applications, popular and rare ones alike. Any share marks one."""
    marks: np.ndarray = np.diff(np.floor(share * np.arange(count + 1))) > 0
    marks[-1:] |= share > 0 and not marks.any()
    return marks
