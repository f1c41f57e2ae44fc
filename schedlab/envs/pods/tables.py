"""Pods and nodes as the records that the rules read."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from schedlab.envs.guard import guard_ticks
from schedlab.envs.pods.state import FRACTION_BITS, MIB, NODE, NONE, REQUEST, SETTING
from schedlab.traces.pods import extended
from schedlab.traces.pods.model import MILLI

ANY_MODEL = 2**63 - 1
# A data frame, or a dict of lists.
Columns = Mapping[str, Any]


def request_table(pods: Columns, models: Sequence[str], by_gpu: bool) -> np.ndarray:
    """`pods` has the columns of a `PodList`, and `by_gpu` says that GPUs are the main resource."""
    table = np.zeros(len(pods["gpus"]), REQUEST)
    table["submit"], table["runtime"] = pods.get("submit", 0), pods.get("runtime", 0)
    table["cpu"], table["memory"] = pods["cpu_milli"], np.round(np.multiply(pods["memory_mib"], MIB))
    table["gpus"], table["share"] = pods["gpus"], pods["gpu_milli"]
    table["priority"] = pods.get("priority", 0)
    codes, choices = pd.factorize(np.asarray(pods["models"], object))
    masks = np.array([_mask(named, models) for named in choices])
    table["models"] = np.where(table["gpus"] > 0, masks[codes], ANY_MODEL)
    table["demand"] = table["gpus"] * table["share"] if by_gpu else table["cpu"]
    _fill_extended(table, pods)
    return table


def _fill_extended(table: np.ndarray, columns: Columns) -> int:
    """Those that have a column of their own, which pods and nodes share. Counts them."""
    names = extended.among(columns)
    for kind, name in enumerate(names):
        table["extended"][:, kind] = columns[name]
    return len(names)


def _mask(named: str, models: Sequence[str]) -> int:
    bits = (1 << bit for bit, model in enumerate(models) if model in named.split("|"))
    return sum(bits) if named else ANY_MODEL


def machine_table(nodes: Columns, models: Sequence[str], by_gpu: bool) -> np.ndarray:
    """Empty nodes. A model that isn't listed counts as the first."""
    table, indices = np.zeros(len(nodes["gpus"]), NODE), {model: at for at, model in enumerate(models)}
    table["cpu"], table["memory"] = nodes["cpu_milli"], np.round(np.multiply(nodes["memory_mib"], MIB))
    table["gpus"], table["max_pods"] = nodes["gpus"], nodes["max_pods"]
    table["model"] = [indices.get(model, 0) for model in nodes["model"]]
    table["kinds"] = _fill_extended(table, nodes)
    table["supply"] = MILLI * table["gpus"] if by_gpu else table["cpu"]
    table["cpu_free"], table["memory_free"], table["idle"] = table["cpu"], table["memory"], table["gpus"]
    table["gpu_free"], table["roomiest"] = MILLI * table["gpus"], MILLI * (table["gpus"] > 0)
    table["machine"], table["first_stay"] = np.arange(len(table)), NONE
    return table


def setting_of(
    machines: np.ndarray,
    load: float = 1,
    lowest_priority: int = 0,
    guard_hours: float = 0,
    share_unit: int = 1,
) -> np.ndarray:
    most = machines["cpu"].max(), MILLI * machines["gpus"].max()
    guard = guard_ticks(guard_hours, 1)
    units = share_unit, -(-(1 << FRACTION_BITS) // share_unit)
    return np.array([(machines["supply"].sum(), load, *most, lowest_priority, guard, *units)], SETTING)
