"""Resources beside CPU, memory and GPUs: MIG slices, shared GPUs, other devices, huge pages and disk.

kube-scheduler knows each only as a named amount that must not run out, and so do we. They decide where a pod
fits and whom it evicts, and are no part of the load or of any feature. A pod that asks for one that no node
has is left out, but `ephemeral-storage` is checked only if some node gives its own.
"""

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import lru_cache

import pandas as pd

from schedlab.errors import SchedlabError

DISK = "ephemeral-storage"
# These count as GPUs too. Their names matter only in that one maker's GPU is no use for another's pod.
GPU_RESOURCES = ("nvidia.com/gpu", "amd.com/gpu")
MAX_KINDS, MAX_AMOUNT = 16, 2**50
_INT32_MAX, _MIB = 2**31 - 1, 2**20


def is_extended(name: str) -> bool:
    """As Kubernetes' `IsScalarResourceName`, and the disk."""
    return "/" in name or name == DISK or name.startswith(("hugepages-", "attachable-volumes-"))


def among(names: Iterable[str]) -> list[str]:
    return sorted(filter(is_extended, names))


def written(amounts: Mapping[str, Fraction | float]) -> str:
    """As `Request.extended` holds them. A part of a unit is rounded up, as Kubernetes does."""
    for name, amount in amounts.items():
        if not is_extended(name) or not {"|", "="}.isdisjoint(name):
            raise SchedlabError(f"{name[:60]!r} is not a resource like nvidia.com/mig-1g.10gb or {DISK}.")
        if amount > MAX_AMOUNT:
            raise SchedlabError(f"its {name} is past the limit of {MAX_AMOUNT:,}.")
    return "|".join(f"{name}={math.ceil(amounts[name])}" for name in sorted(amounts) if amounts[name])


@lru_cache(maxsize=4096)
def amounts_in(extended: str) -> Mapping[str, int]:
    pairs = (pair.split("=") for pair in extended.split("|") if pair)
    return {name: int(amount) for name, amount in pairs}


def names_in(extended: pd.Series) -> set[str]:
    return {name for each in extended.unique() for name in amounts_in(each)}


def column(extended: pd.Series, name: str) -> pd.Series:
    return extended.map({each: amounts_in(each).get(name, 0) for each in extended.unique()}).astype("int64")


def unit_for(capacity: int) -> int:
    """The rules count in 32 bits, so what nodes have in bytes goes by the MiB."""
    return 1 if capacity < _INT32_MAX else _MIB
