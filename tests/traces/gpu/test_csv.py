"""Our CSV of deep-learning jobs, and its spellings in the Philly extract and Tiresias's traces."""

import gzip
from pathlib import Path

import pandas as pd
import pytest

from schedlab import SchedlabError
from schedlab.traces.gpu.plain_csv import LAYOUT, render
from schedlab.traces.gpu.speeds import read_gpu_jobs

SAMPLE = Path(__file__).parents[2] / "samples/v1/gpu-trace.csv"
CLEAN = "job_id,submit,tenant,gpus,duration\na,0,ana,2,5400\nb,90.5,bo,1,60\n"
MODELLED = "submit,gpus,duration,model,work,elastic,weight\n"


def test_the_sample_of_version_1_opens_and_is_written_back_the_same():
    log = read_gpu_jobs(SAMPLE)
    assert log.jobs.to_numpy().tolist() == [
        ["tune", 0, "vision", "", 2, False, 5400, 1],
        ["=big", 90.5, "speech", "resnet50-large", 4, False, 72_000, 2],
        ["search", 600, "vision", "dssm", 0, True, 3_000_000, 1],
        ["fine-tune", 1800, "", "bert-96", 8, True, 1900, 0.5],
    ]
    assert list(log.models) == ["bert-96", "dssm", "resnet50-large"]
    assert render(log) == SAMPLE.read_bytes()


@pytest.mark.parametrize(
    "saved",
    [
        "My jobs\n\nJob ID;Submit Time;Tenant;Num GPUs;Run time\na;0;ana;2;5400\n;;;;\nb;90,5;bo;1;60\n",
        "\ufeffuser\tduration\tgpus\tarrival\tid\r\nbo\t00:01:00\t1\t90.5\tb\r\nana\t1:30:00\t2\t0\ta\r\n",
        CLEAN + "Total,90.5,,3,5460\n,,,,\n",
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_files_jobs(read, saved):
    assert read(saved).jobs.equals(read(CLEAN).jobs)


def test_faulty_rows_are_counted_under_their_first_fault(read):
    log = read(
        "submit,gpus,duration,model,work\n,0,5,,\n1,1,0,,\n2,0,5,,\n3,129,,a3c,9\n3,100001,5,,\n4,2,,a3c,9\n"
        "5,0.25,5,,\n6,1,7,a3c,\nSum,133.25,27,,18\n"
    )
    assert log.jobs[["submit", "workers", "model", "work"]].to_numpy().tolist() == [
        [5, 1, "", 5],
        [6, 1, "", 7],
    ]
    assert log.dropped == {
        "a row of totals": 1,
        "no submit time": 1,
        "never ran": 1,
        "no GPUs": 1,
        "over 100,000 GPUs": 1,
        "over 128 GPUs": 1,
        "no speed for its number of GPUs": 1,
    }
    assert log.adjusted == {"a model but no work, so the duration counts": 1, "part of a GPU rounded up": 1}


def test_a_job_with_work_and_no_gpus_is_elastic(read):
    log = read(MODELLED + "0,,,DSSM,9,,\n1,2,,lm-small,9,,\n2,40,,wlm,9,TRUE,\n")
    assert log.jobs[["model", "workers", "elastic"]].to_numpy().tolist() == [
        ["dssm", 0, True],
        ["lm-small", 2, False],
        ["wlm", 16, True],
    ]
    assert log.adjusted == {"workers cut to the most that its model has a speed for": 1}


def test_spellings_of_a_tenant_are_one_tenant(read):
    log = read("submit,gpus,duration,tenant\n0,1,5,Zoé\n1,1,5,ZOÉ\n2,1,5,Zoe\u0301\n3,1,5,Zoe\n")
    assert list(log.jobs.tenant) == ["Zoé", "Zoé", "Zoé", "Zoe"]
    assert log.adjusted == {"tenant spelled as on an earlier row": 2}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("submit,gpus\n0,1\n", "line 1: no column 'duration'"),
        ("# schedlab gpu trace v2\n" + CLEAN, "format 2, newer than 1. Upgrade"),
        ("# schedlab gpu trace v1\n0,1,5\n", "no header. It needs the columns submit"),
        (CLEAN + "c,5,bo,two,60\n", "line 4, column gpus: 'two' is not a number"),
        ("submit,gpus,duration\n01/02/2024 10:00,1,5\n", "day first or month first"),
        ("submit,gpus,duration\n0,0,5\n", r"no usable job: 1 \(no GPUs\)"),
        (MODELLED + "0,1,,,9,,\n", "line 2, column work: '9' has no model"),
        (MODELLED + "0,1,5,,,maybe,\n", "column elastic: 'maybe' is neither yes nor no"),
        (MODELLED + "0,1,5,,,yes,\n", "column elastic: 'yes' needs a model and its work"),
        (MODELLED + "0,1,5,,,,0\n", "column weight: '0' is not above 0"),
        (MODELLED + "0,1,,dssm,9,no,\n", "line 2, column elastic: 'dssm' trains with parameter servers"),
        (MODELLED + "0,1,,vgg16,9,,\n", "line 2: the model 'vgg16' is not built in.\nDid you mean 'vgg-16'"),
    ],
)
def test_a_fault_is_named(read, content, message):
    with pytest.raises(SchedlabError, match=message):
        read(content)


def test_too_many_lines_are_refused(read, monkeypatch):
    monkeypatch.setattr(LAYOUT, "most_lines", 2)
    with pytest.raises(SchedlabError, match="limit of 2 lines"):
        read(CLEAN)


def test_the_philly_extract_is_sorted_by_its_dates(read):
    log = read(
        "timestamp,duration,num_gpus,gpu_time,cluster\n"
        "1970-01-02 00:01:00,30.0,8,240.0,12e345\n1970-01-02 00:00:00,7.0,1,7.0,012345\n"
    )
    assert (log.format, log.scenario) == ("philly", "philly")
    assert log.jobs[["job_id", "submit", "tenant", "workers", "work"]].to_numpy().tolist() == [
        ["2", 86_400, "012345", 1, 7],
        ["1", 86_460, "12e345", 8, 30],
    ]


def test_tiresias_jobs_go_by_their_duration(read):
    log = read(
        "job_id,num_gpu,submit_time,iterations,model_name,duration,interval\n7,4,15,900,alexnet,250,5\n"
    )
    assert (log.format, log.jobs.to_numpy().tolist()) == ("tiresias", [["7", 15, "", "", 4, False, 250, 1]])


def test_the_real_philly_extract(real_data):
    path = real_data("gpu/philly/philly.csv.gz")
    log, raw = read_gpu_jobs(path), pd.read_csv(path)
    assert (len(log.jobs), log.jobs.tenant.nunique(), log.dropped) == (82_247, 15, {})
    assert log.jobs.work @ log.jobs.workers == raw.gpu_time.sum()
    assert log.jobs.submit[0] == pd.Timestamp(raw.timestamp.min()).timestamp()


def test_the_real_tiresias_trace(real_data):
    path = real_data("gpu/tiresias/60_job.csv")
    found = read_gpu_jobs(path).jobs[["submit", "workers", "work"]].to_numpy()
    assert found.tolist() == pd.read_csv(path)[["submit_time", "num_gpu", "duration"]].to_numpy().tolist()
