"""The Spark jobs of a query are one job, with the edges that Spark leaves out."""

import json
from collections import defaultdict

import pytest
from xopen import xopen

from schedlab.traces.dag import spark
from schedlab.traces.dag.graph import read_dags
from tests.traces.dag.spark_logs import EPOCH, application, end, operator, plan, query_end, ran, start, task

Q72 = "dag/spark/nds_q72_dataproc_2_2.zstd"


def edges(job):
    return {
        (int(job.stages[parent].name), int(stage.name)) for stage in job.stages for parent in stage.parents
    }


def alone(job, stage, *accumulators, query=0):
    return start(job, (stage, 1, [], 100 + stage), query=query) + ran(job, stage, *accumulators)


def test_a_query_is_one_job_even_where_the_log_has_neither_plan_nor_rdds(read):
    first = start(0, (0, 1, []), query=0) + task(0, 0, 5000) + end(0)
    log = read(application() + first + start(1, (1, 1, []), (2, 1, [1]), query=0) + task(2, 0, 4000) + end(1))
    (job,) = log.jobs
    assert (job.name, job.submit, job.work, edges(job)) == ("app-1/0", EPOCH, 9000, {(0, 2)})
    assert (log.adjusted[spark.INFERRED], log.is_read_anew) == (1, True)


def test_a_skipped_stage_stands_for_the_one_that_wrote_its_shuffle(read):
    left, right = (1, [], 0, 1), (1, [], 2, 3)
    scans = start(0, (0, *left), query=0) + ran(0, 0) + start(1, (1, *right), query=0) + ran(1, 1)
    join = start(2, (3, *right), (2, *left), (4, 1, [2, 3], 4), query=0) + ran(2, 4)
    log = read(scans + join)
    assert (edges(log.jobs[0]), log.caveats) == ({(0, 4), (1, 4)}, [])


def test_queries_that_take_turns_stay_apart(read):
    log = read(alone(0, 0) + alone(1, 1, query=1) + alone(2, 2, query=None) + alone(3, 3))
    assert [[stage.name for stage in job.stages] for job in log.jobs] == [["0", "3"], ["1"], ["2"]]


def test_a_shuffle_of_another_query_is_no_edge(read):
    log = read(alone(0, 0) + start(1, (1, 1, [], 100), (2, 1, [1], 101), query=1) + ran(1, 2))
    assert ([edges(job) for job in log.jobs], log.adjusted) == ([set(), set()], {spark.SKIPPED: 1})
    assert not log.is_read_anew


def test_a_sort_waits_for_its_sample_and_not_for_a_job_that_merely_ended_before(read):
    sample = start(1, (1, 1, [], 0, 1), query=0) + ran(1, 1)
    sort = start(2, (2, 1, [], 0, 2), query=0) + ran(2, 2)
    last = start(3, (3, 1, [], 0, 2), (4, 1, [], 100), (5, 1, [3, 4], 101), query=0) + ran(3, 5)
    assert edges(read(alone(0, 0) + sample + sort + last).jobs[0]) == {(1, 2), (2, 5), (0, 5)}


# Stage 0 is broadcast to the join in stage 3, which reads the shuffle of stage 1.
JOIN = alone(0, 0, 10) + alone(1, 1, 11, 21) + start(2, (2, 1, [], 101), (3, 1, [2], 102), query=0)
JOIN += ran(2, 3, 13, 22)
PLAN = operator([13], operator([21, 22], operator([11])), operator([99], operator([10])))


def test_the_last_plan_tells_which_stage_needs_a_broadcast(read):
    log = read(plan(operator([])) + plan(PLAN, "AdaptiveExecutionUpdate") + JOIN + query_end())
    assert (edges(log.jobs[0]), log.caveats) == ({(0, 3), (1, 3)}, [])


def test_a_shuffle_that_is_broadcast_after_all_is_known_by_its_exchange(read):
    collect = start(1, (1, 1, [], 100), (2, 1, [1], 101), query=0) + ran(1, 2, 21)
    replanned = plan(operator([14], operator([], operator([20, 21], operator([10])))))
    last = start(3, (4, 1, [], 103), (5, 1, [4], 105), query=0) + ran(3, 5, 14)
    log = read(replanned + alone(0, 0, 10, 20) + collect + alone(2, 3) + last + query_end())
    assert (edges(log.jobs[0]), log.caveats) == ({(0, 2), (2, 5), (3, 5)}, [])


