import json

import pytest

from schedlab import SchedlabError, convert_trace
from schedlab.traces.dag.graph import TWICE, read_dags
from tests.traces.dag.plain import stages

TASKS = [
    {"id": "merge", "parents": ["split"], "children": []},
    {"id": "split", "parents": [], "children": ["merge", "work"]},
    {"id": "work", "parents": ["split"], "children": ["merge"]},
]
SECONDS = {"merge": 0, "split": 1.2344, "work": 60}
CLEAN = [("split", 1, (), [1234]), ("work", 1, (0,), [60_000]), ("merge", 1, (0, 1), [1])]


def workflow(tasks=TASKS, seconds=SECONDS):
    runs = [{"id": name, "runtimeInSeconds": value} for name, value in seconds.items()]
    parts = {"specification": {"tasks": tasks}, "execution": {"tasks": runs}}
    return {"name": "same", "schemaVersion": "1.5", "workflow": parts}


def test_a_workflow_is_a_job_of_a_pool(read):
    log = read(workflow(), "run.1.json")
    assert (log.format, log.is_timed, log.jobs[0].name, stages(log.jobs[0])) == (
        "wfformat",
        False,
        "run.1",
        CLEAN,
    )
    assert log.caveats == [
        "some jobs of the trace were adjusted: "
        "1 (a task under 1 ms lasts 1 ms, as in job 'run.1', stage 'merge')."
    ]


@pytest.mark.parametrize(("tasks", "runtime"), [("tasks", "runtimeInSeconds"), ("jobs", "runtime")])
def test_older_layouts(read, tasks, runtime):
    old = [
        task | {"name": task["id"], "id": "ID1", runtime: SECONDS[task["id"]], "cores": 4} for task in TASKS
    ]
    log = read({"workflow": {tasks: old}})
    assert stages(log.jobs[0]) == CLEAN
    assert log.adjusted["a task of several cores takes one executor"] == 1


def test_a_folder_of_workflows(save, tmp_path):
    for name in ("b/run.json", "a10.json", "a9.json", ".git/hidden.json"):
        save(workflow(), name)
    save("Some licence", "LICENSE")
    save(b"\x89PNG\0", "picture.png")
    save({"other": 1}, "package.json")
    log = read_dags(tmp_path)
    assert [job.name for job in log.jobs] == ["a9", "a10", "b/run"]
    assert log.caveats[-1].endswith("package.json.")
    save(json.dumps(workflow())[:-5], "cut.json")
    save(workflow(seconds={}), "unrun.json")
    log = read_dags(tmp_path)
    assert len(log.jobs) == 3
    assert "cut.json is cut off" in log.caveats[1]
    assert "unrun.json, job 'unrun': task 'merge' has no runtimeInSeconds" in log.caveats[2]


def test_a_task_that_is_listed_twice_counts_once(read):
    log = read(workflow(TASKS + TASKS))
    assert (stages(log.jobs[0]), log.adjusted[TWICE]) == (CLEAN, 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (workflow([*TASKS[:2], {"id": "work", "children": ["split"]}]), "'split' -> 'work' -> 'split'"),
        (workflow(TASKS[:1]), "job 'trace': stage 'merge' has the parent 'split', which is missing"),
        (workflow(TASKS[:2]), "stage 'split' has the child 'work', which is missing"),
        (workflow([*TASKS, {"id": "merge"}]), "stage 'merge' is given twice"),
        (workflow([]), "no stages"),
        (workflow(seconds={}), "task 'merge' has no runtimeInSeconds"),
        (workflow(seconds=SECONDS | {"work": -1}), r"field workflow.execution.tasks\[2\].runtimeInSeconds"),
        (workflow(seconds=SECONDS | {"work": 1e300}), "runtimeInSeconds"),
        (workflow(seconds=SECONDS | {"work": float("nan")}), r"line \d+ is not valid JSON"),
        ({"workflow": []}, "field workflow: expected object, got array"),
    ],
)
def test_mistakes_are_named(read, content, message):
    with pytest.raises(SchedlabError, match=message):
        read(content)


def test_the_real_workflows(real_data, tmp_path):
    folder = real_data("dag/wfformat/LICENSE").parent
    log = read_dags(folder)
    assert (len(log.jobs), sum(len(job.stages) for job in log.jobs)) == (8, 363)
    assert read_dags(convert_trace(folder, out=tmp_path / "all.csv")).digest == log.digest
