"""Federations and logs that are small enough to schedule by hand."""

import msgspec
import pandas as pd

from schedlab.envs.registry import make_world
from tests.logs import TITLE

COLUMNS = ["submit", "runtime", "estimate", "processors", "memory_gb", "gpus"]


def cluster_file(folder, clusters):
    path = folder / "clusters.toml"
    path.write_bytes(msgspec.toml.encode({"clusters": clusters}))
    return path


def world_of(folder, jobs, clusters, **options):
    """Each job is (submit, runtime, estimate, CPUs), and may go on with its GB and its GPUs."""
    table = pd.DataFrame(jobs, columns=COLUMNS[: len(jobs[0])])
    (folder / "jobs.csv").write_text(TITLE + table.to_csv(index=False))
    files = {"trace": folder / "jobs.csv", "cluster": cluster_file(folder, clusters)}
    return make_world("federation", files | options)
