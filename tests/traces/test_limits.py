import gzip
import lzma

import pytest

from schedlab import SchedlabError, inspect_trace, settings
from schedlab.traces.io import source

TABLES = {
    "batch": "JobID|Submit|Elapsed|NCPUS\n",
    "dag": "job_id,stage,parents,tasks,duration\n",
    "gpu": "submit,gpus,duration\n",
    "edge": "submit,service,work,deadline\n",
    "pods": "cpu_milli,memory_mib,num_gpu\n",
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lzma.compress])
@pytest.mark.parametrize("world", TABLES)
def test_size_is_refused_before_any_row_is_read(save, monkeypatch, world, pack):
    for limit in ("MAX_BYTES", "MAX_LOG_BYTES"):
        monkeypatch.setattr(source, limit, 10_000)
    with pytest.raises(SchedlabError, match="limit of 10,000 bytes"):
        inspect_trace(save(pack(TABLES[world].encode() + b"a broken row\n" * 1000)), world=world)


def test_a_log_has_a_limit_on_its_lines_and_on_their_length(save, monkeypatch):
    monkeypatch.setattr(source, "MAX_LOG_LINES", 100)
    with pytest.raises(SchedlabError, match="limit of 100 lines"):
        inspect_trace(save(TABLES["batch"] + "\n" * 100))
    monkeypatch.setattr(source, "MAX_LINE_CHARACTERS", 100)
    with pytest.raises(SchedlabError, match="a line past the limit of 100 characters"):
        inspect_trace(save(TABLES["batch"] + "1" * (source.PIECE_CHARACTERS + 100)))


@pytest.mark.parametrize(
    "opening",
    [
        '{"workflow": {"junk": ',
        '{"Event": "SparkListenerJobStart", "Plan": ',
        '{"apiVersion": "v1", "kind": "Pod", "junk": ',
    ],
)
def test_deep_json_is_refused(save, opening):
    with pytest.raises(SchedlabError, match="nested too deeply"):
        inspect_trace(save(opening + "[" * 100_000 + "]" * 100_000 + "}\n"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a = " + "[" * 100 + "]" * 100, "limit is 100 levels"),
        ("a = " + "{b = " * 100_000, "limit is 100 levels"),
        ("a" + '.b. "c.d" ' * 100_000 + " = 1", "limit is 100 levels"),
        ("#" * (settings.MAX_TOML_BYTES + 1), "limit of 4,194,304 bytes"),
        ("a = " + "1" * 5000, "not a TOML file"),
    ],
    ids=["arrays", "tables", "keys", "size", "digits"],
)
def test_toml_past_a_limit_is_refused(save, content, cause):
    with pytest.raises(SchedlabError, match=cause):
        settings.read_toml(save(content))


def test_toml_at_the_limit_is_read(save):
    assert list(settings.read_toml(save("# " + "." * 200 + "\na = " + "[" * 99 + "]" * 99))) == ["a"]
