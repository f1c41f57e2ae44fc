"""How large an input may be."""

from manual.reference.markdown import table
from manual.reference.source import named

# `{}` stands for a constant's value.
LIMITS = {
    "a log of rigid jobs": {
        "traces.io.source:MAX_LOG_BYTES": "{}",
        "traces.io.source:MAX_LOG_LINES": "{} lines",
    },
    "any other trace": {
        "traces.io.source:MAX_BYTES": "{}",
        "traces.io.source:MAX_FILES": "{} files in a folder",
    },
    "a cluster of nodes": {
        "traces.batch.cluster.model:MOST_NODES": "{} nodes",
        "traces.batch.cluster.model:MOST_PARTITIONS": "{} partitions",
    },
    "stages": {
        "traces.dag.model:MAX_STAGES": "{} in a trace",
        "traces.dag.model:MAX_JOB_STAGES": "{} in a job",
        "traces.dag.model:MAX_TASKS": "{} tasks in each",
        "traces.dag.csv_reader:LAYOUT.most_lines": "{} lines of CSV",
    },
    "the dag world": {
        "envs.dag.options:MAX_EXECUTORS": "{} executors",
        "envs.dag.world:MAX_ROOM": "{} stages or executors' runs in a batch of episodes",
        "envs.dag.world:MAX_YEARS": "{} years in an episode",
    },
    "deep-learning jobs": {
        "traces.gpu.plain_csv:LAYOUT.most_lines": "{} lines",
        "traces.gpu.model:MOST_TASKS": "{} workers for a job with a model",
        "traces.gpu.model:MOST_GPUS": "{} GPUs for any other",
        "traces.gpu.speeds:MAX_BYTES": "{} of speeds",
    },
    "requests": {
        "traces.edge.plain_csv:LAYOUT.most_lines": "{} lines",
        "traces.edge.model:MAX_SERVICES": "{} services",
        "traces.edge.model:MAX_ACCESS_POINTS": "{} access points",
    },
    "a network": {"traces.edge.networks:MAX_BYTES": "{}", "traces.edge.networks:MAX_LINKS": "{} links"},
    "the edge world": {
        "envs.edge.options:MAX_NODES": "{} nodes",
        "envs.edge.options:MAX_NODES_PER_ACCESS_POINT": "{} at one access point",
        "envs.edge.workload:MAX_PAIRS": "{} for nodes times services",
        "envs.edge.workload:MAX_NEIGHBOURS": "{} pairs of neighbouring nodes",
    },
    "a federation": {"envs.federation.cluster:MAX_CLUSTERS": "{} clusters"},
    "pods": {
        "traces.pods.amounts:MAX_PODS": "{} pods",
        "traces.pods.model:MAX_NODES": "{} nodes",
        "traces.pods.model:MAX_GPUS": "{} GPUs in each",
        "traces.pods.model:MAX_MODELS": "{} models of GPU",
        "traces.pods.extended:MAX_KINDS": "{} extended resources",
    },
    "a suite": {"envs.suite_entries:MAX_TRACES": "{} traces"},
    "a TOML file of options": {"settings:MAX_TOML_BYTES": "{}"},
}


def limit_table() -> str:
    rows = (
        (what, "; ".join(words.format(_amount(name)) for name, words in limits.items()))
        for what, limits in LIMITS.items()
    )
    return table(("input", "at most"), rows)


def _amount(name: str) -> str:
    value = named(name)
    if not name.endswith("BYTES"):
        return f"{value:,}"
    return f"{value >> 30} GiB" if value >> 30 else f"{value >> 20} MiB"
