"""`--columns` and tolerant reading, for the tables of every family."""

import pytest

from schedlab import SchedlabError, convert_trace, inspect_trace
from schedlab.envs.registry import world_options
from schedlab.settings import as_dict
from schedlab.traces.families import commands_of, options_of
from schedlab.traces.pods.rows import OLDER, read_nodes, read_pods
from schedlab.traces.registry import world_of

# By family: our table, somebody else's of the same jobs, and its columns.
TABLES = {
    "batch": (
        "# processors=4\nsubmit,runtime,processors,estimate\n0,90,2,120\n60,30,1,60\n",
        "# processors=4\nAt,Took,Width,Asked\n0,1.5,2,2\n60000,0.5,1,1\n",
        "submit=At:ms,runtime=Took:min,processors=Width,estimate=Asked:min",
    ),
    "dag": (
        "job_id,submit,stage,parents,tasks,duration\na,60,map,,2,1.5 2\na,60,sum,map,1,3\n",
        "Query,At,Step,After,Splits,Took\na,1,map,,2,1500 2000\na,1,sum,map,1,3000\n",
        "job_id=Query,submit=At:min,stage=Step,parents=After,tasks=Splits,duration=Took:ms",
    ),
    "gpu": (
        "submit,gpus,duration\n0,2,5400\n60,8,900\n",
        "At,Devices,Took\n0,2,1.5\n1,8,0.25\n",
        "submit=At:min,gpus=Devices,duration=Took:h",
    ),
    "edge": (
        "submit,service,work,deadline,size_mb\n0,ocr,0.25,2,0.5\n1,map,2,5,2\n",
        "At,App,Busy,Within,Payload\n0,ocr,250,2,512\n1,map,2000,5,2048\n",
        "submit=At,service=App,work=Busy:ms,deadline=Within,size_mb=Payload:KB",
    ),
    "pods": (
        "cpu_milli,memory_mib,num_gpu,creation_time,deletion_time\n500,1536,1,0,90\n8000,4096,0,60,3600\n",
        "Procs,RAM,Devices,From,Until\n0.5,1.5,1,0,1.5\n8,4,0,1,60\n",
        "cpu=Procs:cores,memory=RAM:GiB,gpus=Devices,creation_time=From:min,deletion_time=Until:min",
    ),
}
SAVED = {
    "as it is": lambda table: table,
    "semicolons": lambda table: table.replace(",", ";").replace(".", ","),
    "a title, and empty rows": lambda table: "\ufeffOur jobs\r\n" + table.replace("\n", "\r\n,,\r\n"),
    "capitals and tabs": lambda table: table.upper().replace(",", "\t"),
    "totals": lambda table: table + "Total" + "," * table.splitlines()[-1].count(",") + "9\n",
    "pasted twice": lambda table: table * 2,
}
INSTANCES = """instance_sn,cpu_request,gpu_request,memory_request,creation_time,scheduled_time,deletion_time
i0,8,1,64.0,,,
i1,32,0,128.0,50,55,4000
i2,8,1,64.0,70,70,
"""


def read(world, path, columns=None):
    return commands_of(world).read(path, options_of(world).InspectOptions(columns=columns))


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("world", TABLES)
def test_named_columns_and_units_give_the_same_jobs(save, world, saved):
    ours, theirs, columns = TABLES[world]
    assert read(world, save(SAVED[saved](theirs)), columns).digest == read(world, save(ours)).digest


@pytest.mark.filterwarnings("ignore::schedlab.errors.TraceWarning")
@pytest.mark.parametrize("world", TABLES)
def test_the_fields_tell_the_world_and_a_converted_table_needs_none(save, tmp_path, world):
    ours, theirs, columns = TABLES[world]
    assert world_of(save(theirs), columns) == world
    converted = convert_trace(save(theirs), columns=columns, out=tmp_path / "converted.csv")
    assert read(world, converted).digest == read(world, save(ours)).digest


@pytest.mark.parametrize("world", TABLES)
def test_a_mistake_in_the_columns_is_named(save, world):
    _, theirs, columns = TABLES[world]
    for mistake, cause in {
        f"{columns},colour=At": "unknown field 'colour'",
        f"{columns}x": "unknown column",
        columns.partition(",")[2]: "no column .*--columns",
    }.items():
        with pytest.raises(SchedlabError, match=cause):
            inspect_trace(save(theirs), world=world, columns=mistake)


@pytest.mark.parametrize("world", [*TABLES, "federation"])
def test_every_world_takes_columns_with_a_trace_and_stores_none_without(world):
    options = world_options(world)
    assert "columns" not in as_dict(options(trace="log.csv"))
    with pytest.raises(SchedlabError, match="--columns is about a log"):
        options(columns="submit=At")


def test_pods_need_their_units_and_may_be_older_than_their_list(save):
    with pytest.raises(SchedlabError, match=r"'cpu_request' has no unit.*cpu_milli=cpu_request:cores"):
        inspect_trace(save(INSTANCES))
    pods = read_pods(
        save(INSTANCES), "name=instance_sn,cpu_milli=cpu_request:cores,memory=memory_request:GiB"
    )
    assert pods.jobs[
        ["job_id", "cpu_milli", "memory_mib", "gpus", "submit", "runtime"]
    ].to_numpy().tolist() == [
        ["i0", 8000, 65536, 1, 50, 3950],
        ["i1", 32000, 131072, 0, 50, 3945],
        ["i2", 8000, 65536, 1, 70, 3930],
    ]
    assert (pods.dropped, pods.adjusted[OLDER]) == ({}, 1)


def test_a_world_takes_usual_names_that_would_tell_no_format(save):
    assert read_pods(save("Cores,Memory (GB),GPUs\n0.5,2,1\n")).jobs.iloc[0, 1:4].tolist() == [500, 2048, 1]


def test_nodes_take_columns_and_units_too(save):
    path, columns = save("Host,Cores,Memory (GiB),Devices\na,32,64,2\n"), "sn=Host,gpu=Devices"
    assert read_nodes(path, columns).nodes.iloc[0, :4].tolist() == ["a", 32000, 65536, 2]
    assert inspect_trace(path, columns=columns)["nodes"] == 1


def test_the_last_job_of_a_table_of_stages_may_be_called_sum(save):
    assert inspect_trace(save("job_id,stage,parents,tasks,duration\na,s,,1,1\nsum,s,,1,1\n"))["jobs"] == 2


def test_columns_are_refused_for_what_is_no_table(save, tmp_path):
    with pytest.raises(SchedlabError, match="--columns is for such tables"):
        inspect_trace(save('{"workflow": {}}'), world="dag", columns="stage=Step")
    with pytest.raises(SchedlabError, match="is a folder, and --columns is for a table"):
        inspect_trace(tmp_path, columns="stage=Step")
