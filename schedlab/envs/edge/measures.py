"""How good an edge schedule is."""

import numpy as np
import pandas as pd

from schedlab.envs.edge.cluster import CLOUD
from schedlab.envs.world import Objective

THROUGHPUT = Objective("throughput_rate", "throughput rate", sign=1, most=1)
PERCENTILES = (50, 95, 99)


def measure(schedule: pd.DataFrame) -> dict[str, float]:
    """The objective is the throughput rate. A request that would be late is dropped.

    - `throughput_rate` is the share of the requests that end on time, and `sla_violations` that of the
      others.
    - `cost_mb` is the MB for each request: those forwarded beyond their access point, and images pulled, once
      for each link that they cross. `pulled_mb` is the images' part of that.
    - `in_cloud` is the share of all requests that the cloud served.
    - `p50_latency_s`, `p95_latency_s` and `p99_latency_s` are of the requests that end on time.
    - `upper_bound`, which the world adds, is a throughput rate that no policy can exceed.
    """
    latencies = schedule.end.to_numpy() - schedule.submit.to_numpy()
    served, pulled_mb = ~np.isnan(latencies), schedule.pulled_mb.to_numpy()
    tail = np.percentile(latencies[served] if served.any() else np.nan, PERCENTILES)
    return {
        "throughput_rate": float(served.mean()),
        "sla_violations": float(1 - served.mean()),
        "cost_mb": float((schedule.forwarded_mb.to_numpy() + pulled_mb).mean()),
        "pulled_mb": float(pulled_mb.mean()),
        "in_cloud": float((served & (schedule.node.array == CLOUD)).mean()),
        **{f"p{percent}_latency_s": float(value) for percent, value in zip(PERCENTILES, tail, strict=True)},
    }
