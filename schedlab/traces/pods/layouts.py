"""The columns of the tables of pods and of nodes, which are those of Alibaba's openb trace."""

from schedlab.traces.io.layout import Field, Layout, plain_fields, time_field
from schedlab.traces.io.units import MEGABYTES
from schedlab.traces.pods.amounts import MAX_PODS
from schedlab.traces.pods.model import MAX_NODES, MILLI

VERSION = 2
# The columns that it adds. A list that needs neither is written as version 1.
SINCE_VERSION_2 = ("extended", "pinned_to")
MILLICORES = dict.fromkeys(("cores", "core"), MILLI) | dict.fromkeys(("milli", "millicores", "m"), 1)
_ROOM_FOR_TITLES = 100
_AMOUNTS = {
    "cpu_milli": Field("cpu_milli", "cpu cpus cores cpu_request", units=MILLICORES),
    "memory_mib": Field("memory_mib", "memory mem memory_request", units=MEGABYTES),
}
PODS = Layout(
    {
        "name": Field("name pod pod_name job_id"),
        **_AMOUNTS,
        "num_gpu": Field("num_gpu gpu gpus num_gpus", "gpu_request"),
        **plain_fields("gpu_milli", "gpu_spec", "qos", "pod_phase"),
        "creation_time": time_field("creation_time", "created submit submit_time arrival arrival_time"),
        "deletion_time": time_field("deletion_time", "deleted"),
        "scheduled_time": time_field("scheduled_time", "scheduled"),
        **plain_fields("priority", *SINCE_VERSION_2),
    },
    ("cpu_milli", "memory_mib", "num_gpu"),
    title="pods trace",
    version=VERSION,
    most_lines=MAX_PODS + _ROOM_FOR_TITLES,
)
NODES = Layout(
    {
        "sn": Field("sn name node node_name"),
        **_AMOUNTS,
        "gpu": Field("gpu gpus num_gpu num_gpus"),
        "model": Field("model gpu_model"),
        **plain_fields("max_pods", "extended"),
    },
    ("cpu_milli", "memory_mib", "gpu"),
    title="nodes trace",
    version=VERSION,
    most_lines=MAX_NODES + _ROOM_FOR_TITLES,
)
