"""The bounds on what a pod asks for or a node has, and the spelling of GPU models, in every format."""

from collections.abc import Iterable

from schedlab.traces.io.slips import folded
from schedlab.traces.pods.model import MAX_GPUS, MILLI

MIB_PER_GIB = 1024
MAX_PODS = 2_000_000
MAX_CORES, MAX_MEMORY_MIB = 10**6, 2**26
# By field of `Request` or `Machine`. A priority is an int32 in Kubernetes.
LIMITS = {
    "cpu_milli": MAX_CORES * MILLI,
    "memory_mib": MAX_MEMORY_MIB,
    "gpus": MAX_GPUS,
    "gpu_milli": MILLI,
    "priority": 2**31 - 1,
    "max_pods": 10**6,
}


def model_name(spelling: str) -> str:
    """The same in pods and in nodes, whatever the letter case."""
    return folded(spelling).upper()


def model_choice(spellings: Iterable[str]) -> str:
    """As `Request.models` holds it."""
    return "|".join(sorted(set(map(model_name, spellings)) - {""}))
