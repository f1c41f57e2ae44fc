"""Decima's profiles, as one JSON file and as its own folder."""

import gzip
import json

import numpy as np
import pytest

from schedlab import SchedlabError, convert_trace
from schedlab.traces.dag.graph import read_dags
from tests.traces.dag.plain import stages

SCAN = {
    "first_wave": {2: [50, 50], 10: [70, 80, 70], 5: [50, 60, 50]},
    "fresh_durations": {2: [50, 50], 10: [80, 70, 70], 5: [50]},
    "rest_wave": {2: [10], 10: [], 5: []},
}
SINK = {"first_wave": {2: [7]}, "fresh_durations": {2: []}, "rest_wave": {2: []}}
PREPARED = [
    ("0", 3, (), {2: [[50, 50], [], [10]], 5: [[50], [60, 50], []], 10: [[80, 70, 70], [60, 50], []]}),
    ("1", 1, (0,), {2: [[], [7], []]}),
]


def document(**changes):
    profiles = [SCAN | {"num_tasks": 3}, SINK | {"num_tasks": 1}]
    job = {"query": 9, "size": "2g", "edges": [[0, 1], [0, 1]], "stages": profiles}
    return json.dumps({"format": "tpch-spark-profiles/1", "time_unit": "ms", "jobs": [job | changes]})


def save_query(folder, query=9, matrix=((0, 1), (0, 0)), profiles=None):
    folder.mkdir(exist_ok=True)
    np.save(folder / f"adj_mat_{query}.npy", np.array(matrix, float))
    np.save(folder / f"task_duration_{query}.npy", profiles or {0: SCAN, 1: SINK})
    return folder


def test_profiles_are_prepared_as_in_decima(read):
    log = read(gzip.compress(document().encode()))
    (job,) = log.jobs
    assert (log.format, job.name, log.is_timed, stages(job)) == ("tpch", "q9-2g", False, PREPARED)
    assert job.stages[0].estimate == 600 / 11


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (document(edges=[[0, 1], [1, 0]]), "job 'q9-2g': its stages form a cycle, '0' -> '1' -> '0'"),
        (document(edges=[[5, 1]]), "stage '1' has the parent '5', which is missing"),
        (document(edges=[[0, -1]]), "to stage -1, which is missing"),
        (document(edges=[], stages=[]), "no stages"),
        (document().replace("[7]", "[]"), "stage 1 has durations at 0 levels"),
        (document().replace("[7]", "[-7]"), r"field jobs\[0\].stages\[1\].first_wave.*>= 1"),
        (document().replace("[7]", '["7"]'), "expected int, got str"),
        (document().replace("[7]", "[NaN]"), "not valid JSON"),
        (document().replace('"num_tasks": 3', '"num_tasks": 0'), "has 0 tasks"),
        (document().replace('"ms"', '"s"'), "field time_unit"),
        (document().replace("/1", "/2"), "Upgrade schedlab"),
        (document()[:-9], "is cut off"),
        pytest.param('{"first_wave":' + "[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_mistakes_in_json_are_named(read, content, message):
    with pytest.raises(SchedlabError, match=message):
        read(content)


def test_decimas_folder_gives_the_same_jobs_in_order_of_size(tmp_path, read):
    for size, query in (("10g", 1), ("2g", 10), ("2g", 9)):
        save_query(tmp_path / size, query)
    log = read_dags(tmp_path)
    assert [job.name for job in log.jobs] == ["q9-2g", "q10-2g", "q1-10g"]
    assert stages(log.jobs[0]) == PREPARED
    assert read_dags(tmp_path / "10g").digest == read(document()).digest


def test_pickled_code_is_refused_and_not_run(tmp_path, capsys):
    class Payload:
        def __reduce__(self):
            return print, ("it ran",)

    with pytest.raises(SchedlabError, match=r"pickled code 'builtins\.print', so it is refused"):
        read_dags(save_query(tmp_path / "2g", profiles={0: Payload()}))
    np.save(tmp_path / "2g" / "adj_mat_9.npy", {0: Payload()})
    with pytest.raises(SchedlabError, match="not a NumPy array of numbers"):
        read_dags(tmp_path)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"matrix": [[0, 1], [1, 0]]}, r"adj_mat_9\.npy, job 'q9-2g': its stages form a cycle"),
        ({"matrix": [[0, np.nan], [0, 0]]}, "square matrix of 0 and 1"),
        ({"matrix": [0, 1]}, "square matrix"),
        ({"profiles": {0: SCAN}}, "stages 0 to 1"),
        ({"profiles": {0: SCAN, 1: {"first_wave": {}}}}, "missing required field rest_wave"),
        ({"profiles": [1.0, 2.0]}, "not a dict saved by NumPy"),
    ],
)
def test_mistakes_in_a_folder_are_named(tmp_path, changes, message):
    with pytest.raises(SchedlabError, match=message):
        read_dags(save_query(tmp_path / "2g", **changes))


def test_half_a_query_is_refused(tmp_path):
    folder = save_query(tmp_path / "2g")
    with pytest.raises(SchedlabError, match="Give its folder"):
        read_dags(folder / "adj_mat_9.npy")
    (folder / "adj_mat_9.npy").unlink()
    with pytest.raises(SchedlabError, match=r"adj_mat_9\.npy is missing"):
        read_dags(folder)


def test_the_real_profiles(real_data, tmp_path):
    log = read_dags(real_data("dag/tpch.json.gz"))
    assert (len(log.jobs), sum(len(job.stages) for job in log.jobs)) == (154, 1414)
    assert log.digest == "1fab0be7e286bbe9"
    folder = real_data("dag/tpch-native-sample/2g/adj_mat_1.npy").parent.parent
    native = read_dags(folder)
    assert {job.name: stages(job) for job in native.jobs} == {
        job.name: stages(job) for job in log.jobs if job.name in ("q1-2g", "q3-10g", "q9-100g")
    }
    assert read_dags(convert_trace(folder, out=tmp_path / "native.csv")).digest == native.digest
