"""From the world's options to pods that belong to applications, and what is known of those."""

import numpy as np
import pandas as pd

from schedlab.envs.pods.composed.cluster import Cluster
from schedlab.envs.pods.composed.state import MAX_APPS
from schedlab.envs.pods.options import COMPOSED_WINDOW, PodsOptions
from schedlab.envs.pods.pacing import paced
from schedlab.envs.pods.workload import Workload, assembled
from schedlab.traces.pods.deployments import generate_deployments
from schedlab.traces.pods.formats import read_pods
from schedlab.traces.pods.model import Request
from schedlab.traces.splits import Splits

GENERATED_PODS = 60_000
# Every estimate, on a list that is too short to have a training split.
GUESSED_LIFE_S = 600
DRAWN_TRAITS = (
    "a list of pods doesn't say what the mechanisms need to know of them, so that is drawn at random."
)


def load_workload(options: PodsOptions, cluster: Cluster, load: float | None) -> tuple[Workload, Splits]:
    if options.trace:
        log = read_pods(options.trace, options.columns)
    else:
        log = generate_deployments(GENERATED_PODS, cluster.services, cluster.gpu_pods)
    workload = assembled(log, cluster.node_list(), options)
    if options.trace:
        workload.caveats.append(DRAWN_TRAITS)
    pods, known = workload.pods, workload.span("train")
    batch_priority = pods.priority.iloc[known].min() if options.trace else 0
    splits = Splits(len(pods), options.window or COMPOSED_WINDOW, workload.source, 1)
    return paced(workload._replace(pods=_with_apps(pods, known, batch_priority)), splits, load), splits


def _with_apps(pods: pd.DataFrame, known: range, batch_priority: int) -> pd.DataFrame:
    """Pods that ask for the same are one application. Those with most pods in `known` come first."""
    shape = pods.groupby(list(Request._fields), sort=False).ngroup().to_numpy()
    counts = np.bincount(shape[known], minlength=shape.max() + 1)
    rank = np.argsort(np.argsort(-counts, kind="stable"))
    is_service, follows = pods.priority > batch_priority, pods.submit.diff() == 0
    return pods.assign(app=rank[shape] % MAX_APPS, is_service=is_service, follows=follows)


def estimates(pods: pd.DataFrame, splits: Splits, knows_all: bool) -> np.ndarray:
    """Each application's mean lifetime. A pod that runs into the test split counts up to there."""
    lives = pods.runtime if knows_all else pods.runtime[:0]
    if splits.can_split and not knows_all:
        seen, now = pods.iloc[splits.span("train")], pods.submit.iloc[splits.span("validation")[-1]]
        lives = seen.runtime.clip(upper=now - seen.submit + 1)
    means = lives.groupby(pods.app[lives.index]).mean().reindex(range(pods.app.max() + 1))
    return np.asarray(means.fillna(lives.mean() if len(lives) else GUESSED_LIFE_S))
