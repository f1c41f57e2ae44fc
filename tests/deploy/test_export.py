from pathlib import Path

import pytest
import yaml

from schedlab.agents.pods.kube import RATIO, Profile
from schedlab.agents.pods.stock_settings import configuration
from tests.deploy.control_plane import EXAMPLES
from tests.test_samples import SAMPLES

RUN = SAMPLES / "pods-learn-to-score"


def test_a_profile_becomes_the_stock_plugins_settings():
    (profile,) = configuration(Profile(RATIO, 3, 4, 5, 10, 0, False, [(0, 1), (100, 9)]), "mine")["profiles"]
    score, (fit, balance) = profile["plugins"]["score"], profile["pluginConfig"]
    weights = {plugin["name"]: plugin["weight"] for plugin in score["enabled"]}
    assert (profile["schedulerName"], weights["NodeResourcesFit"], weights["NodeAffinity"]) == (
        "mine",
        10,
        10,
    )
    assert score["disabled"] == [{"name": "NodeResourcesBalancedAllocation"}]
    strategy = fit["args"]["scoringStrategy"]
    assert [tuple(each.values()) for each in strategy["resources"]] == [
        ("cpu", 3),
        ("memory", 4),
        ("nvidia.com/gpu", 5),
    ]
    assert strategy["requestedToCapacityRatio"]["shape"][1] == {"utilization": 100, "score": 9}
    assert [each["name"] for each in balance["args"]["resources"]] == ["cpu", "memory"]


def test_copies_share_a_lease_exactly_if_they_take_the_same_pods():
    def election(name):
        return configuration(Profile(RATIO, 3, 4, 5, 10, 0, False, []), name)["leaderElection"]

    assert election("schedlab") == yaml.safe_load((EXAMPLES / "scheduler.yaml").read_text())["leaderElection"]
    assert election("schedlab")["leaderElect"]
    leases = [election(name)["resourceName"] for name in ("a-b.c", "A-b.c", "a_b.c", "a-.c")]
    assert len(set(leases)) == 4
    assert leases[0] == "a-b.c"
    assert all(lease.startswith("scheduler-") for lease in leases[1:])


def test_the_command_writes_a_file_once(cli):
    assert cli("export", RUN, "--scheduler-name", "no: yes", "--out", "k.yaml")[:2] == (0, "Wrote k.yaml\n")
    assert yaml.safe_load(Path("k.yaml").read_text())["profiles"][0]["schedulerName"] == "no: yes"
    assert "already exists" in cli("export", RUN, "--out", "k.yaml")[2]


@pytest.mark.parametrize(
    ("run", "out", "message"),
    [
        (SAMPLES / "pods-es", "k.yaml", "not a scheduler's settings"),
        (SAMPLES / "es", "k.yaml", "End it in .onnx"),
        (RUN, "k.onnx", "End it in .yaml"),
    ],
)
def test_a_mistake_is_named(cli, run, out, message):
    status, _, errors = cli("export", run, "--out", out)
    assert (status, message in errors, Path(out).exists()) == (2, True, False)
