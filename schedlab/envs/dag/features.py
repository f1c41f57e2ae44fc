"""What a policy sees in the dag world. Work is tasks times their estimate, never their true durations."""

from typing import Annotated, NamedTuple

from schedlab.envs.arrays import Record, Table
from schedlab.envs.dag.jobs import held, parent, until_runnable
from schedlab.envs.dag.state import IDLE_GROUP, NOBODY, STAGE_TURN, State
from schedlab.envs.engine.jit import rule
from schedlab.envs.kinds import NO_NODE, STOP, Feature, GraphKind, Kind

SECONDS = 0.001


class Stage(NamedTuple):
    """A stage that can be picked, and its job."""

    runnable: Annotated[float, Feature("flag", 1, "whether all its parents have finished")]
    local: Annotated[float, Feature("flag", 1, "whether the group belongs to its job, and needn't travel")]
    tasks: Annotated[float, Feature("tasks", 1, "those that no executor has started or is coming for")]
    task_time: Annotated[float, Feature("s", 0.1, "a task's estimated duration")]
    work: Annotated[float, Feature("s", 1, "the work in those tasks")]
    path: Annotated[float, Feature("s", 1, "the most work on any path from it to a sink")]
    executors: Annotated[float, Feature("executors", 1, "those that run it or are coming for it")]
    until_runnable: Annotated[float, Feature("s", 0.5, "estimated time until its parents finish")]
    job_executors: Annotated[float, Feature("executors", 1, "those its job has or awaits, less the group")]
    job_share: Annotated[float, Feature("of cluster", 0.5, "the same")]
    job_idle: Annotated[float, Feature("executors", 1, "those of them that idle")]
    job_work: Annotated[float, Feature("s", 1, "the work in its job's unstarted tasks")]
    job_stages: Annotated[float, Feature("stages", 1, "its job's unfinished stages")]
    job_inflation: Annotated[float, Feature("ratio", 1, "its job's work on 50 executors over that on 5")]
    job_rank: Annotated[float, Feature("jobs", 1, "jobs with less work left, but some")]
    job_size: Annotated[float, Feature("s", None, "its job's whole work")]
    job_age: Annotated[float, Feature("s", None, "time since its job arrived")]
    job_order: Annotated[float, Feature("jobs", None, "jobs that arrived before its job")]
    job_granted: Annotated[float, Feature("executors", None, "all that its job was ever given from outside")]
    ready_for: Annotated[float, Feature("s", None, "how long it has been runnable")]
    upward_rank: Annotated[float, Feature("s", None, "the most task time on any path from it to a sink")]


class Cluster(NamedTuple):
    """The cluster, and the group of executors that is being handed out."""

    group: Annotated[float, Feature("executors", 1, "those of the group that are still to be handed out")]
    pooled: Annotated[float, Feature("flag", 1, "whether the group belongs to no job")]
    busy: Annotated[float, Feature("flag", 1, "whether it is still running a stage's last tasks")]
    idle: Annotated[float, Feature("of cluster", 0.05, "executors that neither run nor travel")]
    jobs: Annotated[float, Feature("jobs", 1, "those that have arrived and not ended")]
    fair_share: Annotated[float, Feature("executors", 1, "the cluster over the jobs that can use more")]
    backlog: Annotated[float, Feature("s", 1, "all unstarted work, in whole-cluster time")]
    executors: Annotated[float, Feature("executors", None, "the cluster's size")]


class Limit(NamedTuple):
    """A number of executors for the picked stage."""

    grant: Annotated[float, Feature("executors", 1, "how many it gets")]
    job_executors: Annotated[float, Feature("executors", 1, "what its job then has or awaits")]
    job_share: Annotated[float, Feature("of cluster", 0.5, "the same")]
    leaves: Annotated[float, Feature("executors", 1, "what is left of the group")]
    waves: Annotated[float, Feature("tasks", 1, "the stage's unstarted tasks for each of its executors")]


