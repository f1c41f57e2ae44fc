"""The graph of unfinished stages: a part for each job, and an edge from each parent to its child."""

from typing import Annotated, NamedTuple

from schedlab.envs.arrays import Table
from schedlab.envs.dag.features import SECONDS, stage_executors
from schedlab.envs.dag.jobs import parent
from schedlab.envs.dag.state import STAGE_TURN, State
from schedlab.envs.engine.jit import rule
from schedlab.envs.kinds import NO_NODE, STOP, Feature, GraphKind


class Node(NamedTuple):
    """An unfinished stage. What changes with every round is left to the candidates and the context."""

    tasks: Annotated[float, Feature("tasks", 1, "its unstarted tasks")]
    task_time: Annotated[float, Feature("s", 0.1, "a task's estimated duration")]
    work: Annotated[float, Feature("s", 1, "the work in those tasks")]
    executors: Annotated[float, Feature("executors", 1, "those that run it or are coming for it")]
    job_executors: Annotated[float, Feature("executors", 1, "those that its job has or awaits")]


@rule
def describe_node(state: State, index: int) -> Node:
    stage = state.stages[index]
    job, task_time = state.jobs[stage.job], state.tables.specs[stage.spec].estimate * SECONDS
    return Node(
        float(stage.unstarted),
        task_time,
        task_time * stage.unstarted,
        float(stage_executors(stage)),
        float(job.attached + job.incoming - job.leaving),
    )


@rule
def outline(state: State, ids: Table, parts: Table, sources: Table, targets: Table, anchors: Table) -> None:
    nodes = edges = 0
    for part in range(state.cluster.active):
        job = state.jobs[state.active[part]]
        for index in range(job.first, job.last):
            stage = state.stages[index]
            if stage.unfinished == 0:
                continue
            ids[nodes], parts[nodes], stage.node = index, part, nodes
            for number in range(state.tables.specs[stage.spec].parents):
                earlier = parent(state, stage, number)
                if earlier.unfinished > 0:
                    sources[edges], targets[edges] = earlier.node, nodes
                    edges += 1
            nodes += 1
    for place in range(len(anchors)):
        index = state.legal[place] if state.turn.kind == STAGE_TURN else state.cluster.chosen
        anchors[place] = NO_NODE if index == STOP else state.stages[index].node


STAGE_GRAPH = GraphKind(Node, outline, describe_node)