def test_a_plan_too_deep_to_read_leaves_the_order_of_the_jobs(read):
    deep = plan(None).replace("null", '{"children": [' * 50_000 + "]}" * 50_000)
    log = read(deep + JOIN + query_end())
    assert (edges(log.jobs[0]), log.adjusted) == ({(0, 1), (1, 3)}, {spark.INFERRED: 1})


GIVEN_UP = start(1, (1, 1, []), query=0) + end(1, "JobFailed")


@pytest.mark.parametrize(
    ("rest", "dropped", "adjusted"),
    [
        ("", {"unfinished": 1}, {}),
        (query_end("Division by zero"), {"failed": 1}, {}),
        (GIVEN_UP + query_end(), {"failed": 1}, {}),
        (GIVEN_UP + query_end(""), {}, {spark.GIVEN_UP: 1}),
        (GIVEN_UP + alone(2, 2) + query_end(), {}, {spark.GIVEN_UP: 1, spark.INFERRED: 1}),
        (end(1) + query_end(), {spark.NO_START: 1}, {spark.INCOMPLETE: 1}),
    ],
    ids=["running", "failed in the driver", "failed", "cancelled last", "cancelled", "a lost job"],
)
def test_a_query_is_kept_or_dropped_as_a_whole(read, rest, dropped, adjusted):
    log = read(plan(operator([])) + alone(0, 0) + rest + alone(3, 3, query=None))
    log.dropped.pop(spark.ABSENT, None)
    assert (log.dropped, log.adjusted) == (dropped, adjusted)


def planned_edges(events):
    """By other means than the reader's: a stage is the operators between two boundaries, known by name."""
    updated_by = defaultdict(set)
    for event in events:
        if event["Event"] == "SparkListenerTaskEnd":
            for accumulable in event["Task Info"]["Accumulables"]:
                updated_by[accumulable["ID"]].add(event["Stage ID"])
    found = set()

    def walk(node):
        """The stages of the operators down to the next boundaries, and the first stages past those."""
        own, inputs = set(), set()
        for child_own, child_inputs in map(walk, node["children"]):
            own, inputs = own | child_own, inputs | child_inputs
        if node["nodeName"] not in ("Exchange", "BroadcastExchange", "Subquery", "root"):
            return own.union(*(updated_by[metric["accumulatorId"]] for metric in node["metrics"])), inputs
        (stage,) = own
        found.update((parent, stage) for parent in inputs)
        return set(), own

    last_plan = [event["sparkPlanInfo"] for event in events if "sparkPlanInfo" in event][-1]
    walk({"nodeName": "root", "children": [last_plan]})
    return found


@pytest.mark.parametrize(
    ("name", "counts"), [(Q72, (32, 18, 18, 13_504)), ("dag/spark/aqeshuffle_eventlog.zstd", (1, 4, 3, 26))]
)
def test_a_real_querys_edges_are_those_of_its_plan(real_data, name, counts):
    log = read_dags(real_data(name))
    query, tasks = log.jobs[-1], sum(stage.tasks for job in log.jobs for stage in job.stages)
    assert ((len(log.jobs), len(query.stages), len(edges(query)), tasks), log.caveats) == (counts, [])

    with xopen(real_data(name), threads=0, format="zst") as file:
        events = [json.loads(line) for line in file]
    assert edges(query) == planned_edges(events)
    stages = [event["Stage Info"] for event in events if event["Event"] == "SparkListenerStageCompleted"]
    times = {stage["Stage ID"]: (stage["Submission Time"], stage["Completion Time"]) for stage in stages}
    assert all(times[parent][1] <= times[child][0] for parent, child in edges(query))


def test_a_real_log_that_lost_events_counts_the_jobs(real_data):
    log = read_dags(real_data("dag/spark/tasks_executors_fail_compressed_eventlog.zstd"))
    assert (len(log.jobs), log.dropped) == (27, {"failed": 1, spark.NO_START: 5})