class Picked(NamedTuple):
    """The picked stage, its job and the cluster, under the names that they have above."""

    runnable: Annotated[float, Feature("flag", 1, "of the stage")]
    local: Annotated[float, Feature("flag", 1, "of the stage")]
    task_time: Annotated[float, Feature("s", 0.1, "of the stage")]
    work: Annotated[float, Feature("s", 1, "of the stage")]
    path: Annotated[float, Feature("s", 1, "of the stage")]
    job_executors: Annotated[float, Feature("executors", 1, "of its job, before the grant")]
    job_work: Annotated[float, Feature("s", 1, "of its job")]
    job_inflation: Annotated[float, Feature("ratio", 1, "of its job")]
    job_rank: Annotated[float, Feature("jobs", 1, "of its job")]
    idle: Annotated[float, Feature("of cluster", 0.05, "of the cluster")]
    fair_share: Annotated[float, Feature("executors", 1, "of the cluster")]
    backlog: Annotated[float, Feature("s", 1, "of the cluster")]
    job_granted: Annotated[float, Feature("executors", None, "of its job")]
    executors: Annotated[float, Feature("executors", None, "of the cluster")]


@rule
def stage_executors(stage: Record) -> int:
    return int(stage.executors + stage.unstarted - stage.uncovered)


@rule
def describe_stage(state: State, index: int) -> Stage:
    cluster, stage = state.cluster, state.stages[index]
    job, spec = state.jobs[stage.job], state.tables.specs[stage.spec]
    entry, executors = state.tables.entries[job.entry], held(state, stage.job)
    runnable, local = stage.unfinished_parents == 0, stage.job == cluster.source_job
    return Stage(
        1.0 if runnable else 0.0,
        1.0 if local else 0.0,
        float(stage.uncovered),
        spec.estimate * SECONDS,
        spec.estimate * SECONDS * stage.uncovered,
        spec.path * SECONDS,
        float(stage_executors(stage)),
        0.0 if runnable else until_runnable(state, stage) * SECONDS,
        float(executors),
        executors / state.config.executors,
        0.0 if local and cluster.source == IDLE_GROUP else float(job.idle),
        job.work * SECONDS,
        float(job.stages_left),
        entry.inflation,
        float(job.rank),
        entry.work * SECONDS,
        (cluster.now - job.submit) * SECONDS,
        float(stage.job),
        float(job.granted),
        (cluster.now - stage.ready_at) * SECONDS if runnable else 0.0,
        spec.rank * SECONDS,
    )


@rule
def survey_cluster(state: State) -> Cluster:
    cluster, executors = state.cluster, state.config.executors
    return Cluster(
        float(cluster.group),
        1.0 if cluster.source_job == NOBODY else 0.0,
        1.0 if cluster.source != IDLE_GROUP else 0.0,
        1 - cluster.occupied / executors,
        float(cluster.active),
        executors / max(cluster.wanting, 1),
        cluster.work * SECONDS / executors,
        float(executors),
    )


@rule
def describe_limit(state: State, grant: int) -> Limit:
    stage = state.stages[state.cluster.chosen]
    executors = held(state, stage.job) + grant
    return Limit(
        float(grant),
        float(executors),
        executors / state.config.executors,
        float(state.cluster.group - grant),
        stage.unstarted / (stage_executors(stage) + grant),
    )


@rule
def survey_picked(state: State) -> Picked:
    stage, cluster = describe_stage(state, state.cluster.chosen), survey_cluster(state)
    return Picked(
        stage.runnable,
        stage.local,
        stage.task_time,
        stage.work,
        stage.path,
        stage.job_executors,
        stage.job_work,
        stage.job_inflation,
        stage.job_rank,
        cluster.idle,
        cluster.fair_share,
        cluster.backlog,
        stage.job_granted,
        cluster.executors,
    )


def is_idle(cluster: Cluster) -> bool:
    return cluster.idle >= 0.5


PICK_STAGE = Kind("stage", Stage, Cluster, describe_stage, survey_cluster, is_idle=is_idle)
PICK_LIMIT = Kind("limit", Limit, Picked, describe_limit, survey_picked, follow_up=True)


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
    for part in range(state.cluster.listed):
        job = state.jobs[state.listed[part]]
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


# The unfinished stages: a part for each job, and an edge from each parent to its child.
STAGE_GRAPH = GraphKind(Node, outline, describe_node)
