"""The columns of the tables of pods and of nodes, and telling the two apart."""

from schedlab.traces.io.table import OwnFormat, find_header

VERSION = 2
# The columns that it adds. A list that needs neither is written as version 1.
SINCE_VERSION_2 = ("extended", "pinned_to")
OPENB_PODS = (
    *("name", "cpu_milli", "memory_mib", "num_gpu", "gpu_milli", "gpu_spec", "qos", "pod_phase"),
    *("creation_time", "deletion_time", "scheduled_time"),
)
POD_COLUMNS = (*OPENB_PODS, "priority", *SINCE_VERSION_2)
NODE_COLUMNS = ("sn", "cpu_milli", "memory_mib", "gpu", "model", "max_pods", "extended")
_OTHER_SPELLINGS = {
    "name": ("pod", "pod_name", "job_id"),
    "sn": ("name", "node", "node_name"),
    "num_gpu": ("gpu", "gpus", "num_gpus"),
    "gpu": ("gpus", "num_gpu", "num_gpus"),
    "model": ("gpu_model",),
}


def _spellings(columns: tuple[str, ...]) -> dict[str, str]:
    spellings = {each: name for name in columns for each in (name, *_OTHER_SPELLINGS.get(name, ()))}
    return spellings | {each.replace("_", ""): name for each, name in spellings.items()}


PODS = OwnFormat("pods", VERSION, _spellings(POD_COLUMNS), ("cpu_milli", "memory_mib", "num_gpu"))
NODES = OwnFormat("nodes", VERSION, _spellings(NODE_COLUMNS), ("cpu_milli", "memory_mib", "gpu"))
FORMATS = {own.world: own for own in (PODS, NODES)}
_TELLTALES = _spellings(("cpu_milli", "memory_mib", "gpu_milli", "gpu_spec", "pod_phase")).keys() | {"sn"}
_AS_WRITTEN = {each: each for each in (*PODS.spellings, *NODES.spellings)}


def recognises(head: str) -> bool:
    return len(_names(head) & _TELLTALES) >= 2 or _titled_kind(head) is not None


def kind_of(head: str) -> str | None:
    """'pods' or 'nodes', or None for a table that has only the columns which they share."""
    if titled := _titled_kind(head):
        return titled
    names = _names(head)
    of_pods, of_nodes = len(names & PODS.spellings.keys()), len(names & NODES.spellings.keys())
    return None if of_pods == of_nodes else "pods" if of_pods > of_nodes else "nodes"


def _titled_kind(head: str) -> str | None:
    return next((kind for kind, own in FORMATS.items() if own.is_named_in(head)), None)


def _names(head: str) -> set[str]:
    header = find_header(head, _AS_WRITTEN)
    return set(header.names) if header else set()
