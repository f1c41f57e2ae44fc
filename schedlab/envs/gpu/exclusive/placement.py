"""Which nodes a job's GPUs lie on. The world chooses, and the policy only names their type."""

from schedlab.envs.engine.jit import rule
from schedlab.envs.gpu.exclusive.state import State
from schedlab.envs.gpu.state import NOBODY


@rule
def place(state: State, job: int, gpu_type: int, gpus: int) -> bool:
    """On the fullest node that holds the rest, else the emptiest. Tells whether fewer nodes could do."""
    pool, free = state.tables.types[gpu_type], state.node_free
    spare_nodes = held = 0
    while held < gpus:
        held += state.tables.node_sizes[pool.first_node + spare_nodes]
        spare_nodes += 1
    while gpus > 0:
        best = pool.first_node
        for node in range(pool.first_node + 1, pool.last_node):
            if free[best] > free[node] >= gpus or free[best] < min(gpus, free[node]):
                best = node
        for gpu in range(pool.first_gpu, pool.first_gpu + pool.gpus):
            if gpus > 0 and state.tables.gpu_nodes[gpu] == best and state.gpu_owners[gpu] == NOBODY:
                state.gpu_owners[gpu] = job
                free[best] -= 1
                gpus -= 1
        spare_nodes -= 1
    return bool(spare_nodes < 0)


@rule
def vacate(state: State, job: int, gpu_type: int) -> None:
    pool = state.tables.types[gpu_type]
    for gpu in range(pool.first_gpu, pool.first_gpu + pool.gpus):
        if state.gpu_owners[gpu] == job:
            state.gpu_owners[gpu] = NOBODY
            state.node_free[state.tables.gpu_nodes[gpu]] += 1


@rule
def packable(state: State, gpu_type: int, job: int) -> int:
    """The largest gang that the free GPUs and the job's own hold on the largest nodes whole, and one more."""
    pool, gpu = state.tables.types[gpu_type], state.tables.types[gpu_type].first_gpu
    whole = most = largest = 0
    for node in range(pool.first_node, pool.last_node):
        if whole == gpu - pool.first_gpu:
            largest = state.tables.node_sizes[node]
        room = 0
        for _ in range(state.tables.node_sizes[node]):
            room += int(state.gpu_owners[gpu] == NOBODY or state.gpu_owners[gpu] == job)
            gpu += 1
        whole, most = (whole + room, most) if room == largest else (whole, max(most, room))
    return whole + most
