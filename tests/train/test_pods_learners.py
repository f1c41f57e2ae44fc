import pytest

import schedlab
from schedlab.agents.pods.kube import RATIO, Profile
from schedlab.agents.pods.stock_settings import DEFAULTS, profile_of
from tests.pods import files_of, node, pod

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("one_baseline")]

# Spreading the single GPUs leaves no node for the pods that want four.
PODS = [pod(1, gpus=gpus) for gpus in (1, 1, 4)] * 100
NODES = [node(8, gpus=4)] * 8
NARROW = ["kube-default", "random"]


@pytest.mark.parametrize(
    "options",
    [
        {"agent": "learn-to-score", "steps": 80_000},
        {"agent": "es", "steps": 40_000, "imitate": "none"},
    ],
)
def test_it_learns_to_pack(tmp_path, options):
    world = files_of(tmp_path, PODS, NODES) | {"load": 1.0}
    run = schedlab.train_agent("pods", out=tmp_path / "run", validations=4, **world, **options)
    compared = schedlab.compare("pods", run, *NARROW, out=tmp_path / "out", **world)
    allocated = compared.results.set_index("policy")["mean"]
    assert allocated["run"] > 95 > 85 > allocated[NARROW].max()


@pytest.mark.parametrize("scenario", [{"scenario": "fill"}, {"scenario": "timed", "window": 60, "load": 1}])
def test_ppo_gives_a_run_to_compare(tmp_path, scenario):
    pods = [
        each | {"creation_time": at, "scheduled_time": at, "deletion_time": at + 30}
        for at, each in enumerate(PODS)
    ]
    world = files_of(tmp_path, pods, NODES) | scenario
    run = schedlab.train_agent(
        "pods", agent="ppo", steps=1000, envs=8, imitate="best-fit", out=tmp_path / "run", **world
    )
    results = schedlab.compare("pods", run, "random", out=tmp_path / "out", **world).results
    assert results.policy.tolist() == ["run", "random"]
    assert ("<h2>Who pays" in (tmp_path / "out" / "report.html").read_text()) == (
        scenario["scenario"] == "timed"
    )


def test_settings_begin_near_the_defaults_and_stay_in_the_schedulers_ranges():
    falling = [(0, 10), (20, 8), (40, 6), (60, 4), (80, 2), (100, 0)]
    assert profile_of(DEFAULTS) == Profile(RATIO, 10, 10, 1, 5, 5, False, falling)
    assert profile_of([-9] * len(DEFAULTS))[1:7] == (1, 1, 1, 1, 9, False)
    assert profile_of([9] * len(DEFAULTS))[1:7] == (100, 100, 100, 10, 0, True)
