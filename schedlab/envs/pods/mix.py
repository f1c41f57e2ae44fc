"""The typical pods of a workload, against which fragmentation is measured (Weng et al., ATC 2023)."""

from collections.abc import Sequence

import msgspec
import numpy as np
import pandas as pd

from schedlab.envs.arrays import record
from schedlab.envs.pods.state import MIB, MixTables
from schedlab.traces.pods.model import MILLI

COVERED, COVERED_OF_GPU_PODS, MAX_GROUPS = 0.95, 0.8, 256
FACTS = record(pods="i8", gpu_per_cpu="f8", gpu_per_memory="f8")


class Group(msgspec.Struct):
    cpu_milli: int
    gpus: int
    gpu_milli: int
    models: str
    pods: int


class Mix(msgspec.Struct):
    groups: list[Group]
    cpu_per_gpu: float
    """What GPU pods ask for in all, in thousandths of a core for each GPU."""
    mib_per_gpu: float

    @property
    def models(self) -> list[str]:
        return sorted({model for group in self.groups for model in group.models.split("|") if model})


def mix_of(pods: pd.DataFrame) -> Mix:
    """The commonest groups that cover 95% of the pods, and most GPU pods too where those are few."""
    shapes = pods.groupby(list(Group.__struct_fields__[:-1]))
    counts = shapes.size().sort_values(ascending=False, kind="stable")
    of_gpus = counts * (counts.index.get_level_values("gpus") > 0)
    is_common = _covering(counts, COVERED) | (_covering(of_gpus, COVERED_OF_GPU_PODS) & (of_gpus > 0))
    kept = counts[is_common][:MAX_GROUPS]
    groups = msgspec.convert(kept.reset_index(name="pods").to_dict("records"), list[Group])
    users = pods[pods.gpus > 0]
    gpus = float((users.gpus * users.gpu_milli).sum()) / MILLI or 1.0
    return Mix(groups, float(users.cpu_milli.sum()) / gpus, float(users.memory_mib.sum()) / gpus)


def _covering(counts: pd.Series, share: float) -> pd.Series:
    return counts.cumsum() - counts < share * counts.sum()


def mix_tables(mix: Mix, models: Sequence[str], most_gpus: int) -> MixTables:
    """A node's model is its index in `models`."""
    groups = [group for group in mix.groups if group.gpus]
    cpus = np.unique([0, *(group.cpu_milli for group in groups)])
    shares = np.unique([0, *(group.gpu_milli for group in groups)])
    single = np.zeros((len(models), len(cpus), len(shares)), np.int32)
    multiple = np.zeros((len(models), len(cpus), most_gpus + 1), np.int32)
    for group in groups:
        takes = [not group.models or model in group.models.split("|") for model in models]
        level = np.searchsorted(cpus, group.cpu_milli)
        if group.gpus == 1:
            single[takes, level:, np.searchsorted(shares, group.gpu_milli) :] += group.pods
        else:
            multiple[takes, level:, group.gpus :] += group.pods
    pods, gpu = sum(group.pods for group in mix.groups), MILLI * bool(groups)
    facts = np.array([(pods, gpu / max(mix.cpu_per_gpu, 1), gpu / max(mix.mib_per_gpu, 1) / MIB)], FACTS)
    share_levels = np.searchsorted(shares, np.arange(MILLI + 1), side="right") - 1
    return MixTables(
        facts, cpus, share_levels.astype(np.uint16), single, multiple * MILLI * np.arange(most_gpus + 1)
    )
