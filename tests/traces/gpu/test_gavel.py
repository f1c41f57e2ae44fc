import json

import pytest

from schedlab import SchedlabError
from schedlab.traces.gpu import speeds
from schedlab.traces.gpu.generator import generate
from schedlab.traces.gpu.model import PACKED, SPREAD
from schedlab.traces.gpu.speeds import read_gpu_jobs, read_speeds

NET = "Net (batch size 4)"
THROUGHPUTS = {
    "V100": {f"('{NET}', 1)": {"null": 10, f"('{NET}', 1)": [6, 6]}, f"('{NET}', 4)": {"null": 32}},
    "v100_unconsolidated": {f"('{NET}', 4)": {"null": 20}},
    "k80": {f"('{NET}', 1)": {"null": 2}, f"('{NET}', 4)": {"null": 0}},
}
SHORT = f"{NET}\tpython3 net.py\t--steps\t1\t5000\t12.5\t4\n{NET}\tpython3 net.py\t--steps\t0\t300\t0.0\t1\n"
LONG = f"{NET}\tpython3 net.py\tnets\t-n\t1\t5000\t4\t3\t-1.0\t12.5\n"


@pytest.fixture
def throughputs(save):
    return save(THROUGHPUTS, "simulation_throughputs.json")


def test_speeds_go_by_type_placement_and_gpus(throughputs):
    grids = read_speeds(throughputs).models[NET].speeds
    assert {name: grid[:, 0].tolist() for name, grid in grids.items()} == {
        "v100": [[0, 10, 0, 0, 32], [0, 10, 0, 0, 20]],
        "k80": [[0, 2, 0, 0, 0], [0, 2, 0, 0, 0]],
    }


@pytest.mark.parametrize(
    "saved",
    [
        SHORT,
        "Jobs of March\n\n" + SHORT.replace("\t", ";").replace(".5", ",5").replace(".0", ",0"),
        SHORT.replace(NET, NET.upper().replace(" ", "\u00a0")),
    ],
)
def test_a_trace_finds_the_throughputs_in_a_folder_above(read, throughputs, saved):
    log = read(saved, "traces/msr/jobs.trace")
    assert (log.format, log.scenario, list(log.models)) == ("gavel", "mixed", [NET])
    assert log.jobs.to_numpy().tolist() == [
        ["2", 0, "", NET, 1, False, 300, 1],
        ["1", 12.5, "", NET, 4, False, 5000, 1],
    ]


def test_the_layout_of_ten_fields_has_weights(read, throughputs):
    assert read(LONG).jobs.to_numpy().tolist() == [["1", 12.5, "", NET, 4, False, 5000, 3]]


def test_a_cut_line_and_an_unmeasured_size_are_dropped(read, throughputs):
    log = read(SHORT + f"{NET}\tpython3 net.py\t--steps\t1\t70\t20\t2\n{NET}\tpyth")
    assert len(log.jobs) == 2
    assert log.dropped == {"the last line is cut off": 1, "no speed for its number of GPUs": 1}


def test_a_damaged_first_job_is_not_taken_for_a_title(read, throughputs):
    with pytest.raises(SchedlabError, match="line 1: 6 cells"):
        read(SHORT.replace("\t12.5", ""))


def test_without_throughputs_a_trace_can_only_be_looked_at(read):
    assert list(read(SHORT, need_speeds=False).jobs.work) == [300, 5000]
    with pytest.raises(SchedlabError, match=r"line 1: the model 'Net \(batch size 4\)' is not built in"):
        read(SHORT)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("32", '"fast"', r"section 'V100', entry .*, 4\)\", field null: expected float"),
        ("32", "-1", "field null: expected float >= 0"),
        ("', 4)", "', 400)", "not a job type with 1 to 128 GPUs"),
        ("32", "NaN", "not valid JSON"),
    ],
)
def test_a_fault_in_the_throughputs_is_named(save, old, new, message):
    with pytest.raises(SchedlabError, match=message):
        read_speeds(save(json.dumps(THROUGHPUTS).replace(old, new)))


def test_too_large_a_file_of_speeds_is_refused(throughputs, monkeypatch):
    monkeypatch.setattr(speeds, "MAX_BYTES", 100)
    with pytest.raises(SchedlabError, match="limit of 100 bytes"):
        read_speeds(throughputs)


@pytest.mark.parametrize(
    ("trace", "message"),
    [
        ("submit,gpus,duration\n0,1,5\n", "Leave out --speeds"),
        ("submit,model,work\n0,wlm,5\n", "none of the"),
    ],
)
def test_speeds_that_no_job_uses_are_refused(read, throughputs, trace, message):
    with pytest.raises(SchedlabError, match=message):
        read(trace, speeds=throughputs)


def test_the_mixed_generator_draws_the_measured_models_at_their_sizes(throughputs):
    jobs = generate("mixed", 200, 0, throughputs).jobs
    assert (set(jobs.model), set(jobs.workers)) == ({NET}, {1, 4})


def test_the_real_throughputs(real_data):
    models = read_speeds(real_data("gpu/gavel/simulation_throughputs.json.gz")).models
    gains = [each.speeds["v100"][PACKED, 0, 1] / each.speeds["k80"][SPREAD, 0, 1] for each in models.values()]
    assert (len(gains), min(gains), max(gains)) == pytest.approx((26, 0.66, 11.6), rel=0.01)


@pytest.mark.parametrize(
    ("name", "jobs", "dropped"),
    [("max_min_fairness.trace", 96, 0), ("msr/ed69ec.trace.gz", 951, 0), ("msr/ee9e8c.trace.gz", 1606, 373)],
)
def test_the_real_traces(real_data, name, jobs, dropped):
    log = read_gpu_jobs(real_data(f"gpu/gavel/{name}"))
    assert (len(log.jobs), sum(log.dropped.values())) == (jobs, dropped)
