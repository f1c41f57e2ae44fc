"""A package adds formats through its entry points."""

import sys

import pandas as pd
import pytest

from schedlab import SchedlabError, convert_trace, inspect_trace
from schedlab.traces.batch.entries import read_jobs
from schedlab.traces.dag.graph import read_dags
from schedlab.traces.federation import read_demands

ENTRY_POINTS = """
[schedlab.formats]
batch.lab = lab_jobs
pods.labpods = lab_pods
batch.torn = lab_missing
nowhere = lab_jobs
"""
JOBS = """import pandas as pd

ABOUT = "our lab's log"

def sniff(head):
    return head.startswith("LABLOG")

def read(path):
    first, *lines = path.read_text().splitlines()
    table = pd.DataFrame(dict(pair.split("=") for pair in line.split()) for line in lines)
    table.attrs["processors"] = int(first.split()[1])
    return table.rename(columns={"at": "submit", "took": "runtime", "n": "processors"})
"""
PODS = """import pandas as pd

def sniff(head):
    return head.startswith("PAR1")

def read(path):
    return pd.read_parquet(path)
"""
LOG = (
    "LABLOG 8\nid=a at=60 took=90 n=2\nid=b at=0 took=30 n=4\nid=c at=5 took=0 n=1\nid=a at=60 took=90 n=2\n"
)


@pytest.fixture(autouse=True)
def _package(save, monkeypatch):
    save("Metadata-Version: 2.1\nName: lab\nVersion: 1.0\n", "site/lab-1.0.dist-info/METADATA")
    save(ENTRY_POINTS, "site/lab-1.0.dist-info/entry_points.txt")
    save(PODS, "site/lab_pods.py")
    monkeypatch.syspath_prepend(save(JOBS, "site/lab_jobs.py").parent)
    yield
    for name in ("lab_jobs", "lab_pods"):
        sys.modules.pop(name, None)


@pytest.mark.filterwarnings("ignore::schedlab.errors.TraceWarning")
def test_its_table_is_cleaned_like_any_other(save, tmp_path):
    log = read_jobs(save(LOG))
    assert (log.format, log.processors, log.dropped) == ("lab", 8, {"listed twice": 1, "never ran": 1})
    assert log.jobs.iloc[:, :4].to_numpy().tolist() == [["b", 0, 30, 4], ["a", 60, 90, 2]]
    assert read_jobs(convert_trace(save(LOG), out=tmp_path / "plain.csv")).digest == log.digest
    assert read_demands(save(LOG), columns="runtime=runtime:min").jobs.runtime.tolist() == [1800, 5400]


def test_a_format_need_not_be_text(tmp_path):
    pd.DataFrame({"cpu_cores": [0.5, 2], "memory_gib": 1, "num_gpu": 0}).to_parquet(tmp_path / "pods")
    found = inspect_trace(tmp_path / "pods")
    assert (found["format"], found["asked"]) == ("labpods", {"gpus": 0, "cores": 2.5, "memory_gib": 2})


def test_another_world_says_whose_file_it_is(save):
    with pytest.raises(SchedlabError, match="It looks like our lab's log, for the batch world"):
        read_dags(save(LOG))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (LOG.replace("took=30", "took=soon"), "the format lab makes of .*column runtime: 'soon' is not"),
        (LOG.replace("LABLOG 8", "LABLOG"), r"the format lab failed: .*lab_jobs\.py, line 11: IndexError"),
        ("Dear reader", r"(?s)expected our lab's log.*can't load 'batch\.torn.*'nowhere = .* is no format"),
    ],
)
def test_a_fault_names_the_format(save, content, cause):
    with pytest.raises(SchedlabError, match=cause):
        read_jobs(save(content))
