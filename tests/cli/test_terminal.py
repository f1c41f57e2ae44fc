"""What the commands print, and flags that are easily mistaken."""

import pytest

from schedlab import SchedlabError, settings
from schedlab.cli.printing import print_table
from schedlab.envs.edge.options import EdgeOptions
from schedlab.envs.pods.options import PodsOptions


@pytest.fixture(autouse=True)
def narrow_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def test_a_wide_table_goes_on_below_and_loses_nothing(capsys):
    columns = ["policy", *(f"measure {number}" for number in range(14))]
    print_table(columns, [(["a" * 50, *(f"{1000 + number}" for number in range(14))], "")], text_columns=1)
    output = capsys.readouterr().out
    assert max(map(len, output.splitlines())) <= 80
    assert [word for word in output.split() if word[:2] == "10" and word != "10"] == [
        *map(str, range(1000, 1014))
    ]
    assert output.count("a" * 36) == output.count("a" * 14 + " ") // 2 == output.count("policy") > 1


@pytest.mark.parametrize(
    "command",
    [
        ["compare", "batch", "easy", "sjf", "--trace"],
        ["trace", "inspect"],
        ["trace", "fetch"],
        ["list", "batch"],
    ],
    ids=" ".join,
)
def test_tables_fit_80_columns(cli, small_trace, command):
    status, output, _ = cli(*command, *[small_trace] * (command[-1] in ("--trace", "inspect")))
    lines = [line for line in output.splitlines() if "runs/" not in line]
    assert (status, [line for line in lines if len(line) > 80]) == (0, [])


def test_plot_may_come_before_the_log(cli, small_trace, tmp_path):
    assert cli("trace", "inspect", "--plot", small_trace)[0] == 0
    assert len(list(tmp_path.glob("runs/*.png"))) == 1
    assert "name the trace" in cli("trace", "inspect", "--plot", "picture.png")[2]


@pytest.mark.parametrize("count", [24, "24"])
def test_a_number_of_nodes_is_no_file(count):
    chosen = settings.resolved(settings.build(PodsOptions, {"nodes": count}))
    assert (chosen["node_count"], "nodes" in chosen, chosen["scenario"]) == (24, False, "timed")


def test_a_file_of_nodes_is_no_number(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("24", "nodes.csv"):
        (tmp_path / name).touch()
    assert settings.build(PodsOptions, {"nodes": "24"}).nodes == "24"
    with pytest.raises(SchedlabError, match=r"--nodes is a count here, and nodes\.csv is a file"):
        settings.build(EdgeOptions, {"nodes": "nodes.csv"})


def test_a_mistake_is_wrapped_only_in_a_terminal(cli, monkeypatch):
    command = ("trace", "inspect", "a log that " + "really " * 12 + "isn't there")
    assert len(cli(*command)[2].splitlines()) == 1
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    assert max(map(len, cli(*command)[2].splitlines())) <= 80
