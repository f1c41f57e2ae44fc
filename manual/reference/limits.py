"""How large an input may be."""

from manual.reference.markdown import table
from manual.reference.source import named

# Each is under `traces`, and `{}` stands for its value.
LIMITS = {
    "a log of rigid jobs": {"io.source:MAX_LOG_BYTES": "{}", "io.source:MAX_LOG_LINES": "{} lines"},
    "any other trace": {"io.source:MAX_BYTES": "{}", "io.source:MAX_FILES": "{} files in a folder"},
    "a cluster of nodes": {
        "batch.cluster.model:MOST_NODES": "{} nodes",
        "batch.cluster.model:MOST_PARTITIONS": "{} partitions",
    },
    "stages": {
        "dag.model:MAX_STAGES": "{} in a trace",
        "dag.model:MAX_JOB_STAGES": "{} in a job",
        "dag.model:MAX_TASKS": "{} tasks in each",
        "dag.csv_reader:LAYOUT.most_lines": "{} lines of CSV",
    },
    "deep-learning jobs": {
        "gpu.plain_csv:LAYOUT.most_lines": "{} lines",
        "gpu.model:MOST_TASKS": "{} workers for a job with a model",
        "gpu.model:MOST_GPUS": "{} GPUs for any other",
        "gpu.speeds:MAX_BYTES": "{} of speeds",
    },
    "requests": {
        "edge.plain_csv:LAYOUT.most_lines": "{} lines",
        "edge.model:MAX_SERVICES": "{} services",
        "edge.model:MAX_ACCESS_POINTS": "{} access points",
    },
    "a network": {"edge.networks:MAX_BYTES": "{}", "edge.networks:MAX_LINKS": "{} links"},
    "pods": {
        "pods.amounts:MAX_PODS": "{} pods",
        "pods.model:MAX_NODES": "{} nodes",
        "pods.model:MAX_GPUS": "{} GPUs in each",
        "pods.model:MAX_MODELS": "{} models of GPU",
        "pods.extended:MAX_KINDS": "{} extended resources",
    },
}


def limit_table() -> str:
    rows = (
        (what, "; ".join(words.format(_amount(name)) for name, words in limits.items()))
        for what, limits in LIMITS.items()
    )
    return table(("input", "at most"), rows)


def _amount(name: str) -> str:
    value = named(f"traces.{name}")
    if not name.endswith("BYTES"):
        return f"{value:,}"
    return f"{value >> 30} GiB" if value >> 30 else f"{value >> 20} MiB"
